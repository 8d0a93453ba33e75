/* An .npy file's array, in this process's memory. */
#ifndef KERNLET_CLI_ARRAY_H
#define KERNLET_CLI_ARRAY_H

#include "npy.h"

typedef struct array {
    npy_header header;
    int64_t strides[KERNLET_MAX_RANK];
    char *data; /* Dense, in the machine's byte order, and the last bytes of the mapping. */
    char *mapping;
    size_t mapping_size;
} array;

/* Maps a file, or reads a pipe; "-" is standard input. Fails unless it is exactly one array. */
array array_read(const char *path);

/* Maps `offset` bytes and then the elements: of `file`, or of fresh memory if that is -1. */
array array_map(const npy_header *header, size_t offset, int file, int flags, const char *path);

/* Fresh memory for results that go to no file. */
array array_allocate(const npy_header *header);

void array_release(array *mapped);

/* The operand points into `mapped`. */
kernlet_arg array_arg(const array *mapped);

#endif
