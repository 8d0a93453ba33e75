/* Feeds the .npy reader arbitrary files. Whatever it accepts must be readable, and saveable again.
 */
#include "cli/array.h"
#include "cli/report.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* These stand in for report.c, where a refusal ends the process. */

static jmp_buf refused;

void fail(const char *format, ...)
{
    (void)format;
    longjmp(refused, 1);
}

void fail_on_file(const char *verb, const char *path)
{
    fprintf(stderr, "cannot %s %s\n", verb, path);
    abort();
}

void *allocate(size_t count, size_t size) { return calloc(count, size); }

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void offer_as_standard_input(const uint8_t *bytes, size_t size)
{
    const int file = memfd_create("input", 0);
    require(file >= 0 && write(file, bytes, size) == (ssize_t)size);
    require(lseek(file, 0, SEEK_SET) == 0 && fflush(stdin) == 0);
    require(dup2(file, STDIN_FILENO) == STDIN_FILENO && close(file) == 0);
    rewind(stdin);
}

static void check_elements(const array *input, const uint8_t *bytes, size_t size)
{
    const npy_header *header = &input->header;
    const int64_t data_size = npy_data_size(header);
    require(data_size >= 0 && (size_t)data_size < size);
    if (data_size == 0)
        return;

    int64_t end = kernlet_type_size(header->type);
    for (int32_t axis = 0; axis < header->rank; axis++)
        end += (header->shape[axis] - 1) * input->strides[axis];
    require(end == data_size);
    require(header->is_big_endian || memcmp(input->data, bytes + size - end, (size_t)end) == 0);
}

static void check_round_trip(const npy_header *header)
{
    char text[NPY_HEADER_CAPACITY + 1];
    text[npy_format(header, text)] = '\0';
    npy_header again;
    require(npy_parse_dictionary(text + NPY_MAGIC_SIZE + 2, &again) == NULL);
    require(again.type == header->type && again.rank == header->rank &&
            memcmp(again.shape, header->shape, sizeof again.shape) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    offer_as_standard_input(bytes, size);
    if (setjmp(refused) == 0) {
        array input = array_read("-");
        check_elements(&input, bytes, size);
        check_round_trip(&input.header);
        array_release(&input);
    }
    return 0;
}
