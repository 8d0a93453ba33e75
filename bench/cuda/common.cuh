// What the benchmark's CUDA libraries share. All work goes to the legacy default stream, which
// is also where CuPy and PyTorch put theirs.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <stdexcept>
#include <type_traits>

#include "kernlet.h"

#define BENCH_API extern "C" __attribute__((visibility("default"))) kernlet_status

// A contender has the signature of kernlet_run(), so that one loop times all of them alike.
using Contender = kernlet_status (*)(kernlet_kernel *, const kernlet_call *, kernlet_error *);

inline void check(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

// Keeps exceptions on this side of the C interface.
template <class Body>
kernlet_status guarded(kernlet_error *error, Body body)
{
    try {
        body();
        return KERNLET_OK;
    } catch (const std::exception &failure) {
        std::snprintf(error->message, sizeof error->message, "%s", failure.what());
        return KERNLET_ERROR_DEVICE;
    }
}

// Memory from these two lasts as long as the process.
template <class T>
T *allocate_device(size_t count)
{
    T *memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

template <class T>
T *allocate_mapped()
{
    T *memory = nullptr;
    check(cudaHostAlloc(&memory, sizeof(T), cudaHostAllocMapped));
    *memory = 0;
    return memory;
}

// Marks a slot of mapped memory as empty, queues the work that fills it, and spins until it has.
template <class T, class Launch>
T poll(T *slot, Launch launch)
{
    constexpr T empty = static_cast<T>(-1);
    volatile T *watched = slot;
    *watched = empty;
    launch();
    for (unsigned spins = 1; *watched == empty; spins++) {
        if (spins % (1u << 24) != 0)
            continue;
        if (cudaError_t status = cudaStreamQuery(nullptr); status != cudaErrorNotReady)
            check(status);
    }
    return *watched;
}

template <class T>
kernlet_type type_code()
{
    if constexpr (std::is_same_v<T, __half>)
        return KERNLET_F16;
    else if constexpr (std::is_same_v<T, __nv_bfloat16>)
        return KERNLET_BF16;
    else
        return KERNLET_TYPE_OF(static_cast<const T *>(nullptr));
}

// Calls `visit` with a value of whichever of `Types` is `type`.
template <class... Types, class Visit>
void with_type(kernlet_type type, Visit visit)
{
    if (!((type == type_code<Types>() && (visit(Types{}), true)) || ...))
        throw std::runtime_error("not compiled for this element type");
}
