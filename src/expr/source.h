/* A text of the user's, and the first fault found in it. */
#ifndef KL_EXPR_SOURCE_H
#define KL_EXPR_SOURCE_H

#include "kernlet.h"

#include <stdbool.h>

/*
 * The status sticks, and later faults are dropped. So the code that reads a source carries on with
 * harmless values after a fault, and only its loops and its caller look at the status.
 */
typedef struct kl_source {
    const char *text;
    const char *role; /* Such as "the parameter list"; NULL for the expression. */
    kernlet_error *error;
    kernlet_status status;
} kl_source;

/* Reports a fault at a byte offset: the cause, then the user's line and a caret. */
void kl_fault(kl_source *source, int32_t offset, kernlet_status status, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

void kl_fault_memory(kl_source *source);

#define KL_SYNTAX_FAULT(source, offset, ...)                                                       \
    kl_fault((source), (offset), KERNLET_ERROR_SYNTAX, __VA_ARGS__)
#define KL_TYPE_FAULT(source, offset, ...)                                                         \
    kl_fault((source), (offset), KERNLET_ERROR_TYPE, __VA_ARGS__)
#define KL_LIMIT_FAULT(source, offset, ...)                                                        \
    kl_fault((source), (offset), KERNLET_ERROR_LIMIT, __VA_ARGS__)

enum { KL_BYTE_ORDER_MARK = 0xfeff, KL_NOT_UTF8 = -1 };

/* Decodes one character and returns its length in bytes. A stray byte is KL_NOT_UTF8. */
int32_t kl_decode(const char *text, int32_t *out_character);

/* False for what would move a terminal's cursor or reorder the line. */
bool kl_is_printable(int32_t character);

#endif
