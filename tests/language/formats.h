/* What the tests know about each element type, read from its name, and awkward values of it. */
#ifndef TEST_FORMATS_H
#define TEST_FORMATS_H

#include "support/support.h"

typedef struct format {
    const char *name;
    kernlet_type type;
    int bits;
    bool is_fixed, is_floating;
    int fraction;            /* 0 unless it is fixed point. */
    long double least, most; /* Of the stored integer. */
} format;

/* Takes a short spelling, such as "u8", "bf16" or "q24f7". */
format format_named(const char *name);

/* A stored value: as often as not, one at an edge of this type or of another. */
long double format_sample(const format *of, test_random *random);

/* Each bit pattern of a narrow type in turn, each repeated `run` times. Release with free(). */
void *format_patterns(const format *of, int64_t count, int64_t run);

/* `count` results of format_sample(). Release with free(). */
void *format_samples(const format *of, int64_t count, test_random *random);

#endif
