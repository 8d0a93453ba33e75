#include "report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static bool failures_as_json;

void report_failures_as_json(void) { failures_as_json = true; }

static void *require_memory(void *memory)
{
    if (!memory) {
        fputs("kernlet: out of memory\n", stderr);
        quick_exit(EXIT_ERROR);
    }
    return memory;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list values)
{
    char *text = NULL;
    return require_memory(vasprintf(&text, format, values) < 0 ? NULL : text);
}

static _Noreturn void give_up(const char *message, int line, int column)
{
    fprintf(stderr, "kernlet: %s\n", message);
    if (failures_as_json) {
        json_t *fault = json_pack("{so}", "error", text_to_json(message));
        if (column > 0)
            json_object_update_new(fault, json_pack("{si si}", "line", line, "column", column));
        print_json(fault);
    }
    fflush(stdout);
    quick_exit(EXIT_ERROR);
}

void fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *message = format_list(format, values);
    va_end(values);
    give_up(message, 0, 0);
}

void fail_on_file(const char *verb, const char *path)
{
    fail("cannot %s %s: %s", verb, path, strerror(errno));
}

void fail_with(const char *place, const kernlet_error *error)
{
    if (place && error->column > 0)
        place = format_text("%s: line %d, column %d", place, error->line, error->column);
    give_up(place ? format_text("%s: %s", place, error->message) : error->message, error->line,
            error->column);
}

void check(kernlet_status status, const kernlet_error *error)
{
    if (status != KERNLET_OK)
        fail_with(NULL, error);
}

void *allocate(size_t count, size_t size)
{
    return require_memory(calloc(count ? count : 1, size));
}

void *grow(void *items, size_t count, size_t size)
{
    return require_memory(reallocarray(items, count, size));
}

char *format_text(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_list(format, values);
    va_end(values);
    return text;
}

void append_item(char **list, const char *separator, const char *item)
{
    char *longer = *list ? format_text("%s%s%s", *list, separator, item) : format_text("%s", item);
    free(*list);
    *list = longer;
}

const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

json_t *text_to_json(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;

    char *ascii = format_text("%s", text);
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}
