#include "arrays.h"

static bool set_rank(kl_operand *operand, Py_ssize_t rank)
{
    if (rank < 0 || rank > KERNLET_MAX_RANK)
        return kl_refuse("rank %zd is past the limit of %d", rank, KERNLET_MAX_RANK);
    operand->arg->kind = KERNLET_ARG_ARRAY;
    operand->arg->rank = (int32_t)rank;
    operand->arg->shape = operand->shape;
    return true;
}

/* ---- Arrays that have a NumPy dtype ---------------------------------------------------------- */

/* The arrays of one type nearly always share one dtype object, which is known by its address. */
static bool read_dtype(kl_operand *operand, PyObject *array)
{
    static PyObject *latest[KERNLET_F64 + 1];

    PyObject *dtype = PyObject_GetAttr(array, kl_names.dtype);
    if (!dtype)
        return false;
    int64_t type = KERNLET_F64;
    while (type > 0 && latest[type] != dtype)
        type--;

    const bool ok = type > 0 || kl_take_integer(KL_CALL(kl_hooks.element_type, dtype), &type);
    if (ok) {
        operand->arg->type = (kernlet_type)type;
        PyObject *replaced = latest[type];
        latest[type] = dtype;
        dtype = replaced;
    }
    Py_XDECREF(dtype);
    return ok;
}

/* Asks for no format: NumPy would build its text on every call, and has none for bfloat16. */
static bool read_buffer(kl_operand *operand, PyObject *object)
{
    if (!read_dtype(operand, object) ||
        PyObject_GetBuffer(object, &operand->view, PyBUF_STRIDES) < 0)
        return false;
    operand->has_view = true;
    operand->arg->data = operand->view.buf;
    operand->is_read_only = operand->view.readonly;
    return true;
}

static bool read_numpy(kl_operand *operand, PyObject *array)
{
    const Py_buffer *view = &operand->view;
    if (!read_buffer(operand, array) || !set_rank(operand, view->ndim))
        return false;
    for (int i = 0; i < view->ndim; i++) {
        operand->shape[i] = view->shape[i];
        operand->strides[i] = view->strides[i];
    }
    operand->arg->strides = operand->strides;
    return true;
}

static bool read_integers(PyObject *tuple, int32_t count, int64_t *values)
{
    if (PyTuple_Size(tuple) != count)
        return !PyErr_Occurred() && kl_refuse("its shape and its strides differ in length");
    for (int32_t i = 0; i < count; i++) {
        if (!kl_take_integer(Py_NewRef(PyTuple_GetItem(tuple, i)), &values[i]))
            return false;
    }
    return true;
}

/* Reads `dtype`, `shape` and `strides`, and the address from `memory.ptr`. */
static bool read_attributes(kl_operand *operand, PyObject *array, PyObject *memory, bool is_dense)
{
    kernlet_arg *arg = operand->arg;
    void *address;
    if (!read_dtype(operand, array) ||
        !kl_take_pointer(PyObject_GetAttr(memory, kl_names.ptr), &address))
        return false;
    arg->data = address;
    operand->is_on_gpu = true;

    PyObject *shape = PyObject_GetAttr(array, kl_names.shape);
    PyObject *strides = NULL;
    if (shape)
        strides = is_dense ? Py_NewRef(Py_None) : PyObject_GetAttr(array, kl_names.strides);
    bool ok = strides && PyTuple_Size(shape) >= 0 && set_rank(operand, PyTuple_Size(shape)) &&
              read_integers(shape, arg->rank, operand->shape);
    if (ok && strides != Py_None) {
        arg->strides = operand->strides;
        ok = read_integers(strides, arg->rank, operand->strides);
    }
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return ok;
}

/* A flag is cheaper than the tuple of strides, which CuPy builds anew each time. */
static bool read_cupy(kl_operand *operand)
{
    bool is_dense;
    operand->owner = PyObject_GetAttr(operand->array, kl_names.data);
    return operand->owner &&
           kl_take_truth(PyObject_GetAttr(operand->array, kl_names._c_contiguous), &is_dense) &&
           read_attributes(operand, operand->array, operand->owner, is_dense);
}

/* ---- DLPack ---------------------------------------------------------------------------------- */

static bool read_dlpack_type(const kl_dl_tensor *tensor, kernlet_type *out_type)
{
    static const kernlet_type by_code_and_bytes[KL_DL_BOOL + 1][9] = {
        [KL_DL_INT] = {[1] = KERNLET_I8, [2] = KERNLET_I16, [4] = KERNLET_I32, [8] = KERNLET_I64},
        [KL_DL_UINT] = {[1] = KERNLET_U8, [2] = KERNLET_U16, [4] = KERNLET_U32, [8] = KERNLET_U64},
        [KL_DL_FLOAT] = {[2] = KERNLET_F16, [4] = KERNLET_F32, [8] = KERNLET_F64},
        [KL_DL_BFLOAT] = {[2] = KERNLET_BF16},
        [KL_DL_BOOL] = {[1] = KERNLET_BOOL},
    };

    if (tensor->code == KL_DL_COMPLEX)
        return kl_refuse("complex elements are not supported; pass the real and imaginary parts");
    if (tensor->code <= KL_DL_BOOL && tensor->lanes == 1 && tensor->bits % 8 == 0 &&
        tensor->bits <= 64)
        *out_type = by_code_and_bytes[tensor->code][tensor->bits / 8];
    return *out_type != KERNLET_AS_DECLARED ||
           kl_refuse("elements of DLPack type %d with %d bits and %d lanes are not supported",
                     tensor->code, tensor->bits, tensor->lanes);
}

