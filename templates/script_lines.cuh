/* Where the evaluator finds its elements along an axis. */

typedef kl_share kl_cursor;

KL_DEVICE kl_cursor kl_cursor_of(const kl_share &share) { return share; }

KL_DEVICE unsigned kl_locate_chunk(const kl_walk &walk, const kl_array &array,
                                   const kl_share &share, int u, kl_addresses &addresses)
{
    const long long line = kl_locate(walk, array, share.bundle.line).address;
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++)
        addresses[j] = line + kl_position_of(share, u * KL_WIDTH + j) * array.jumps[KL_AXIS_STRIDE];
    return kl_first_bits(share.length) >> u * KL_WIDTH;
}

KL_DEVICE kl_feed kl_feed_of(const kl_work &, const kl_share &) { return {}; }
