/*
 * Operations as plain C functions, made with libffi. The prototype depends on the declarations and
 * the result types alone, so a parameter keeps its place whether or not the expression uses it.
 */
#include "api/kernel.h"
#include "base/buffer.h"
#include "base/error.h"

#include <ffi.h>
#include <stdlib.h>
#include <string.h>

/* How a value crosses the call. */
typedef struct c_type {
    const char *spelling;
    ffi_type *passed;
} c_type;

/* C has no half types, so their arrays are described by their bits. */
static const c_type c_types[] = {
    [KERNLET_BOOL] = {"bool", &ffi_type_uint8},
    [KERNLET_I8] = {"int8_t", &ffi_type_sint8},
    [KERNLET_I16] = {"int16_t", &ffi_type_sint16},
    [KERNLET_I32] = {"int32_t", &ffi_type_sint32},
    [KERNLET_I64] = {"int64_t", &ffi_type_sint64},
    [KERNLET_U8] = {"uint8_t", &ffi_type_uint8},
    [KERNLET_U16] = {"uint16_t", &ffi_type_uint16},
    [KERNLET_U32] = {"uint32_t", &ffi_type_uint32},
    [KERNLET_U64] = {"uint64_t", &ffi_type_uint64},
    [KERNLET_F16] = {"uint16_t", NULL},
    [KERNLET_BF16] = {"uint16_t", NULL},
    [KERNLET_F32] = {"float", &ffi_type_float},
    [KERNLET_F64] = {"double", &ffi_type_double},
};

struct kernlet_closure {
    kernlet_kernel *kernel;
    const kl_operation *operation;
    kernlet_call call;     /* All but its operands and its answer. */
    kernlet_arg *operands; /* The parameters, then the outputs: the kind and type of each. */
    ffi_type **passed;     /* The operands, then any capacity, then the length. */
    unsigned passed_count;
    ffi_cif interface;
    ffi_closure *writable;
    void *executable;
    kl_buffer prototype;
};

enum { OPERANDS_ON_STACK = 32 };

static _Thread_local kernlet_error latest_error;

/* The one output of argmin and argmax is the function's return value. */
static bool returns_output(const kl_operation *operation)
{
    return operation->reduction.gives_position;
}

/* Points the operands at one call's arguments, and runs the operation. */
static kernlet_status run(const kernlet_closure *closure, void **arguments, kernlet_arg *operands,
                          int64_t *answer)
{
    kernlet_call call = closure->call;
    const int32_t count = call.arg_count + call.output_count;
    const int64_t length = *(const int64_t *)arguments[closure->passed_count - 1];
    const int64_t output_length = *(const int64_t *)arguments[count];

    for (int32_t i = 0; i < count; i++) {
        operands[i] = closure->operands[i];
        if (operands[i].kind == KERNLET_ARG_SCALAR) {
            operands[i].data = arguments[i];
        } else {
            operands[i].data = *(void **)arguments[i];
            operands[i].length = i < call.arg_count ? length : output_length;
        }
    }
    call.args = operands;
    call.outputs = call.output_count ? operands + call.arg_count : NULL;

    const kernlet_arg position = {.kind = KERNLET_ARG_ARRAY, .type = KERNLET_I64, .data = answer};
    if (returns_output(closure->operation)) {
        call.outputs = &position;
        call.output_count = 1;
    } else if (call.output_count == 0 || closure->operation->yield == KL_YIELDS_VECTORS) {
        call.answer = answer;
    }
    return kernlet_run(closure->kernel, &call, &latest_error);
}

static void handle_call(ffi_cif *interface, void *result, void **arguments, void *closure)
{
    const size_t count = interface->nargs - 1;
    kernlet_arg few[OPERANDS_ON_STACK];
    kernlet_arg *operands = count <= OPERANDS_ON_STACK ? few : malloc(count * sizeof *operands);

    int64_t answer = 0;
    const kernlet_status status =
        operands ? run(closure, arguments, operands, &answer) : KL_OUT_OF_MEMORY(&latest_error);
    *(int64_t *)result = status == KERNLET_OK ? answer : KERNLET_CALL_FAILED;

    if (operands != few)
        free(operands);
}

