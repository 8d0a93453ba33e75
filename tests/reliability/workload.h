/* Every operation, in each of its forms, over one table of ints. */
#ifndef TEST_RELIABILITY_WORKLOAD_H
#define TEST_RELIABILITY_WORKLOAD_H

#include "support/support.h"

typedef struct chore {
    kernlet_op op;
    bool has_filter;
    bool has_axis;
    bool overlaps; /* The output is the table itself, one element further on. */
} chore;

extern const chore chores[];
extern const int chore_count;

/* Such as "sum, filtered, along an axis". */
const char *chore_name(const chore *task, char name[64]);

/* One kernel serves every chore with a filter, and another all the rest. */
kernlet_status chore_compile(kernlet_context *context, bool has_filter, int32_t policy,
                             kernlet_kernel **out_kernel, kernlet_error *error);

enum { CHORE_COLUMNS = 64 };

typedef struct chore_operands {
    int32_t *table; /* With room for one more element. */
    int64_t rows;
    int32_t limit;
    void *output; /* Eight bytes for each element of the table. */
    int64_t *answer;
    int32_t answer_place;
    void *stream;
} chore_operands;

static inline int64_t chore_table_bytes(int64_t rows) { return 4 * (rows * CHORE_COLUMNS + 1); }
static inline int64_t chore_output_bytes(int64_t rows) { return 8 * rows * CHORE_COLUMNS; }

/* A table in the back end's memory, in which every row holds the values 0 to 6. */
test_array chore_table(const test_backend *backend, int64_t rows);

kernlet_status chore_run(const chore *task, kernlet_kernel *kernel, const chore_operands *operands,
                         kernlet_error *error);

/* Whether the back end runs on the fake driver, whose answers mean nothing. */
bool is_fake_gpu(const test_backend *backend);

#endif
