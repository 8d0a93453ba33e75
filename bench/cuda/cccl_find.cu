// CUB's and Thrust's searches and maps. A search leaves the library's own answer: a count from
// where it began, which is the length if nothing matched.
#include <cub/device/device_transform.cuh>
#include <thrust/count.h>
#include <thrust/execution_policy.h>
#include <thrust/find.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include "cccl.cuh"

namespace
{

// Spares Thrust a cudaMalloc and a cudaFree in every call.
struct StorageAllocator {
    using value_type = char;
    size_t used = 0;

    char *allocate(std::ptrdiff_t bytes)
    {
        char *memory = storage() + used;
        used += (bytes + 255) / 256 * 256;
        if (used > STORAGE_BYTES)
            throw std::bad_alloc();
        return memory;
    }
    void deallocate(char *, size_t) {}
};

struct Differ {
    template <class Pair>
    __host__ __device__ bool operator()(const Pair &pair) const
    {
        return cuda::std::get<0>(pair) != cuda::std::get<1>(pair);
    }
};

template <class T>
struct Add {
    __device__ T operator()(T a, T b) const { return a + b; }
};

template <class T>
struct Same {
    __device__ T operator()(T x) const { return x; }
};

} // namespace

BENCH_API bench_cccl_version(int64_t *out_version, kernlet_error *)
{
    *out_version = CCCL_VERSION;
    return KERNLET_OK;
}

BENCH_API bench_thrust_find(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        StorageAllocator allocator;
        auto policy = thrust::cuda::par_nosync(allocator);
        *call->answer = thrust::find_if(policy, x, x + length, above(x, call)) - x;
    });
}

BENCH_API bench_thrust_count(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        StorageAllocator allocator;
        auto policy = thrust::cuda::par_nosync(allocator);
        *call->answer = thrust::count_if(policy, x, x + length, above(x, call));
    });
}

// `a + b`, or a load.
BENCH_API bench_cub_transform(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    const kernlet_arg *in = call->args;
    const kernlet_arg &out = call->outputs[0];
    const int length = static_cast<int>(out.length);
    auto add = [&](auto zero) {
        using T = decltype(zero);
        auto inputs = cuda::std::make_tuple(data<T>(in[0]), data<T>(in[1]));
        check(cub::DeviceTransform::Transform(inputs, data<T>(out), length, Add<T>{}));
    };
    auto load = [&](auto zero) {
        using T = decltype(zero);
        check(cub::DeviceTransform::Transform(data<T>(in[0]), data<T>(out), length, Same<T>{}));
    };
    return guarded(error, [&] {
        if (call->op == KERNLET_OP_LOAD)
            with_type<uint8_t, uint16_t, uint32_t, uint64_t>(out.type, load);
        else
            with_type<uint8_t, int16_t, int32_t, __half, float, double>(out.type, add);
    });
}

#if CCCL_VERSION >= 3003000
#include <cub/device/device_find.cuh>

namespace
{

// `x > t` from either end, or `x != y`. Into a uint32_t this is two launches, else three.
template <class T, class Index>
void find_if(T *x, int length, const kernlet_call *call, Index *out)
{
    auto search = [&](auto items, auto predicate) {
        size_t bytes = STORAGE_BYTES;
        check(cub::DeviceFind::FindIf(storage(), bytes, items, out, predicate, length));
    };
    if (call->args[1].kind == KERNLET_ARG_VECTOR)
        search(thrust::make_zip_iterator(x, data<T>(call->args[1])), Differ{});
    else if (call->op == KERNLET_OP_FIND_LAST)
        search(thrust::make_reverse_iterator(x + length), above(x, call));
    else
        search(x, above(x, call));
}

} // namespace

// Writes the low half of an answer in GPU memory.
BENCH_API bench_cub_find_on_device(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        find_if(x, length, call, reinterpret_cast<uint32_t *>(call->answer));
    });
}

// Two ways to the host, both polled: CUB's own last launch writes mapped memory, or a copy does.
BENCH_API bench_cub_find_mapped(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        static int64_t *slot = allocate_mapped<int64_t>();
        *call->answer = poll(slot, [&] { find_if(x, length, call, slot); });
    });
}

BENCH_API bench_cub_find_copied(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return with_input(call, error, [&](auto *x, int length) {
        static uint32_t *found = allocate_device<uint32_t>(1);
        static uint32_t *slot = allocate_mapped<uint32_t>();
        *call->answer = poll(slot, [&] {
            find_if(x, length, call, found);
            check(cudaMemcpyAsync(slot, found, sizeof *slot, cudaMemcpyDeviceToHost));
        });
    });
}
#endif
