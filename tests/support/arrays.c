#include "support/arrays.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_SIZE = 256, BYTES_PER_FILL = 1 << 23 };

static void require(kernlet_status status, const kernlet_error *error)
{
    if (!test_succeeded(status, error, "a test array"))
        fail();
}

void test_write(const test_array *array, int64_t position, const void *values, int64_t bytes)
{
    kernlet_error error;
    if (bytes > 0)
        require(kernlet_upload(array->context, array->data + position, values, bytes, NULL, &error),
                &error);
}

void test_read(const test_array *array, int64_t position, void *values, int64_t bytes)
{
    kernlet_error error;
    if (bytes > 0)
        require(
            kernlet_download(array->context, values, array->data + position, bytes, NULL, &error),
            &error);
}

static test_array allocate(const test_backend *backend, int64_t before, int64_t bytes,
                           int64_t after)
{
    kernlet_error error;
    void *memory = NULL;
    require(kernlet_allocate(backend->context, kl_max(before + bytes + after, 1), &memory, &error),
            &error);
    return (test_array){backend->context, (char *)memory + before, bytes, before, after};
}

void test_fill(const test_array *array, int64_t position, int64_t bytes, int value)
{
    int64_t piece_size = kl_min(bytes, BYTES_PER_FILL);
    char *piece = test_allocate(piece_size);
    memset(piece, value, (size_t)piece_size);
    for (int64_t done = 0; done < bytes; done += piece_size)
        test_write(array, position + done, piece, kl_min(piece_size, bytes - done));
    free(piece);
}

test_array test_input(const test_backend *backend, const void *values, int64_t bytes,
                      int64_t offset)
{
    test_array array = allocate(backend, offset, bytes, 0);
    test_fill(&array, -offset, offset, TEST_GUARD_BYTE);
    test_write(&array, 0, values, bytes);
    return array;
}

test_array test_output(const test_backend *backend, int64_t bytes, int64_t offset)
{
    test_array array = allocate(backend, GUARD_SIZE + offset, bytes, GUARD_SIZE);
    test_fill(&array, -array.before, array.before + bytes + array.after, TEST_GUARD_BYTE);
    return array;
}

test_array test_zeros(const test_backend *backend, int64_t bytes, int64_t offset)
{
    test_array array = allocate(backend, offset, bytes, 0);
    test_fill(&array, -offset, offset, TEST_GUARD_BYTE);
    test_fill(&array, 0, bytes, 0);
    return array;
}

static bool is_guard(const test_array *array, int64_t position, int64_t bytes, const char *what)
{
    unsigned char *found = test_allocate(bytes);
    test_read(array, position, found, bytes);

    int64_t i = 0;
    while (i < bytes && found[i] == TEST_GUARD_BYTE)
        i++;
    free(found);
    return TEST_CHECK(i == bytes, "%s: byte %ld of an array of %ld bytes was overwritten", what,
                      position + i, array->bytes);
}

bool test_fetch(const test_array *array, void *values, const char *what)
{
    test_read(array, 0, values, array->bytes);
    return is_guard(array, -array->before, array->before, what) &&
           is_guard(array, array->bytes, array->after, what);
}

bool test_holds(const test_array *array, const void *expected, const char *what)
{
    const unsigned char *wanted = expected;
    unsigned char *found = test_allocate(array->bytes);
    bool holds = test_fetch(array, found, what);

    if (array->bytes > 0 && memcmp(found, wanted, (size_t)array->bytes) != 0) {
        int64_t first = array->bytes, last = 0, wrong = 0;
        for (int64_t i = 0; i < array->bytes; i++) {
            if (found[i] != wanted[i]) {
                first = kl_min(first, i);
                last = i;
                wrong++;
            }
        }
        holds = test_report("%s: %ld of %ld bytes are wrong, from byte %ld (0x%02x, expected "
                            "0x%02x) to byte %ld",
                            what, wrong, array->bytes, first, found[first], wanted[first], last);
    }
    free(found);
    return holds;
}

bool test_is_untouched(const test_array *array, const char *what)
{
    return is_guard(array, -array->before, array->before + array->bytes + array->after, what);
}

void test_release(test_array *array)
{
    if (array->data)
        kernlet_free(array->context, array->data - array->before);
    array->data = NULL;
}
