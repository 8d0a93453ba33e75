// CUB and Thrust as contenders, with storage allocated ahead and 32-bit counts. Each takes the
// call that kernlet is given, with dense operands.
#pragma once

#include "common.cuh"

constexpr size_t STORAGE_BYTES = 16 << 20;

inline char *storage()
{
    static char *memory = allocate_device<char>(STORAGE_BYTES);
    return memory;
}

template <class T>
T *data(const kernlet_arg &arg)
{
    return static_cast<T *>(const_cast<void *>(arg.data));
}

template <class T>
struct Above {
    T limit;
    __host__ __device__ bool operator()(T x) const { return x > limit; }
};

// The predicate `x > t`, where t is the second operand.
template <class T>
Above<T> above(const T *, const kernlet_call *call)
{
    return {*data<T>(call->args[1])};
}

// Calls work(x, length) with the first operand as a typed pointer.
template <class Work>
kernlet_status with_input(const kernlet_call *call, kernlet_error *error, Work work)
{
    const kernlet_arg &x = call->args[0];
    return guarded(error, [&] {
        with_type<int8_t, int16_t, int32_t, __half, float, double>(
            x.type, [&](auto zero) { work(data<decltype(zero)>(x), static_cast<int>(x.length)); });
    });
}
