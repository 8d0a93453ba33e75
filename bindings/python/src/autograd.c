#include "autograd.h"

/* Autograd follows no integer or truth, so it loses nothing when all results are such. */
static bool has_real_result(const kl_operands *outputs)
{
    for (int32_t i = 0; i < outputs->count; i++) {
        const kernlet_type type = outputs->args[i].type;
        if (type < KERNLET_BOOL || type > KERNLET_U64)
            return true;
    }
    return false;
}

static bool check_each(const kl_operands *list)
{
    for (int32_t i = 0; i < list->count; i++) {
        const kl_operand *operand = &list->items[i];
        bool is_tracked = false;
        if (operand->route.has_autograd &&
            !kl_take_truth(PyObject_GetAttr(operand->array, kl_names.requires_grad), &is_tracked))
            return false;
        if (is_tracked && !kl_take_nothing(PyObject_CallMethodObjArgs(
                              operand->route.library, kl_names.check_gradients, NULL)))
            return kl_operand_blame(operand);
    }
    return true;
}

bool kl_check_gradients(const kl_operands *inputs, const kl_operands *outputs)
{
    return !has_real_result(outputs) || (check_each(inputs) && check_each(outputs));
}

bool kl_mark_written(const kl_operands *outputs)
{
    for (int32_t i = 0; i < outputs->count; i++) {
        const kl_operand *output = &outputs->items[i];
        if (!output->route.has_autograd)
            continue;
        PyObject *tensors = PyTuple_Pack(1, output->array);
        const bool ok = tensors && kl_take_nothing(KL_CALL(output->route.mark_written, tensors));
        Py_XDECREF(tensors);
        if (!ok)
            return false;
    }
    return true;
}
