#ifndef TEST_REFUSALS_H
#define TEST_REFUSALS_H

#include "support/support.h"

enum { UNANSWERED = 12345 };

#define SHAPE(...) ((const int64_t[]){__VA_ARGS__})

typedef struct refusal {
    const char *name;
    kernlet_status status;
    const char *words[2]; /* That the message must hold. */
} refusal;

static inline void check_error(kernlet_status status, const kernlet_error *error,
                               const refusal *expected)
{
    bool names_cause = true;
    for (size_t i = 0; i < KL_COUNT_OF(expected->words) && expected->words[i]; i++)
        names_cause &= strstr(error->message, expected->words[i]) != NULL;
    TEST_CHECK(status == expected->status && error->status == status && names_cause,
               "%s: status %d (expected %d, about \"%s\"): %s", expected->name, status,
               expected->status, expected->words[0], error->message);
}

#endif
