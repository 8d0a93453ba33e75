#include "number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

number number_from_integer(int64_t value)
{
    if (value >= INT32_MIN && value <= INT32_MAX)
        return (number){KERNLET_I32, {.i32 = (int32_t)value}};
    return (number){KERNLET_I64, {.i64 = value}};
}

number number_from_real(double value) { return (number){KERNLET_F64, {.f64 = value}}; }

number_reading number_parse(const char *text, number *out_number)
{
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        *out_number = (number){KERNLET_BOOL, {.truth = strcasecmp(text, "true") == 0}};
        return NUMBER_READ;
    }

    /* Base 0 would read a zero-padded number as octal. */
    const int base = strpbrk(text, "xX") ? 16 : 10;
    char *end = NULL;
    errno = 0;
    *out_number = number_from_integer(strtoll(text, &end, base));
    if (end != text && !*end) {
        if (errno && !strchr(text, '-')) {
            errno = 0;
            *out_number = (number){KERNLET_U64, {.u64 = strtoull(text, NULL, base)}};
        }
        return errno ? NUMBER_OUT_OF_RANGE : NUMBER_READ;
    }

    errno = 0;
    const double real = strtod(text, &end);
    if (end == text || *end)
        return NOT_A_NUMBER;
    *out_number = number_from_real(real);
    /* A subnormal sets errno too, but is a value. */
    return errno && (real == 0 || isinf(real)) ? NUMBER_OUT_OF_RANGE : NUMBER_READ;
}

kernlet_arg number_arg(const number *value)
{
    return (kernlet_arg){.kind = KERNLET_ARG_SCALAR, .type = value->type, .data = &value->as};
}

json_t *number_to_json(const char *text)
{
    number value;
    if (number_parse(text, &value) != NUMBER_READ)
        return text_to_json(text);
    if (value.type == KERNLET_BOOL)
        return json_boolean(value.as.truth);
    if (value.type == KERNLET_I32 || value.type == KERNLET_I64)
        return json_integer(value.type == KERNLET_I32 ? value.as.i32 : value.as.i64);
    if (value.type == KERNLET_F64 && isfinite(value.as.f64))
        return json_real(value.as.f64);
    return text_to_json(text);
}
