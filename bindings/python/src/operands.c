#include "operands.h"

#include "arrays.h"

#include <stddef.h>
#include <string.h>

bool kl_operands_resize(kl_operands *list, Py_ssize_t count)
{
    if (count > KERNLET_MAX_PARAMETERS)
        return kl_refuse("%zd operands are more than the limit of %d", count,
                         KERNLET_MAX_PARAMETERS);
    if (count > KL_OPERANDS_IN_PLACE) {
        kl_operand *items = PyMem_Malloc((size_t)count * (sizeof *items + sizeof *list->args));
        if (!items) {
            PyErr_NoMemory();
            return false;
        }
        list->items = items;
        list->args = (kernlet_arg *)(items + count);
    }

    list->count = (int32_t)count;
    for (Py_ssize_t i = 0; i < count; i++) {
        memset(&list->items[i], 0, offsetof(kl_operand, view));
        list->items[i].arg = &list->args[i];
        list->args[i] = (kernlet_arg){.kind = KERNLET_ARG_NONE};
    }
    return true;
}

void kl_operands_release(kl_operands *list)
{
    if (list->count == 0 && list->items == list->few_items)
        return;

    /* A producer's deleter may run Python code, which must not see a pending exception. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);

    for (int32_t i = 0; i < list->count; i++) {
        kl_operand *operand = &list->items[i];
        if (operand->has_view)
            PyBuffer_Release(&operand->view);
        if (operand->managed && operand->managed->deleter)
            operand->managed->deleter(operand->managed);
        Py_XDECREF(operand->owner);
        Py_XDECREF(operand->array);
        Py_XDECREF(operand->route.library);
    }
    if (list->items != list->few_items)
        PyMem_Free(list->items);
    kl_operands_init(list);

    PyErr_Restore(type, value, traceback);
}

/* An integer has 64 bits here; the library types it further, as it would the same literal. */
static bool read_number(kl_operand *operand, PyObject *number)
{
    kernlet_arg *arg = operand->arg;
    *arg = (kernlet_arg){.kind = KERNLET_ARG_SCALAR, .data = &operand->number};

    if (PyBool_Check(number)) {
        arg->type = KERNLET_BOOL;
        operand->number.truth = number == Py_True;
        return true;
    }
    if (PyFloat_Check(number)) {
        arg->type = KERNLET_F64;
        operand->number.real = PyFloat_AsDouble(number);
        return true;
    }

    int overflow;
    arg->type = KERNLET_I64;
    operand->number.integer = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow) {
        arg->type = KERNLET_U64;
        operand->number.large_integer = PyLong_AsUnsignedLongLong(number);
        if (PyErr_Occurred()) {
            PyErr_Clear();
            return kl_refuse("the integer does not fit in 64 bits; pass it as a float");
        }
    }
    return true;
}

static bool read_object(kl_operand *operand, PyObject *object);

static bool read_fixed(kl_operand *operand, PyObject *fixed)
{
    int64_t format;
    if (!kl_take_integer(PyObject_GetAttr(fixed, kl_names._type), &format))
        return false;

    PyObject *raw = PyObject_GetAttr(fixed, kl_names.raw);
    const bool was_read = raw && read_object(operand, raw);
    Py_XDECREF(raw);
    if (!was_read)
        return false;

    const kernlet_type type = (kernlet_type)format;
    const kernlet_type storage = kernlet_type_storage(type);
    char names[3][KERNLET_TYPE_NAME_SIZE];
    if (operand->arg->type != storage)
        return kl_refuse("%s is stored as %s, not as %s", kernlet_type_name(type, names[0]),
                         kernlet_type_name(storage, names[1]),
                         kernlet_type_name(operand->arg->type, names[2]));
    operand->arg->type = type;
    return true;
}

static bool read_object(kl_operand *operand, PyObject *object)
{
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object))
        return read_number(operand, object);

    kl_route route;
    if (!kl_route_for(Py_TYPE(object), &route))
        return false;
    if (route.way == KL_WAY_NUMBER || route.way == KL_WAY_FIXED) {
        Py_DECREF(route.library);
        return route.way == KL_WAY_NUMBER ? read_number(operand, object)
                                          : read_fixed(operand, object);
    }

    operand->route = route;
    operand->array = Py_NewRef(object);
    return kl_array_read(operand);
}

bool kl_operand_read(kl_operand *operand, PyObject *name, PyObject *object)
{
    operand->name = name;
    return object == Py_None || read_object(operand, object) || kl_operand_blame(operand);
}

static bool read_output(kl_operand *output, PyObject *object)
{
    if (!kl_operand_read(output, kl_names.out, object))
        return false;
    return output->arg->kind == KERNLET_ARG_ARRAY ||
           kl_refuse("'out' must be an array or a tuple of arrays, not %R", object);
}

bool kl_outputs_read(kl_operands *outputs, PyObject *out)
{
    if (out == Py_None)
        return true;
    if (!PyTuple_Check(out) && !PyList_Check(out))
        return kl_operands_resize(outputs, 1) && read_output(outputs->items, out);

    PyObject *arrays = PySequence_Tuple(out);
    bool ok = arrays && kl_operands_resize(outputs, PyTuple_Size(arrays));
    for (int32_t i = 0; ok && i < outputs->count; i++)
        ok = read_output(&outputs->items[i], PyTuple_GetItem(arrays, i));
    Py_XDECREF(arrays);
    return ok && (outputs->count > 0 || kl_refuse("'out' holds no array"));
}

bool kl_operand_blame(const kl_operand *operand)
{
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback)
        PyException_SetTraceback(cause, traceback);

    kl_take_nothing(KL_CALL(kl_hooks.blame, operand->name, cause));
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
    return false;
}

const kl_operand *kl_first_on_gpu(const kl_operands *list)
{
    for (int32_t i = 0; i < list->count; i++) {
        if (list->items[i].is_on_gpu)
            return &list->items[i];
    }
    return NULL;
}