/* A scalar that C has no type for travels as its value, and the call converts it. */
static kernlet_type passed_scalar_type(kernlet_type type)
{
    if (type == KERNLET_F16 || type == KERNLET_BF16)
        return KERNLET_F32;
    if (type == KERNLET_NUMBER || kernlet_type_storage(type) != type)
        return KERNLET_F64;
    return type;
}

static void add_parameter(kernlet_closure *closure, int32_t index)
{
    /* Stands in for a scalar, and an empty vector for an array, while result types are found. */
    static const uint64_t sample = 0x3ff0000000000000; /* As a double, 1. */

    const kl_parameter parameter = closure->kernel->signature->parameters[index];
    if (parameter.is_array) {
        closure->operands[index] = (kernlet_arg){.kind = KERNLET_ARG_VECTOR};
        closure->passed[index] = &ffi_type_pointer;
        kl_buffer_print(&closure->prototype, "const %s *%s, ",
                        c_types[kernlet_type_storage(parameter.type)].spelling, parameter.name);
    } else {
        const kernlet_type type = passed_scalar_type(parameter.type);
        closure->operands[index] =
            (kernlet_arg){.kind = KERNLET_ARG_SCALAR, .type = type, .data = &sample};
        closure->passed[index] = c_types[type].passed;
        kl_buffer_print(&closure->prototype, "%s %s, ", c_types[type].spelling, parameter.name);
    }
}

/* Adds underscores to the name at the end of the prototype until no parameter has that name. */
static void make_name_unique(kernlet_closure *closure, size_t start)
{
    kl_buffer *text = &closure->prototype;
    const kl_parameter *parameters = closure->kernel->signature->parameters;
    int32_t index = 0;
    while (index < closure->call.arg_count && !text->failed) {
        if (strcmp(text->data + start, parameters[index++].name) == 0) {
            kl_buffer_print(text, "_");
            index = 0;
        }
    }
}

static void add_integer(kernlet_closure *closure, const char *name)
{
    closure->passed[closure->passed_count++] = &ffi_type_sint64;
    kl_buffer_print(&closure->prototype, "int64_t %s", name);
    make_name_unique(closure, closure->prototype.length - strlen(name));
}

static kernlet_status add_outputs(kernlet_closure *closure, kernlet_error *error)
{
    kl_buffer *text = &closure->prototype;
    kernlet_call call = closure->call;
    call.args = closure->operands;
    kernlet_results results = {.size = sizeof results};
    KL_TRY(kernlet_get_results(closure->kernel, &call, &results, error));
    closure->call.output_count = returns_output(closure->operation) ? 0 : results.count;

    /* A total is one element: an array of rank 0. */
    const bool is_total = closure->operation->yield == KL_YIELDS_TOTALS;
    for (int32_t i = 0; i < closure->call.output_count; i++) {
        const kernlet_type type = results.types[i];
        closure->operands[closure->passed_count] =
            (kernlet_arg){.kind = is_total ? KERNLET_ARG_ARRAY : KERNLET_ARG_VECTOR, .type = type};
        closure->passed[closure->passed_count++] = &ffi_type_pointer;

        kl_buffer_print(text, "%s *", c_types[kernlet_type_storage(type)].spelling);
        const size_t start = text->length;
        kl_buffer_print(text, "out");
        if (results.count > 1)
            kl_buffer_print(text, "%d", i);
        make_name_unique(closure, start);
        kl_buffer_print(text, ", ");
    }
    return KERNLET_OK;
}

