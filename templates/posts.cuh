/*
 * How the blocks of a selection learn where their picks go. They claim tiles in rising order, and
 * post how many picks each has. Each group of posts has a sum, which its posters keep up. So a
 * block reads only the sums since its last tile and the posts of one group: two or three cache
 * lines, none of which waits for another block's reading.
 *
 * The posts form a ring that runs on from launch to launch, and is never cleared. Each has its lap
 * in its high bits, so a sum shows there whether all of its posts have come. While tiles are left,
 * a block claims and reads only when it owes a post. Until it pays, no other can claim more than
 * three tiles. So the posts in use span at most twelve for each block, well short of a lap.
 */

enum { KL_PICK_BITS = 20, KL_MILESTONE_TILES = KL_POSTS / 2 };

KL_DEVICE unsigned kl_sum_warp(unsigned value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, value);
#else
    for (int apart = 1; apart < 32; apart *= 2)
        value += __shfl_xor_sync(~0u, value, apart);
    return value;
#endif
}

KL_DEVICE unsigned kl_lap_of(unsigned number) { return (number / KL_POSTS + 1) << KL_PICK_BITS; }

KL_DEVICE unsigned *kl_sum_at(kl_posts &posts, unsigned number)
{
    return &posts.sums[number % KL_POSTS / KL_POST_GROUP];
}

KL_DEVICE void kl_post(kl_posts &posts, unsigned number, unsigned picks)
{
    const unsigned post = kl_lap_of(number) + picks;
    const unsigned stale = atomicExch(&posts.ring[number % KL_POSTS], post);
    atomicAdd(kl_sum_at(posts, number), post - stale);
}

/* The picks before a post: in its own group, and in some groups before that. */
typedef struct kl_reading {
    unsigned in_group, in_earlier_groups;
} kl_reading;

/* For the first warp. Waits for the posts from the start of `first`'s group up to `end`. */
KL_DEVICE kl_reading kl_read_posts(kl_posts &posts, unsigned first, unsigned end)
{
    const unsigned lane = threadIdx.x, group = end & -KL_POST_GROUP;
    const unsigned span = group - (first & -KL_POST_GROUP);
    unsigned post = 0, sums = 0, done = 0;
    do {
        const unsigned back = done + (lane + 1) * KL_POST_GROUP;
        unsigned sum = 0;
        if (lane < end - group)
            post = *(volatile unsigned *)&posts.ring[group % KL_POSTS + lane] - kl_lap_of(group);
        if (back <= span)
            sum = *(volatile unsigned *)kl_sum_at(posts, group - back) -
                  kl_lap_of(group - back) * KL_POST_GROUP;
        if ((post | sum) >> KL_PICK_BITS == 0)
            sums += sum, done += 32 * KL_POST_GROUP;
    } while (done == 0 || done < span);
    return {kl_sum_warp(post), kl_sum_warp(sums)};
}

/* A block that starts late finds the first posts gone. So some tiles tell the picks before them. */
KL_DEVICE volatile kl_bits &kl_milestone_of(kl_posts &posts, unsigned tile)
{
    return posts.milestones[tile / KL_MILESTONE_TILES % 2];
}

KL_DEVICE void kl_set_milestone(kl_posts &posts, unsigned tile, long long before)
{
    kl_milestone_of(posts, tile) = ((kl_bits)kl_lap_of(tile) << 32) + before;
}

KL_DEVICE long long kl_read_milestone(kl_posts &posts, unsigned tile)
{
    kl_bits before;
    do
        before = kl_milestone_of(posts, tile) - ((kl_bits)kl_lap_of(tile) << 32);
    while (before >> 32 >> KL_PICK_BITS);
    return before;
}
