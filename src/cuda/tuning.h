/* The numbers that decide speed. None of them changes an answer. */
#ifndef KL_CUDA_TUNING_H
#define KL_CUDA_TUNING_H

#include "layout/job.h"

#include <stdbool.h>

typedef enum kl_variant {
    KL_VARIANT_FLAT,    /* Every array is one dense run. */
    KL_VARIANT_ROWS,    /* Any strides; wide accesses wherever a chunk allows them. */
    KL_VARIANT_TILED,   /* The same, with transposed inputs staged in shared memory. */
    KL_VARIANT_GENERAL, /* Element by element, at any byte address. */
    KL_VARIANT_ALONG,   /* A reduction along an axis, with chunks that lie along it, */
    KL_VARIANT_ACROSS,  /* or across the lines, */
    KL_VARIANT_PAIRS,   /* or whose inputs each vary only along the axis or only between lines. */
    KL_VARIANT_COUNT
} kl_variant;

extern const char *const kl_variant_names[KL_VARIANT_COUNT];

bool kl_has_variant(kl_family family, kl_variant variant);

/*
 * What is compiled into a kernel. It does not depend on the architecture, so that a cubin or PTX
 * made for one card has the key that a compatible card looks for.
 */
typedef struct kl_geometry {
    int32_t threads;    /* 0 for a variant that is not to be had. */
    int32_t min_blocks; /* That a multiprocessor should hold; this caps the registers. */
    int32_t width;      /* Elements in a chunk. */
    int32_t unroll;     /* Chunks for each thread. */
    bool is_inlined;    /* Otherwise the expression is emitted once, and called. */
} kl_geometry;

/* What holds for every card. */
enum {
    KL_WARP = 32,
    KL_VECTOR_BYTES = 16,
    KL_SHARED_BYTES = 46 << 10 /* For a block, less what the templates declare themselves. */
};

kl_geometry kl_geometry_for(const kl_program *program, kl_family family, kl_variant variant);

/* Then its bits depend on the order of the elements. */
bool kl_sums_floats(const kl_program *program, kl_family family);

static inline int64_t kl_tile_of(const kl_geometry *geometry)
{
    return (int64_t)geometry->threads * geometry->width * geometry->unroll;
}

/* What is chosen at launch. */
typedef struct kl_tuning {
    int32_t arch;
    int32_t search_threads; /* For each multiprocessor, if as many fit. */
    int32_t reduce_threads; /* The same for a reduction. */
    int32_t mailed_tiles;   /* A search of up to so many needs no atomics: each block mails. */
    int32_t scouted_turns;  /* In a search of this many turns, most blocks first hold back */
    int32_t patience;       /* for this many cycles, in case the first tiles hold a hit. */
    int32_t column_bytes;   /* Of a transposed input, in one tile. */
} kl_tuning;

const kl_tuning *kl_tuning_for(int32_t arch);

#endif