static bool read_tensor(kl_operand *operand, const kl_dl_tensor *tensor)
{
    kernlet_arg *arg = operand->arg;
    const int32_t device = tensor->device_type;
    operand->device_type = device;
    operand->device_id = tensor->device_id;
    operand->is_on_gpu = device == KL_DL_CUDA || device == KL_DL_CUDA_MANAGED;
    if (!operand->is_on_gpu && device != KL_DL_CPU && device != KL_DL_CUDA_HOST)
        return kl_refuse("DLPack device type %d is neither the host nor a CUDA GPU", device);
    if (!read_dlpack_type(tensor, &arg->type) || !set_rank(operand, tensor->rank))
        return false;

    arg->data = tensor->data ? tensor->data + tensor->byte_offset : NULL;
    arg->strides = tensor->strides ? operand->strides : NULL;
    for (int32_t i = 0; i < tensor->rank; i++) {
        operand->shape[i] = tensor->shape[i];
        /* An axis of one element may have any stride. */
        const int64_t stride = tensor->strides && tensor->shape[i] > 1 ? tensor->strides[i] : 0;
        if (__builtin_mul_overflow(stride, tensor->bits / 8, &operand->strides[i]))
            return kl_refuse("the stride of axis %d overflows 64 bits", i);
    }
    return true;
}

static bool read_managed(kl_operand *operand, const kl_dl_managed *managed)
{
    if (managed->major != KL_DL_MAJOR)
        return kl_refuse("it uses DLPack %u, and kernlet reads DLPack %d", managed->major,
                         KL_DL_MAJOR);
    /* Writing to a copy would miss the caller's array. */
    operand->is_read_only = managed->flags & (KL_DL_READ_ONLY | KL_DL_COPIED);
    return read_tensor(operand, &managed->tensor);
}

/* The capsule keeps its name, and so stays responsible for calling the deleter. */
static bool read_capsule(kl_operand *operand, PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return read_managed(operand, PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    const kl_dl_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    return tensor && read_tensor(operand, tensor);
}

static bool read_exchanged(kl_operand *operand)
{
    const kl_dl_exchange *exchange = operand->route.exchange;

    /* Borrowing allocates nothing but hides the read-only flag, which PyTorch never sets. */
    if (operand->route.has_autograd && exchange->borrow) {
        kl_dl_tensor tensor;
        return exchange->borrow(operand->array, &tensor) == 0 && read_tensor(operand, &tensor);
    }

    kl_dl_managed *managed;
    if (exchange->export_managed(operand->array, &managed) != 0)
        return false;
    operand->managed = managed;
    return read_managed(operand, managed);
}

/* ---- Every library --------------------------------------------------------------------------- */

/* See Library.export() for the three things that it may return. */
static bool read_exported(kl_operand *operand)
{
    PyObject *memory, *stream;
    operand->owner =
        PyObject_CallMethodObjArgs(operand->route.library, kl_names.export, operand->array, NULL);
    if (!operand->owner || !PyArg_UnpackTuple(operand->owner, "export", 2, 2, &memory, &stream) ||
        !kl_take_pointer(Py_NewRef(stream), &operand->exported_stream))
        return false;

    if (PyCapsule_CheckExact(memory))
        return read_capsule(operand, memory);
    if (PyObject_CheckBuffer(memory))
        return read_numpy(operand, memory);
    return read_attributes(operand, memory, memory, false) &&
           kl_take_truth(PyObject_GetAttrString(memory, "is_read_only"), &operand->is_read_only);
}

/* PyTorch may keep a negation as a flag that no protocol exports. Its other flag is for complex. */
static bool check_not_negated(const kl_operand *tensor)
{
    bool is_negated;
    if (!kl_take_truth(KL_CALL(tensor->route.is_negated, tensor->array), &is_negated))
        return false;
    return !is_negated || kl_refuse("its negative bit is set; pass tensor.resolve_neg()");
}

bool kl_array_read(kl_operand *operand)
{
    if (operand->route.has_autograd && !check_not_negated(operand))
        return false;

    switch (operand->route.way) {
    case KL_WAY_NUMPY:
        return read_numpy(operand, operand->array);
    case KL_WAY_NUMPY_SCALAR:
        operand->arg->kind = KERNLET_ARG_SCALAR;
        return read_buffer(operand, operand->array);
    case KL_WAY_CUPY:
        return read_cupy(operand);
    case KL_WAY_EXCHANGE:
        return read_exchanged(operand);
    default:
        return read_exported(operand);
    }
}

static bool read_cupy_stream(const kl_operand *operand, void **out_stream)
{
    PyObject *device = PyObject_GetAttr(operand->owner, kl_names.device_id);
    if (!device)
        return false;
    PyObject *stream = KL_CALL(operand->route.current_stream, device);
    Py_DECREF(device);
    const bool ok = stream && kl_take_pointer(PyObject_GetAttr(stream, kl_names.ptr), out_stream);
    Py_XDECREF(stream);
    return ok;
}

bool kl_array_stream(const kl_operand *operand, void **out_stream)
{
    switch (operand->route.way) {
    case KL_WAY_CUPY:
        return read_cupy_stream(operand, out_stream);
    case KL_WAY_EXCHANGE:
        return operand->route.exchange->current_stream(operand->device_type, operand->device_id,
                                                       out_stream) == 0;
    default:
        *out_stream = operand->exported_stream;
        return true;
    }
}
