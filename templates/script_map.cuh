/* The evaluator's map. It differs from map.cuh in learning its outputs at run time. */

KL_DEVICE void kl_fetch_chunk(kl_bits (&elements)[KL_WIDTH], kl_value value, int u)
{
    unsigned low[KL_WIDTH], high[KL_WIDTH];
    kl_read_aligned<sizeof low>(low, kl_shared_at(value.low) + u * sizeof low);
    kl_read_aligned<sizeof high>(high, kl_shared_at(value.high) + u * sizeof high);
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++)
        elements[j] = low[j] | (kl_bits)high[j] << 32;
}

template <int SIZE>
KL_DEVICE void kl_write_directly(kl_value value, const kl_array &output, long long position)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        kl_bits elements[KL_WIDTH];
        kl_fetch_chunk(elements, value, u);
        unsigned words[SIZE];
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++)
            kl_put<SIZE>(words, j, elements[j]);
        kl_write_aligned<SIZE * KL_WIDTH>(kl_direct_chunk(output, position, u), words);
    }
}

KL_DEVICE void kl_scatter(kl_value value, const kl_walk &walk, const kl_array &output,
                          long long position)
{
#pragma unroll 1
    for (int u = 0; u < KL_UNROLL; u++) {
        kl_bits elements[KL_WIDTH];
        kl_fetch_chunk(elements, value, u);
        kl_addresses addresses;
        const unsigned real = kl_locate_chunk(walk, output, position, u, addresses);
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++)
            if (real >> j & 1)
                kl_store(addresses[j], output.size, elements[j]);
    }
}

/* The blocks take tiles in turn, so that each spreads the constants only once. */
KL_KERNEL kernlet_map(KL_WORK)
{
    const kl_work work = {walk, arrays, uniforms};
#pragma unroll 1
    for (long long tile = blockIdx.x; tile < walk.tiles; tile += gridDim.x) {
        const kl_share share = kl_share_of(walk, tile);
        const kl_feed feed = kl_feed_of(work, share);
        kl_run_script(work, share, feed);
#pragma unroll 1
        for (int n = 0; n < uniforms.value_count; n++) {
            const kl_array &output = kl_output(work, n);
            const kl_value value(uniforms, n);
            if (!(feed.direct >> (uniforms.input_count + n) & 1))
                kl_scatter(value, walk, output, share.position);
            else if (output.size == 4)
                kl_write_directly<4>(value, output, share.position);
            else if (output.size == 8)
                kl_write_directly<8>(value, output, share.position);
            else if (output.size == 2)
                kl_write_directly<2>(value, output, share.position);
            else
                kl_write_directly<1>(value, output, share.position);
        }
    }
}
