#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void kl_describe(kernlet_error *error, kernlet_status status, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    error->line = 0;
    error->column = 0;

    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);

    if (length >= (int)sizeof error->message) {
        /* Bindings decode the message, so it must not end in half a UTF-8 character. */
        size_t last = sizeof error->message - 2;
        while (last > 0 && (error->message[last] & 0xC0) == 0x80)
            last--;
        error->message[last] = '\0';
    }
}
