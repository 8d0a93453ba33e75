// Memory, random data, reference answers, the two clocks and the floors.
#include <cuda.h>

#include <chrono>

#include "common.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr int LOADS_IN_FLIGHT = 4;
constexpr int64_t TILE_BYTES = THREADS * LOADS_IN_FLIGHT * sizeof(uint4);
constexpr long long GATE_TIMEOUT_CYCLES = 50'000'000;

__global__ void answer_kernel(int64_t *slot) { *slot = 0; }

__global__ void empty_kernel() {}

// Holds the stream until the host has queued all that is to be timed. It gives up in the end, so
// that a contender that waits for the stream does not wait for ever.
__global__ void gate_kernel(const volatile unsigned *gate, unsigned ticket)
{
    const long long start = clock64();
    while (*gate != ticket && clock64() - start < GATE_TIMEOUT_CYCLES) {
    }
}

__global__ void __launch_bounds__(THREADS) read_kernel(const uint4 *data, int64_t tiles, int *sink)
{
    unsigned mixed = 0;
    for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const uint4 *mine = data + tile * THREADS * LOADS_IN_FLIGHT + threadIdx.x;
#pragma unroll
        for (int k = 0; k < LOADS_IN_FLIGHT; k++) {
            const uint4 words = __ldg(mine + k * THREADS);
            mixed ^= words.x ^ words.y ^ words.z ^ words.w;
        }
    }
    if (mixed == 0x9e3779b9u) // Next to never, but the compiler must keep the loads.
        *sink = 1;
}

__global__ void __launch_bounds__(THREADS) copy_kernel(uint4 *to, const uint4 *from)
{
    const size_t index = size_t{blockIdx.x} * THREADS + threadIdx.x;
    to[index] = from[index];
}

// SplitMix64, as a function of the position.
__device__ double uniform(uint64_t seed, uint64_t index)
{
    uint64_t bits = ((seed << 40) + index + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

template <class T>
__global__ void fill_kernel(T *data, int64_t count, double low, double high, uint64_t seed)
{
    const int64_t step = int64_t{gridDim.x} * THREADS;
    for (int64_t i = int64_t{blockIdx.x} * THREADS + threadIdx.x; i < count; i += step)
        data[i] = static_cast<T>(low + (high - low) * uniform(seed, i));
}

__global__ void gather_kernel(char *to, const char *from, const int64_t *offsets, int64_t count,
                              int width)
{
    const int64_t i = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    for (int byte = 0; i < count && byte < width; byte++)
        to[i * width + byte] = from[offsets[i] + byte];
}

// Of some elements of one line. A position counts along the line; ties go to the lowest.
struct Summary {
    double count_above, sum, least, greatest, least_at, greatest_at;
};

// The reference for reductions: as plain as can be. Each thread takes every `lanes`-th element.
template <class T>
__global__ void summary_kernel(Summary *to, const char *from, const int64_t *offsets, int64_t lines,
                               int64_t lanes, int64_t length, int64_t stride, double limit)
{
    const int64_t thread = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (thread >= lines * lanes)
        return;
    const char *line = from + offsets[thread / lanes];
    Summary summary = {0, 0, INFINITY, -INFINITY, 0, 0};
    for (int64_t at = thread % lanes; at < length; at += lanes) {
        const double value = static_cast<double>(*reinterpret_cast<const T *>(line + at * stride));
        summary.count_above += value > limit;
        summary.sum += value;
        if (value < summary.least)
            summary.least = value, summary.least_at = static_cast<double>(at);
        if (value > summary.greatest)
            summary.greatest = value, summary.greatest_at = static_cast<double>(at);
    }
    to[thread] = summary;
}

struct Harness {
    int resident_blocks;
    int64_t flush_bytes;
    char *flush_data;
    int *sink = allocate_device<int>(1);
    int64_t *answer = allocate_mapped<int64_t>();
    unsigned *gate = allocate_mapped<unsigned>();
    unsigned ticket = 0;
    cudaEvent_t start, stop;
    // The launch floors call the driver directly: the runtime would add time of its own.
    decltype(&cuLaunchKernel) launch_kernel;
    CUfunction answer_function, empty_function;

    Harness()
    {
        int processors, blocks_each, l2_bytes;
        check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
        check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, read_kernel, THREADS, 0));
        resident_blocks = processors * blocks_each;
        flush_bytes = int64_t{4} * l2_bytes;
        flush_data = allocate_device<char>(flush_bytes + TILE_BYTES);
        check(cudaMemset(flush_data, 0x5a, flush_bytes + TILE_BYTES));
        check(cudaEventCreate(&start));
        check(cudaEventCreate(&stop));
        check(cudaGetDriverEntryPointByVersion("cuLaunchKernel", (void **)&launch_kernel, 12000,
                                               cudaEnableLegacyStream));
        check(cudaGetFuncBySymbol(&answer_function, (const void *)answer_kernel));
        check(cudaGetFuncBySymbol(&empty_function, (const void *)empty_kernel));
    }

    void launch_one_thread(CUfunction function, void **parameters) const
    {
        if (launch_kernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr))
            throw std::runtime_error("cuLaunchKernel failed");
    }

    // Reads whole tiles, with a block for each or with as many blocks as the GPU holds at once.
    void read(const void *data, int64_t bytes, bool resident) const
    {
        const int64_t tiles = (bytes + TILE_BYTES - 1) / TILE_BYTES;
        const unsigned blocks = resident ? resident_blocks : tiles;
        read_kernel<<<blocks, THREADS>>>(static_cast<const uint4 *>(data), tiles, sink);
        check(cudaGetLastError());
    }
};

