/* Where memory is, according to the driver. Asking never initialises CUDA. */
#ifndef KL_CUDA_POINTER_H
#define KL_CUDA_POINTER_H

#include "cuda/driver.h"

typedef enum kl_memory_kind {
    KL_MEMORY_HOST,
    KL_MEMORY_PINNED, /* Host memory that a GPU can reach too. */
    KL_MEMORY_DEVICE  /* Managed memory counts as its GPU's. */
} kl_memory_kind;

typedef struct kl_location {
    kl_memory_kind kind;
    int device;
    cu_context owner;   /* NULL unless the memory is tied to one context. */
    intptr_t low, high; /* Its allocation, if it has an owner. */
} kl_location;

/* Locates `address`, and refuses GPU memory whose allocation does not cover [low, high). */
kernlet_status kl_locate_memory(const char *name, intptr_t address, intptr_t low, intptr_t high,
                                kl_location *location, kernlet_error *error);

/* Refuses GPU memory that the host would crash on. */
kernlet_status kl_require_on_host(const char *name, const void *pointer, kernlet_error *error);

/* Tells one allocation from a later one at the same address. 0 if there is none. */
unsigned long long kl_allocation_id(cu_address address);

#endif
