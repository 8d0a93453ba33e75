/* Runs one operation on random values in given layouts, and holds it to the reference. */
#ifndef TEST_TRIAL_H
#define TEST_TRIAL_H

#include "layouts.h"

enum { TRIAL_MOST_RESULTS = 3, NO_AXIS = INT32_MIN };

/* A kernel whose results are its arrays, unchanged. A filter is one more array, of u8. */
typedef struct subject {
    const test_backend *backend;
    kernlet_kernel *kernel;
    kernlet_op op;
    int result_count, array_count;
    kernlet_type types[TRIAL_MOST_RESULTS + 1];
    char name[128];
} subject;

/* `types` ends with NULL. Release the subject's kernel with kernlet_kernel_destroy(). */
subject make_subject(const test_backend *backend, kernlet_op op, const char *const *types,
                     bool has_filter);

/* With a `tameness` of 0 all is dense and aligned; otherwise it is as for random_layout(). */
void run_trial(const subject *tried, uint64_t number, const shape *whole, int32_t axis,
               int64_t tameness);

#endif
