/* Builds programs and runs them one element at a time, with no back end. */
#ifndef KL_TESTS_EXPR_HARNESS_H
#define KL_TESTS_EXPR_HARNESS_H

#include "base/buffer.h"
#include "base/util.h"
#include "expr/expr.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Both fail the test with the front end's message. */
kl_expression *parse(const char *parameters, const char *text, const char *results);
kl_program *build(const char *parameters, const char *text, const char *results, int32_t math);

/* Parses, and returns only the outcome. */
kernlet_error refusal(const char *parameters, const char *text, const char *results);

/* The first result's bits. `values` holds an element or a scalar for each parameter. */
uint64_t run(const kl_program *program, const kl_scalar *values);

/* The operations in order, without the leaves: "mul_f32 add_f32". Release the buffer. */
kl_buffer list_operations(const kl_program *program);

/* Appends `pattern` `count` times, with its number from 0 in place of each `#`. */
void repeat(kl_buffer *text, const char *pattern, int32_t count);

#endif
