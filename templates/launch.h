/*
 * A kernel's arguments, as the host fills them and the templates read them.
 *
 * Elements are numbered by position, in the plan's row-major order. A thread takes a few chunks of
 * KL_WIDTH adjacent positions, and the chunks of one block make a tile.
 */
#ifndef KL_LAUNCH_H
#define KL_LAUNCH_H

enum { KL_MAX_PERIODS = 7 };

/* position / divisor, for any position below 2^63, is (high half of position * magic) >> shift. */
typedef struct kl_period {
    long long length;
    unsigned long long magic;
} kl_period;

/*
 * The element at a position lies at
 *
 *     origin + position * step + the sum over k of (position / periods[k].length) * jumps[k],
 *
 * where a period is the number of positions in a row, a plane, and so on. Most jumps are 0: a dense
 * array has none, and a broadcast row or column has one.
 */
typedef struct kl_array {
    long long origin;
    long long step;
    long long jumps[KL_MAX_PERIODS];
    unsigned low, high;    /* The low halves of the addresses between which it may be read. */
    unsigned short wraps;  /* Bit j is set if the shortest period with a jump divides j. */
    unsigned char jumping; /* Bit k is set if jumps[k] is not 0. */
    unsigned char access;  /* KL_ACCESS_*. */
    unsigned stage;        /* Under KL_ACCESS_STAGED: its offset in shared memory. */
} kl_array;

/* How a chunk that lies within one row is read. */
enum {
    KL_ACCESS_FORWARD = 0,
    KL_ACCESS_REVERSED = 16,
    KL_ACCESS_REPEATED = 32, /* One element serves the whole chunk. */
    KL_ACCESS_GATHERED = 64, /* Element by element. */
    KL_ACCESS_STAGED = 128,  /* Transposed through shared memory. */
    KL_ACCESS_UNALIGNED = 1  /* Byte by byte; only the general variant meets it. */
};

/* The tiled variant cuts the positions into lines, and takes a piece of each of `height` lines. */
typedef struct kl_tiling {
    long long line_length;
    long long line_count;
    kl_period across; /* Tiles from one end of a line to the other. */
    unsigned short height;
    unsigned short columns;  /* How many columns the block stages at a time. */
    unsigned short chunks;   /* Chunks of a line in one tile. */
    unsigned char is_ragged; /* Lines begin at different places within a chunk. */
    unsigned char across_shift;
    unsigned height_magic, width_magic; /* 2^20 / divisor, rounded up. */
} kl_tiling;

typedef struct kl_walk {
    long long count;
    long long body_end; /* In the flat variant, the positions from here on are read singly. */
    int head; /* Chunks begin this many positions early, which aligns the leading array's. */
    kl_period periods[KL_MAX_PERIODS];
    unsigned char shifts[KL_MAX_PERIODS];
    kl_tiling tiling;
} kl_walk;

/*
 * A search looks for the highest rank: count - position, or position + 1 when it goes backward.
 * So 0 means that nothing was found, and zeroed memory is ready for use.
 */
typedef struct kl_scratch {
    unsigned long long best;
    unsigned long long apart[15]; /* Keeps the polled word off the counter's cache line. */
    unsigned finished;
} kl_scratch;

enum { KL_REPORT_POSITION, KL_REPORT_FOUND, KL_REPORT_NOT_FOUND };

typedef struct kl_quest {
    long long tiles;
    kl_scratch *scratch; /* NULL: each block mails its own rank, and the host picks the best. */
    unsigned long long *mail; /* Host memory, which receives rank + 1 once nothing more is read. */
    long long *answer;        /* Optional device memory, which receives the report. */
    unsigned short scouts;    /* Blocks past these first hold back for `patience` cycles. */
    unsigned short patience;
    unsigned char report;
    unsigned char wanted;
    unsigned char backward;
} kl_quest;

#ifdef __CUDACC__
#define KL_BOTH_SIDES static __device__ __forceinline__
#else
#define KL_BOTH_SIDES static inline
#endif

KL_BOTH_SIDES long long kl_answer(int report, int backward, long long count,
                                  unsigned long long rank)
{
    if (report != KL_REPORT_POSITION)
        return (rank != 0) == (report == KL_REPORT_FOUND);
    if (rank == 0)
        return -1;
    return backward ? (long long)rank - 1 : count - (long long)rank;
}

#endif