Harness &harness()
{
    static Harness instance;
    return instance;
}

} // namespace

// ---- Memory

BENCH_API bench_allocate(int64_t bytes, void **out_memory, kernlet_error *error)
{
    return guarded(error, [&] { *out_memory = allocate_device<char>(bytes); });
}

// In any direction. A copy within the GPU is queued; the others have finished on return.
BENCH_API bench_copy(void *to, const void *from, int64_t bytes, kernlet_error *error)
{
    return guarded(error, [&] { check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)); });
}

BENCH_API bench_set_bytes(void *data, int32_t value, int64_t bytes, kernlet_error *error)
{
    return guarded(error, [&] { check(cudaMemset(data, value, bytes)); });
}

BENCH_API bench_fill(void *data, kernlet_type type, int64_t count, double low, double high,
                     int64_t seed, kernlet_error *error)
{
    return guarded(error, [&] {
        with_type<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, __half,
                  __nv_bfloat16, float, double>(type, [&](auto zero) {
            fill_kernel<<<harness().resident_blocks, THREADS>>>(static_cast<decltype(zero) *>(data),
                                                                count, low, high, seed);
        });
        check(cudaGetLastError());
    });
}

// Packs the elements of `width` bytes at `offsets` from `from`. All three are GPU memory.
BENCH_API bench_gather(char *to, const char *from, const int64_t *offsets, int64_t count,
                       int32_t width, kernlet_error *error)
{
    return guarded(error, [&] {
        gather_kernel<<<(count + THREADS - 1) / THREADS, THREADS>>>(to, from, offsets, count,
                                                                    width);
        check(cudaGetLastError());
    });
}

// Writes `lanes` summaries for each of the lines that begin at `offsets` from `from`.
BENCH_API bench_summarize(void *to, const char *from, const int64_t *offsets, int64_t lines,
                          int64_t lanes, int64_t length, int64_t stride, kernlet_type type,
                          double limit, kernlet_error *error)
{
    return guarded(error, [&] {
        with_type<int8_t, int16_t, int32_t, __half, float, double>(type, [&](auto zero) {
            summary_kernel<decltype(zero)><<<(lines * lanes + THREADS - 1) / THREADS, THREADS>>>(
                static_cast<Summary *>(to), from, offsets, lines, lanes, length, stride, limit);
        });
        check(cudaGetLastError());
    });
}

BENCH_API bench_wait(kernlet_error *error)
{
    return guarded(error, [&] { check(cudaStreamSynchronize(nullptr)); });
}

// ---- Clocks, in microseconds

// L2 is flushed by reading, which leaves no dirty lines for the timed work to write back.
BENCH_API bench_start_device_clock(kernlet_error *error)
{
    return guarded(error, [&] {
        Harness &h = harness();
        gate_kernel<<<1, 1>>>(h.gate, ++h.ticket);
        h.read(h.flush_data, h.flush_bytes, false);
        check(cudaEventRecord(h.start));
    });
}

BENCH_API bench_stop_device_clock(double *out_time, kernlet_error *error)
{
    return guarded(error, [&] {
        Harness &h = harness();
        check(cudaEventRecord(h.stop));
        *static_cast<volatile unsigned *>(h.gate) = h.ticket;
        check(cudaEventSynchronize(h.stop));
        float milliseconds;
        check(cudaEventElapsedTime(&milliseconds, h.start, h.stop));
        *out_time = 1e3 * milliseconds;
    });
}

// Times `count` calls, each from an idle stream until the host has the answer.
BENCH_API bench_time_answers(Contender run, kernlet_kernel *kernel, const kernlet_call *call,
                             int64_t count, double *times, int64_t *answers, kernlet_error *error)
{
    using Clock = std::chrono::steady_clock;
    for (int64_t i = 0; i < count; i++) {
        if (kernlet_status status = bench_wait(error))
            return status;
        *call->answer = INT64_MIN;
        const Clock::time_point start = Clock::now();
        if (kernlet_status status = run(kernel, call, error))
            return status;
        times[i] = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
        answers[i] = *call->answer;
    }
    return bench_wait(error);
}

// ---- Floors

// A contender that searches nothing: one launch, which answers 0 through mapped memory.
BENCH_API bench_polled_launch(kernlet_kernel *, const kernlet_call *call, kernlet_error *error)
{
    return guarded(error, [&] {
        Harness &h = harness();
        void *parameters[] = {&h.answer};
        *call->answer = poll(h.answer, [&] { h.launch_one_thread(h.answer_function, parameters); });
    });
}

BENCH_API bench_bare_launch(kernlet_error *error)
{
    return guarded(error, [&] { harness().launch_one_thread(harness().empty_function, nullptr); });
}

BENCH_API bench_plain_read(const void *data, int64_t bytes, int32_t resident, kernlet_error *error)
{
    return guarded(error, [&] { harness().read(data, bytes, resident); });
}

// `bytes` is a multiple of 4,096.
BENCH_API bench_plain_copy(uint4 *to, const uint4 *from, int64_t bytes, kernlet_error *error)
{
    return guarded(error, [&] {
        copy_kernel<<<bytes / (THREADS * sizeof(uint4)), THREADS>>>(to, from);
        check(cudaGetLastError());
    });
}
