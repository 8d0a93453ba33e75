/* A growing run of bytes, always followed by a NUL. Start from {0}. */
#ifndef KL_BASE_BUFFER_H
#define KL_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct kl_buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed; /* Out of memory. It sticks, so one check after many appends is enough. */
} kl_buffer;

/* Adds `length` bytes for the caller to fill. NULL once the buffer has failed. */
char *kl_buffer_extend(kl_buffer *buffer, size_t length);
void kl_buffer_append(kl_buffer *buffer, const void *bytes, size_t length);
void kl_buffer_print(kl_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void kl_buffer_release(kl_buffer *buffer);

#endif
