/* Numbers as they are typed in an operand or a manifest. */
#ifndef KERNLET_CLI_NUMBER_H
#define KERNLET_CLI_NUMBER_H

#include "report.h"

typedef struct number {
    kernlet_type type; /* That of the same literal. */
    union {
        bool truth;
        int32_t i32;
        int64_t i64;
        uint64_t u64;
        double f64;
    } as;
} number;

typedef enum number_reading { NUMBER_READ, NUMBER_OUT_OF_RANGE, NOT_A_NUMBER } number_reading;

/* Reads true, false, a decimal or 0x integer, or whatever strtod() takes. */
number_reading number_parse(const char *text, number *out_number);

number number_from_integer(int64_t value);
number number_from_real(double value);

/* The operand points into `value`. */
kernlet_arg number_arg(const number *value);

/* What JSON cannot hold stays a string: infinities, NaN and integers past 2^63 - 1. */
json_t *number_to_json(const char *text);

#endif
