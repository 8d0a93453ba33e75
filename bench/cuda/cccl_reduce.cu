// CUB's reductions and selections. Their results stay in GPU memory.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "cccl.cuh"

// The indices or the values at which `x > t`.
BENCH_API bench_cub_select(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        using T = std::remove_pointer_t<decltype(x)>;
        size_t bytes = STORAGE_BYTES;
        const kernlet_arg &out = call->outputs[0];
        if (call->op == KERNLET_OP_SELECT)
            check(cub::DeviceSelect::If(storage(), bytes, x, data<T>(out), call->answer, length,
                                        above(x, call)));
        else
            check(cub::DeviceSelect::FlaggedIf(storage(), bytes, thrust::counting_iterator<int>(0),
                                               x, data<int64_t>(out), call->answer, length,
                                               above(x, call)));
    });
}

#if CCCL_VERSION >= 3003000
#include <cuda/iterator>

namespace
{

// The type that kernlet gives to a sum of T.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, int64_t,
                                 std::conditional_t<std::is_same_v<T, double>, double, float>>;

// CUB has tunings for the untyped plus, which cannot add a half to a float.
template <class T>
using Plus = cuda::std::plus<std::conditional_t<std::is_same_v<T, __half>, float, void>>;

struct IndexOf {
    template <class Pair>
    __host__ __device__ int64_t operator()(const Pair &pair) const
    {
        return pair.first;
    }
};

template <class T>
void reduce_whole(T *x, int length, const kernlet_call *call)
{
    using Reduce = cub::DeviceReduce;
    static T *greatest = allocate_device<T>(1);
    size_t bytes = STORAGE_BYTES;
    const kernlet_arg *out = call->outputs;
    switch (call->op) {
    case KERNLET_OP_COUNT:
        return check(Reduce::TransformReduce(storage(), bytes, x, call->answer, length, Plus<int>{},
                                             above(x, call), 0));
    case KERNLET_OP_SUM:
        return check(Reduce::Reduce(storage(), bytes, x, data<Total<T>>(*out), length, Plus<T>{},
                                    Total<T>{}));
    case KERNLET_OP_MIN:
        return check(Reduce::Min(storage(), bytes, x, data<T>(*out), length));
    default:
        return check(Reduce::ArgMax(storage(), bytes, x, greatest, data<int64_t>(*out), length));
    }
}

template <class T>
void reduce_rows(T *x, int64_t rows, int length, const kernlet_call *call)
{
    using Reduce = cub::DeviceSegmentedReduce;
    size_t bytes = STORAGE_BYTES;
    const kernlet_arg &out = call->outputs[0];
    switch (call->op) {
    case KERNLET_OP_COUNT:
        return check(Reduce::Reduce(storage(), bytes,
                                    thrust::make_transform_iterator(x, above(x, call)),
                                    data<int64_t>(out), rows, length, Plus<int>{}, 0));
    case KERNLET_OP_SUM:
        return check(Reduce::Reduce(storage(), bytes, x, data<Total<T>>(out), rows, length,
                                    Plus<T>{}, Total<T>{}));
    case KERNLET_OP_MIN:
        return check(Reduce::Min(storage(), bytes, x, data<T>(out), rows, length));
    default:
        return check(Reduce::ArgMax(
            storage(), bytes, x,
            cuda::make_transform_output_iterator(data<int64_t>(out), IndexOf{}), rows, length));
    }
}

} // namespace

// The count of `x > t`, or the sum, min or argmax of x: of a vector, or of each row of a matrix.
BENCH_API bench_cub_reduce(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        const int64_t *shape = call->args[0].shape;
        if (call->has_axis)
            reduce_rows(x, shape[0], static_cast<int>(shape[1]), call);
        else
            reduce_whole(x, length, call);
    });
}
#endif
