/* Random well-typed expressions, each written twice: for kernlet, and for a C compiler. */
#ifndef TEST_GENERATOR_H
#define TEST_GENERATOR_H

#include "support/support.h"

enum { GENERATOR_PARAMETERS = 15 };

/* The type of parameter i, whose name is the letter 'a' + i. */
extern const char *const generator_parameter_types[GENERATOR_PARAMETERS];

/*
 * The two texts are the same except where C is undefined or the language departs from it. There
 * the C text calls a macro from reference.h.
 */
typedef struct generated {
    kl_buffer kernlet, c;
} generated;

generated generate_expression(test_random *random);

void generated_release(generated *expression);

#endif
