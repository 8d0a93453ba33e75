#include "values.h"

#include "device.h"
#include "number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { TEXT_SIZE = 32 };

/* An array whose elements all have 8 bytes and a type that printf() knows. */
typedef struct column {
    array wide;
    kernlet_type original;
} column;

static int64_t element_count(const array *values)
{
    return npy_data_size(&values->header) / kernlet_type_size(values->header.type);
}

static bool fits_float(kernlet_type type) { return type >= KERNLET_F16 && type <= KERNLET_F32; }

/* The library knows how to read halves and fixed point, so it converts. */
static column widen(const array *values)
{
    const kernlet_type type = values->header.type;
    const bool is_integer = type >= KERNLET_BOOL && type <= KERNLET_U64;
    npy_header header = values->header;
    header.type = type == KERNLET_U64 ? type : is_integer ? KERNLET_I64 : KERNLET_F64;
    if (header.type == type)
        return (column){*values, type};
    const column widened = {array_allocate(&header), type};

    char names[2][KERNLET_TYPE_NAME_SIZE];
    char *parameters = format_text("%s x[]", kernlet_type_name(type, names[0]));
    const kernlet_kernel_options settings = {.size = sizeof settings,
                                             .results = kernlet_type_name(header.type, names[1])};
    const kernlet_arg arg = array_arg(values);
    kernlet_context *context = open_context("cpu");
    kernlet_kernel *kernel = NULL;
    kernlet_error error;
    check(kernlet_compile(context, parameters, NULL, &settings, &kernel, &error), &error);
    check(kernlet_load(kernel, &arg, 1, widened.wide.data, NULL, &error), &error);
    kernlet_kernel_destroy(kernel);
    kernlet_close(context);
    free(parameters);
    return widened;
}

/* A column that was wide already only borrows its array. */
static void column_release(column *values)
{
    if (values->wide.header.type != values->original)
        array_release(&values->wide);
}

/*
 * The fewest digits that seem to identify a float. Arithmetic in double is nearly always right
 * about that, and costs a fraction of printing each candidate and reading it back.
 */
static int guess_float_digits(double value)
{
    double unit = exp10(floor(log10(fabs(value))) + 1 - FLT_DIG);
    int digits = FLT_DIG;
    for (; digits < FLT_DECIMAL_DIG && (float)(rint(value / unit) * unit) != value; digits++)
        unit /= 10;
    return digits;
}

static const char *format_real(double value, bool is_float, char text[TEXT_SIZE])
{
    if (isnan(value))
        return "nan";
    /* %g drops trailing zeros, so fewer digits need no trial of their own. */
    for (int digits = is_float ? guess_float_digits(value) : DBL_DIG;; digits++) {
        snprintf(text, TEXT_SIZE, "%.*g", digits, value);
        if (digits == DBL_DECIMAL_DIG ||
            value == (is_float ? strtof(text, NULL) : strtod(text, NULL)))
            return text;
    }
}

static const char *format_element(const column *values, int64_t index, char text[TEXT_SIZE])
{
    const void *element = values->wide.data + index * (int64_t)sizeof(int64_t);
    if (values->original == KERNLET_BOOL)
        return *(const int64_t *)element ? "true" : "false";
    if (values->wide.header.type == KERNLET_F64)
        return format_real(*(const double *)element, fits_float(values->original), text);
    if (values->original == KERNLET_U64)
        snprintf(text, TEXT_SIZE, "%" PRIu64, *(const uint64_t *)element);
    else
        snprintf(text, TEXT_SIZE, "%" PRId64, *(const int64_t *)element);
    return text;
}

void values_print(const array *columns, int32_t count)
{
    column *widened = allocate((size_t)count, sizeof *widened);
    for (int32_t i = 0; i < count; i++)
        widened[i] = widen(&columns[i]);

    const int64_t length = element_count(columns);
    for (int64_t row = 0; row < length; row++) {
        for (int32_t i = 0; i < count; i++) {
            char text[TEXT_SIZE];
            fputs_unlocked(format_element(&widened[i], row, text), stdout);
            putchar_unlocked(i + 1 < count ? '\t' : '\n');
        }
    }

    for (int32_t i = 0; i < count; i++)
        column_release(&widened[i]);
    free(widened);
}

json_t *values_to_json(const array *values)
{
    column widened = widen(values);
    char text[TEXT_SIZE];
    json_t *json = NULL;
    if (values->header.rank == 0) {
        json = number_to_json(format_element(&widened, 0, text));
    } else {
        json = json_array();
        for (int64_t i = 0, length = element_count(values); i < length; i++)
            json_array_append_new(json, number_to_json(format_element(&widened, i, text)));
    }
    column_release(&widened);
    return json;
}
