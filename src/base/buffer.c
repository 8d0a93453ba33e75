#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *kl_buffer_extend(kl_buffer *buffer, size_t length)
{
    if (length > SIZE_MAX / 4 - buffer->length)
        buffer->failed = true;
    if (buffer->failed)
        return NULL;

    const size_t needed = buffer->length + length + 1;
    if (!buffer->data || needed > buffer->capacity) {
        const size_t capacity = needed + needed / 2 + 64;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    char *added = buffer->data + buffer->length;
    buffer->length += length;
    added[length] = '\0';
    return added;
}

void kl_buffer_append(kl_buffer *buffer, const void *bytes, size_t length)
{
    char *added = kl_buffer_extend(buffer, length);
    if (added && length > 0)
        memcpy(added, bytes, length);
}

void kl_buffer_print(kl_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *added = kl_buffer_extend(buffer, length);
    if (!added)
        return;
    va_start(arguments, format);
    vsnprintf(added, length + 1, format, arguments);
    va_end(arguments);
}

void kl_buffer_release(kl_buffer *buffer)
{
    free(buffer->data);
    *buffer = (kl_buffer){0};
}
