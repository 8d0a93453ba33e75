/* What the command says, and how it gives up. */
#ifndef KERNLET_CLI_REPORT_H
#define KERNLET_CLI_REPORT_H

#include "kernlet.h"

#include <jansson.h>
#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

enum { EXIT_YES = 0, EXIT_NO = 1, EXIT_ERROR = 2 };

/* From now on a failure is also printed as JSON on standard output. */
void report_failures_as_json(void);

/* These end the process with EXIT_ERROR, through quick_exit(). */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE;
_Noreturn void fail_on_file(const char *verb, const char *path);         /* Adds what errno says. */
_Noreturn void fail_with(const char *place, const kernlet_error *error); /* `place` may be NULL. */
void check(kernlet_status status, const kernlet_error *error);

/* Running out of memory is a failure, so these never return NULL. Release with free(). */
void *allocate(size_t count, size_t size);
void *grow(void *items, size_t count, size_t size);
char *format_text(const char *format, ...) PRINTF_LIKE;

/* Adds `item` to a list such as "a, b", which starts as NULL. */
void append_item(char **list, const char *separator, const char *item);

/* The ending of a plural noun. */
const char *plural(int64_t count);

/* A JSON string, even for a path that is not UTF-8. NULL gives null. */
json_t *text_to_json(const char *text);

/* Prints `value` on standard output and releases it. */
void print_json(json_t *value);

#endif
