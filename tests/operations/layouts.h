/* Random shapes, and random ways of laying an array of such a shape out in memory. */
#ifndef TEST_LAYOUTS_H
#define TEST_LAYOUTS_H

#include "support/support.h"

enum { LAYOUT_MAX_RANK = 6 };

typedef struct shape {
    int32_t rank;
    int64_t extents[LAYOUT_MAX_RANK];
    int64_t count;
} shape;

typedef struct layout {
    shape whole; /* What the array is broadcast to. */
    int32_t element_size;
    int32_t first_axis; /* The array leaves out the axes before this one. */
    int64_t extents[LAYOUT_MAX_RANK];
    int64_t strides[LAYOUT_MAX_RANK]; /* 0 wherever it is broadcast. */
    int64_t origin;                   /* Of element 0, from the lowest byte of any element. */
    int64_t bytes;                    /* From that byte to the highest. */
    int64_t misalignment;             /* Of the lowest byte. */
} layout;

typedef enum layout_kind {
    LAYOUT_DISTINCT, /* Each position has its own element, as an output needs. */
    LAYOUT_FULL,     /* It has the whole shape, but its elements may repeat. */
    LAYOUT_ANY
} layout_kind;

/* Mostly small, so that there can be thousands of cases; one in `large_odds` is up to 2^20. */
int64_t random_count(test_random *random, int64_t large_odds);

/* Of about `count` elements, often with short and odd extents. */
shape random_shape(test_random *random, int64_t count);

/* How often a case departs from dense, aligned and row-major: about one choice in this many. */
int64_t random_tameness(test_random *random);

layout random_layout(test_random *random, const shape *whole, int32_t element_size,
                     layout_kind kind, int64_t tameness);

layout dense_layout(const shape *whole, int32_t element_size);

/* Where the element at a row-major position of the whole shape lies, from the lowest byte. */
int64_t layout_place(const layout *array, int64_t position);

/* layout_place() for every position. Release with free(). */
int64_t *layout_places(const layout *array);

kernlet_arg layout_arg(const layout *array, const char *lowest_byte);

void layout_describe(const layout *array, const char *name, kl_buffer *text);

static inline uint64_t read_unsigned(const char *address, int32_t size)
{
    uint64_t value = 0;
    for (int32_t i = 0; i < size; i++)
        value |= (uint64_t)(unsigned char)address[i] << 8 * i;
    return value;
}

static inline void write_unsigned(char *address, int32_t size, uint64_t value)
{
    for (int32_t i = 0; i < size; i++)
        address[i] = (char)(value >> 8 * i);
}

#endif
