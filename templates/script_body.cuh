/*
 * The evaluator's body, which stands where body.cuh does in a compiled kernel. The interpreter
 * itself loads dense arrays. The others are gathered chunk by chunk, by code that is small, needs
 * few registers and serves every type. script_rows.cuh or script_lines.cuh has defined these:
 *
 *     kl_cursor, kl_cursor_of(share)    what locates a share's elements
 *     kl_locate_chunk(walk, array, cursor, u, addresses)   gives the chunk's real elements
 *     kl_feed_of(work, share)
 */

struct kl_inputs {
};

template <int SIZE>
KL_DEVICE void kl_read_each(kl_bits (&elements)[KL_WIDTH], const kl_addresses &addresses,
                            unsigned real)
{
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++)
        elements[j] = real >> j & 1 ? kl_read_element<SIZE>(kl_global(addresses[j])) : 0;
}

KL_DEVICE void kl_read_chunk(kl_bits (&elements)[KL_WIDTH], const kl_array &array,
                             const kl_addresses &addresses, unsigned real)
{
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++)
        elements[j] = array.size ? 0 : addresses[j];
    if (array.access == KL_ACCESS_UNALIGNED) {
#pragma unroll 1
        for (int byte = array.size - 1; byte >= 0; byte--) {
#pragma unroll
            for (int j = 0; j < KL_WIDTH; j++)
                if (real >> j & 1)
                    elements[j] =
                        elements[j] << 8 | kl_read_element<1>(kl_global(addresses[j] + byte));
        }
    } else if (array.size == 4) {
        kl_read_each<4>(elements, addresses, real);
    } else if (array.size == 8) {
        kl_read_each<8>(elements, addresses, real);
    } else if (array.size == 2) {
        kl_read_each<2>(elements, addresses, real);
    } else if (array.size == 1) {
        kl_read_each<1>(elements, addresses, real);
    }
}

static __device__ __noinline__ void kl_bring_home(kl_work work, kl_cursor cursor, int n)
{
    const kl_script &script = work.uniforms;
    const kl_array &array = work.arrays.at[n];
    const bool is_narrow = array.size == 1 || array.size == 2;
    const unsigned sign =
        is_narrow && script.signed_inputs >> n & 1 ? 1 << (array.size * 8 - 1) : 0;
#pragma unroll 1
    for (int u = 0; u < KL_UNROLL; u++) {
        kl_addresses addresses;
        kl_bits elements[KL_WIDTH];
        kl_read_chunk(elements, array, addresses,
                      kl_locate_chunk(work.walk, array, cursor, u, addresses));
        unsigned low[KL_WIDTH], high[KL_WIDTH];
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++)
            low[j] = ((unsigned)elements[j] ^ sign) - sign, high[j] = elements[j] >> 32;
        char *home = kl_cells(script).writable(script.homes[n]) + u * sizeof low;
        kl_save(low, home);
        if (array.size % 8 == 0)
            kl_save(high, home + KL_CELL_BYTES);
    }
}

/* Hides which function is called, for the reason given at kl_slow_steps. */
template <typename Function>
KL_DEVICE Function *kl_apart(Function *function)
{
    return (Function *)((kl_bits)function + blockIdx.z); /* Which is 0. */
}

KL_DEVICE kl_mask kl_run_script(const kl_work &work, const kl_share &share, kl_feed feed)
{
#pragma unroll 1
    for (unsigned left = ((1u << work.uniforms.input_count) - 1) & ~feed.direct; left;
         left &= left - 1)
        kl_apart(kl_bring_home)(work, kl_cursor_of(share), __ffs(left) - 1);
    return kl_interpret(work, feed);
}

template <typename Take>
KL_DEVICE void kl_compute(const kl_work &work, const kl_share &share, kl_inputs &, Take take)
{
    const kl_mask passed = kl_run_script(work, share, kl_feed_of(work, share));
    kl_each_result(kl_value(work.uniforms, work.uniforms.chosen), passed, take);
}
