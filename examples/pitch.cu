/*
 * Your own CUDA kernel with kernlet's vector loads. It finds the period of a sound: the lag at
 * which the samples differ least from themselves. Seven lags in eight start at an address where a
 * plain 16-byte load would fault. The header stands alone, so there is nothing to link:
 *
 *     nvcc pitch.cu $(pkg-config --cflags kernlet)
 */
#include <kernlet/load.cuh>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

using Samples = kernlet_vector<short>;

constexpr int THREADS = 256, SHORTEST_LAG = 100, LAGS = 300, PERIOD = 227;
constexpr long long WINDOW = 100003, LENGTH = WINDOW + SHORTEST_LAG + LAGS;
constexpr int EXIT_NO_GPU = 77;

/* Each block compares a window of the sound with one that lies later by the block's lag. */
__global__ void compare_lags(const short *sound, unsigned long long *differences)
{
    const short *later = sound + SHORTEST_LAG + blockIdx.x;
    unsigned long long sum = 0;
    for (long long first = threadIdx.x * Samples::LENGTH; first < WINDOW;
         first += THREADS * Samples::LENGTH) {
        /* Past the window both give zeros, so its ragged end needs no code of its own. */
        const Samples a = kernlet_load_vector(sound, WINDOW, first);
        const Samples b = kernlet_load_vector(later, WINDOW, first);
        for (int i = 0; i < Samples::LENGTH; i++)
            sum += abs(a.at[i] - b.at[i]);
    }
    atomicAdd(&differences[blockIdx.x], sum);
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "pitch: %s\n", cudaGetErrorString(status));
        std::exit(EXIT_FAILURE);
    }
}

int main()
{
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        std::fputs("pitch: this needs an NVIDIA GPU\n", stderr);
        return EXIT_NO_GPU;
    }
    short *sound;
    unsigned long long *differences;
    check(cudaMallocManaged(&sound, LENGTH * sizeof *sound));
    check(cudaMallocManaged(&differences, LAGS * sizeof *differences));
    std::fill_n(differences, LAGS, 0);
    for (long long i = 0; i < LENGTH; i++) {
        const double phase = 2 * M_PI * i / PERIOD;
        sound[i] = 9000 * std::sin(phase) + 5000 * std::sin(3 * phase) + std::rand() % 2000;
    }

    compare_lags<<<LAGS, THREADS>>>(sound, differences);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());

    int wrong = 0;
    for (int lag = 0; lag < LAGS; lag++) {
        unsigned long long sum = 0;
        for (long long i = 0; i < WINDOW; i++)
            sum += std::abs(sound[i] - sound[i + SHORTEST_LAG + lag]);
        wrong += sum != differences[lag];
    }
    const long period =
        SHORTEST_LAG + (std::min_element(differences, differences + LAGS) - differences);
    std::printf("the period is %ld samples; %d of %d sums differ from the CPU's\n", period, wrong,
                LAGS);
    check(cudaFree(differences));
    check(cudaFree(sound));
    return period == PERIOD && wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
