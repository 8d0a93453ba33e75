/* Supplies GPU code for a source: from a cache folder if one has it, else from the compiler. */
#ifndef KL_CACHE_SUPPLY_H
#define KL_CACHE_SUPPLY_H

#include "cache/hash.h"
#include "compiler/compiler.h"

/* A context's cache folders, compiler and statistics. Threads may share it. */
typedef struct kl_supply kl_supply;

/* Reads the environment now, and writes no file until it is first used. */
kernlet_status kl_supply_open(const kernlet_context_options *options, kl_supply **out_supply,
                              kernlet_error *error);
/* Stops the errands that are still running, and does not wait for them. */
void kl_supply_close(kl_supply *supply);
kl_compiler *kl_supply_compiler(kl_supply *supply);

/* Fills all but `size` and `memory_hits`. */
void kl_supply_stats(const kl_supply *supply, kernlet_stats *stats);

/* Answers KERNLET_INFO_CACHE_DIR or KERNLET_INFO_CACHE_PATH. */
kernlet_status kl_supply_describe(kl_supply *supply, int32_t topic, kl_buffer *text,
                                  kernlet_error *error);

/* What the user asked for. It is no part of the key; it lets a cache be exported as a manifest. */
typedef struct kl_recipe {
    kernlet_op op;       /* 0 for the evaluator, which needs only `math` and `variant`. */
    const char *op_name; /* A constant. */
    int32_t math;
    const char *variant;
    const char *parameters;
    const char *expression;
    const char *results; /* These three are "" or NULL where there are none. */
    const char *numbers;
    const char *filter;
} kl_recipe;

/* The source states its own launch geometry, so the key covers that too. */
typedef struct kl_order {
    const kl_buffer *source;
    kl_recipe recipe;
    kl_key digest; /* Of the source and the options. */
} kl_order;

kl_order kl_order_of(const kl_buffer *source, const kl_recipe *recipe);

/* The digest, with the target in its last two bytes. It needs no NVRTC. */
kl_key kl_order_key(const kl_order *order, kl_arch arch);

/* A GPU that code is wanted for. */
typedef struct kl_consumer {
    int32_t arch;           /* 90 for compute capability 9.0. */
    int32_t driver_version; /* 13000 for 13.0. */
    /* Given a verified image that ends in a NUL. KERNLET_ERROR_COMPILE means that it was refused,
     * and the search goes on; any other failure ends the search. */
    kernlet_status (*load)(void *user, const kl_code *code, kernlet_error *error);
    void *user;
    bool never_compiles; /* What no cache holds is then an error. */
} kl_consumer;

/*
 * Offers cached images until one loads: the exact target, compatible ones, then PTX. It counts a
 * hit or a miss, and never reads the source. A miss costs one system call for each folder.
 */
kernlet_status kl_supply_find(kl_supply *supply, const kl_order *order, const kl_consumer *consumer,
                              bool *out_found, kernlet_error *error);

/* Finds an image, or else compiles and stores one. A cache failure never fails the call. */
kernlet_status kl_supply_deliver(kl_supply *supply, const kl_order *order,
                                 const kl_consumer *consumer, kernlet_error *error);

enum { KL_NO_NVRTC = 0, KL_UNKNOWN_NVRTC = -1 /* The worker failed. */ };

/*
 * The version of the NVRTC that would compile for this GPU, or one of the above. A worker is asked
 * only if the writable cache has no record of the libraries that are now installed.
 */
int32_t kl_supply_nvrtc_version(kl_supply *supply, const kl_consumer *consumer);

/* Whether the folder at `path` (NULL: the writable cache) holds a sound entry for exactly this
 * target. */
kernlet_status kl_supply_holds(kl_supply *supply, const kl_order *order, kl_arch arch,
                               const char *path, bool *out_holds, kernlet_error *error);

/* Compiles into the folder unless it holds the entry already. Here a cache failure is an error. */
kernlet_status kl_supply_stock(kl_supply *supply, const kl_order *order, kl_arch arch,
                               const char *path, bool *out_compiled, kernlet_error *error);

/* These serve kernlet_cache_list() and kernlet_cache_prune(). */
kernlet_status kl_supply_list(kl_supply *supply, const char *path, kernlet_cache_visitor visit,
                              void *user, kernlet_error *error);
kernlet_status kl_supply_prune(kl_supply *supply, const char *path, int64_t max_bytes,
                               int64_t *out_removed, kernlet_error *error);

#endif
