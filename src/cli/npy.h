/* The header of NumPy's .npy format, versions 1 to 3. Nothing here touches a file. */
#ifndef KERNLET_CLI_NPY_H
#define KERNLET_CLI_NPY_H

#include "kernlet.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct npy_header {
    kernlet_type type; /* KERNLET_BF16 for two raw bytes, which is how NumPy saves bfloat16. */
    bool is_big_endian;
    bool is_fortran;
    int32_t rank;
    int64_t shape[KERNLET_MAX_RANK];
} npy_header;

enum {
    NPY_MAGIC_SIZE = 8, /* With the version. */
    NPY_HEADER_CAPACITY = 1024
};

/* These return NULL, or a fault in words that follow the file's name. */

/* `out_width` is the size of the little-endian length that follows: that of the dictionary. */
const char *npy_parse_magic(const char *bytes, size_t length, size_t *out_width);
const char *npy_parse_dictionary(const char *text, npy_header *out_header);

/* The size of the elements together, or -1 if it overflows. */
int64_t npy_data_size(const npy_header *header);

/* Writes all that comes before little-endian, row-major elements, and returns its length. */
size_t npy_format(const npy_header *header, char bytes[NPY_HEADER_CAPACITY]);

#endif