static kernlet_status describe(kernlet_closure *closure, kernlet_error *error)
{
    kl_buffer *text = &closure->prototype;
    const size_t most =
        (size_t)closure->call.arg_count + (size_t)kernlet_result_count(closure->kernel);
    closure->operands = calloc(most, sizeof *closure->operands);
    closure->passed = calloc(most + 2, sizeof(ffi_type *));
    if (!closure->operands || !closure->passed)
        return KL_OUT_OF_MEMORY(error);

    kl_buffer_print(text, "int64_t f(");
    for (int32_t i = 0; i < closure->call.arg_count; i++)
        add_parameter(closure, i);
    closure->passed_count = (unsigned)closure->call.arg_count;
    KL_TRY(add_outputs(closure, error));
    if (closure->operation->yield == KL_YIELDS_VECTORS) {
        add_integer(closure, "capacity");
        kl_buffer_print(text, ", ");
    }
    add_integer(closure, "n");
    kl_buffer_print(text, ")");
    return text->failed ? KL_OUT_OF_MEMORY(error) : KERNLET_OK;
}

static kernlet_status make_callable(kernlet_closure *closure, kernlet_error *error)
{
    closure->writable = ffi_closure_alloc(sizeof(ffi_closure), &closure->executable);
    if (!closure->writable)
        return KL_FAIL(error, KERNLET_ERROR_MEMORY, "libffi could not get executable memory");

    if (ffi_prep_cif(&closure->interface, FFI_DEFAULT_ABI, closure->passed_count, &ffi_type_sint64,
                     closure->passed) != FFI_OK ||
        ffi_prep_closure_loc(closure->writable, &closure->interface, handle_call, closure,
                             closure->executable) != FFI_OK)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT, "libffi cannot make %s",
                       closure->prototype.data);
    return KERNLET_OK;
}

static bool has_array(const kl_signature *signature)
{
    for (int32_t i = 0; i < signature->parameter_count; i++) {
        if (signature->parameters[i].is_array)
            return true;
    }
    return false;
}

kernlet_status kernlet_function(kernlet_kernel *kernel, kernlet_op op, void *stream,
                                kernlet_closure **out_closure, kernlet_error *error)
{
    KL_REQUIRE(out_closure, error);
    *out_closure = NULL;
    KL_REQUIRE(kernel, error);
    const kl_operation *operation;
    KL_TRY(kl_operation_of(op, &operation, error));
    if (operation->family != KL_FAMILY_MAP && !has_array(kernel->signature))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "a function for %s needs an array parameter for its length to describe",
                       kernlet_op_name(op));

    kernlet_closure *closure = calloc(1, sizeof *closure);
    if (!closure)
        return KL_OUT_OF_MEMORY(error);

    closure->kernel = kl_kernel_retain(kernel);
    closure->operation = operation;
    closure->call = (kernlet_call){
        .size = sizeof closure->call,
        .op = op,
        .arg_count = kernlet_parameter_count(kernel),
        .stream = stream,
    };

    kernlet_status status = describe(closure, error);
    if (status == KERNLET_OK)
        status = make_callable(closure, error);
    if (status == KERNLET_OK)
        *out_closure = closure;
    else
        kernlet_closure_destroy(closure);
    return status;
}

kernlet_address kernlet_closure_address(const kernlet_closure *closure)
{
    return closure ? (kernlet_address)closure->executable : NULL;
}

const char *kernlet_closure_prototype(const kernlet_closure *closure)
{
    return closure ? closure->prototype.data : NULL;
}

const kernlet_error *kernlet_closure_error(void) { return &latest_error; }

const char *kernlet_closure_message(void) { return latest_error.message; }

void kernlet_closure_destroy(kernlet_closure *closure)
{
    if (!closure)
        return;
    if (closure->writable)
        ffi_closure_free(closure->writable);
    kl_buffer_release(&closure->prototype);
    free(closure->passed);
    free(closure->operands);
    kernlet_kernel_destroy(closure->kernel);
    free(closure);
}
