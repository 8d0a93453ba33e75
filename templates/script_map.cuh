/* The evaluator's map. It differs from map.cuh in learning its outputs at run time. */

template <int SIZE>
KL_DEVICE void kl_pack(kl_chunk<SIZE> &chunk, kl_value value, int u)
{
    unsigned low[KL_WIDTH], high[KL_WIDTH];
    kl_read_aligned<sizeof low>(low, value.low + u * sizeof low);
    kl_read_aligned<sizeof high>(high, value.high + u * sizeof high);
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++)
        kl_put<SIZE>(chunk.words, j, low[j] | (kl_bits)high[j] << 32);
}

template <int SIZE, bool IS_DIRECT>
KL_DEVICE void kl_write_value_as(const kl_work &work, long long position, int n)
{
    const kl_array &output = kl_output(work, n);
    const kl_value value(work.uniforms, n);
#pragma unroll(IS_DIRECT ? KL_UNROLL : 1)
    for (int u = 0; u < KL_UNROLL; u++) {
        kl_chunks<SIZE> chunks = {};
        kl_pack<SIZE>(chunks.at[0], value, u);
        if (IS_DIRECT)
            kl_write_aligned<SIZE * KL_WIDTH>(kl_direct_chunk(output, position, u),
                                              chunks.at[0].words);
        else
            kl_write(chunks, work.walk, output, kl_part_of_share(work.walk, position, u, 1));
    }
}

template <bool IS_DIRECT>
KL_DEVICE void kl_write_value(const kl_work &work, long long position, int n)
{
    const int size = kl_output(work, n).size;
    if (size == 4)
        kl_write_value_as<4, IS_DIRECT>(work, position, n);
    else if (size == 8)
        kl_write_value_as<8, IS_DIRECT>(work, position, n);
    else if (size == 2)
        kl_write_value_as<2, IS_DIRECT>(work, position, n);
    else
        kl_write_value_as<1, IS_DIRECT>(work, position, n);
}

KL_APART void kl_write_by_walk(kl_work work, long long position, int n)
{
    kl_write_value<false>(work, position, n);
}

/* The blocks take tiles in turn, so that each spreads the constants only once. */
KL_KERNEL kernlet_map(KL_WORK)
{
    const kl_work work = {walk, arrays, uniforms};
#pragma unroll 1
    for (long long tile = blockIdx.x; tile < walk.tiles; tile += gridDim.x) {
        const kl_feed feed = kl_feed_of(work, kl_share_of(walk, tile));
        kl_interpret(work, feed);
#pragma unroll 1
        for (int n = 0; n < uniforms.value_count; n++) {
            if (feed.direct >> (uniforms.input_count + n) & 1)
                kl_write_value<true>(work, feed.position, n);
            else
                kl_apart(kl_write_by_walk)(work, feed.position, n);
        }
    }
}
