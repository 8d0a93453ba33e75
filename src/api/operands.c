#include "api/operands.h"

#include "base/error.h"
#include "cuda/pointer.h"

kernlet_status kl_check_arg_count(const kl_signature *signature, const kernlet_arg *args,
                                  int32_t arg_count, kernlet_error *error)
{
    if (arg_count != signature->parameter_count)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the kernel takes %d arguments, one for each parameter, but got %d",
                       signature->parameter_count, arg_count);
    if (!args && arg_count > 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'args' is NULL");
    return KERNLET_OK;
}

static kernlet_status refuse_kind(const char *name, const char *wanted, const kernlet_arg *arg,
                                  kernlet_error *error)
{
    return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' must be %s, but got %s", name, wanted,
                   kl_is_array(arg)                  ? "an array"
                   : arg->kind == KERNLET_ARG_SCALAR ? "a scalar"
                   : arg->kind == KERNLET_ARG_NONE   ? "nothing"
                                                     : "an operand of unknown kind");
}

kernlet_status kl_read_scalar(const kl_parameter *parameter, const kernlet_arg *arg,
                              kl_scalar *out_scalar, kernlet_error *error)
{
    if (arg->kind != KERNLET_ARG_SCALAR)
        return refuse_kind(parameter->name, "a scalar", arg, error);
    if (!arg->data)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "the value of '%s' is NULL", parameter->name);
    const kernlet_type type = arg->type == KERNLET_AS_DECLARED ? parameter->type : arg->type;
    if (kernlet_type_size(type) == 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the operand for '%s' must state the type of its value", parameter->name);
    KL_TRY(kl_require_on_host(parameter->name, arg->data, error));
    return kl_scalar_read(parameter, type, arg->data, out_scalar, error);
}

/* Field by field: a copy of a struct that was just built stalls the processor. */
static void describe_array(const char *name, kl_role role, kernlet_type type,
                           const kernlet_arg *arg, kl_operand *operand)
{
    const bool is_vector = arg->kind == KERNLET_ARG_VECTOR;
    operand->name = name;
    operand->role = role;
    operand->element_size = kernlet_type_size(type);
    operand->rank = is_vector ? 1 : arg->rank;
    operand->data = arg->data;
    operand->shape = is_vector ? &arg->length : arg->shape;
    operand->strides = is_vector ? NULL : arg->strides;
}

kernlet_status kl_read_array(const char *name, kl_role role, kernlet_type type, const char *advice,
                             const kernlet_arg *arg, kl_operand *operand, kl_shape *shape,
                             kernlet_error *error)
{
    if (!kl_is_array(arg))
        return refuse_kind(name, "an array", arg, error);
    if (arg->type != KERNLET_AS_DECLARED && arg->type != type &&
        arg->type != kernlet_type_storage(type)) {
        char wanted[KERNLET_TYPE_NAME_SIZE];
        char given[KERNLET_TYPE_NAME_SIZE];
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' must be an array of %s, not of %s%s",
                       name, kernlet_type_name(type, wanted), kernlet_type_name(arg->type, given),
                       advice);
    }
    describe_array(name, role, type, arg, operand);
    return kl_broadcast(shape, operand, error);
}

kernlet_status kl_read_args(const kl_signature *signature, const kernlet_arg *args,
                            int32_t arg_count, kl_scalar *scalars, kl_shape *shape,
                            kernlet_error *error)
{
    KL_TRY(kl_check_arg_count(signature, args, arg_count, error));
    shape->rank = 0;
    for (int32_t i = 0; i < arg_count; i++) {
        const kl_parameter *parameter = &signature->parameters[i];
        kl_operand operand;
        if (parameter->is_array && (parameter->is_used || args[i].kind != KERNLET_ARG_NONE))
            KL_TRY(kl_read_array(parameter->name, KL_ROLE_INPUT, parameter->type, "", &args[i],
                                 &operand, shape, error));
        else if (parameter->is_used)
            KL_TRY(kl_read_scalar(parameter, &args[i], &scalars[i], error));
    }
    return KERNLET_OK;
}

void kl_describe_inputs(const kl_signature *signature, const kl_program *program,
                        const kernlet_arg *args, kl_operand *operands)
{
    for (int32_t i = 0; i < program->input_count; i++) {
        const kl_input *input = &program->inputs[i];
        if (input->parameter < 0)
            operands[i] = (kl_operand){.name = "index()",
                                       .role = KL_ROLE_INDEX,
                                       .axis = input->axis,
                                       .element_size = sizeof(int64_t)};
        else
            describe_array(signature->parameters[input->parameter].name, KL_ROLE_INPUT, input->type,
                           &args[input->parameter], &operands[i]);
    }
}
