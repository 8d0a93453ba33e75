#include "array.h"

#include "report.h"

#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are mapped as little-endian");

enum { MAX_DICTIONARY_SIZE = 1 << 20 };

array array_map(const npy_header *header, size_t offset, int file, int flags, const char *path)
{
    array mapped = {.header = *header, .mapping_size = offset + (size_t)npy_data_size(header)};

    /* A private mapping of a file is only read, and so reserves no memory. */
    const bool is_written = file < 0 || flags == MAP_SHARED;
    mapped.mapping = mmap(NULL, mapped.mapping_size, PROT_READ | (is_written ? PROT_WRITE : 0),
                          flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    if (mapped.mapping == MAP_FAILED)
        fail("cannot map the %zu bytes of %s: %s", mapped.mapping_size, path, strerror(errno));
    if (file < 0)
        madvise(mapped.mapping, mapped.mapping_size, MADV_HUGEPAGE);
    mapped.data = mapped.mapping + offset;

    int64_t stride = kernlet_type_size(header->type);
    for (int32_t i = 0; i < header->rank; i++) {
        const int32_t axis = header->is_fortran ? i : header->rank - 1 - i;
        mapped.strides[axis] = stride;
        stride *= header->shape[axis];
    }
    return mapped;
}

array array_allocate(const npy_header *header)
{
    enum { ALIGNMENT = 64 }; /* As an offset, it also keeps the mapping from being empty. */
    if (npy_data_size(header) < 0)
        fail("the results would be larger than 2^63 bytes");
    return array_map(header, ALIGNMENT, -1, MAP_PRIVATE, "the results");
}

void array_release(array *mapped) { munmap(mapped->mapping, mapped->mapping_size); }

kernlet_arg array_arg(const array *mapped)
{
    return (kernlet_arg){.kind = KERNLET_ARG_ARRAY,
                         .type = mapped->header.type,
                         .data = mapped->data,
                         .rank = mapped->header.rank,
                         .shape = mapped->header.shape,
                         .strides = mapped->strides};
}

/* Returns less than `size` only at the end of the file. */
static size_t read_bytes(FILE *file, void *bytes, size_t size, const char *path)
{
    const size_t length = fread(bytes, 1, size, file);
    if (ferror(file))
        fail_on_file("read", path);
    return length;
}

static void refuse_if(const char *fault, const char *path)
{
    if (fault)
        fail("%s %s", path, fault);
}

/* Returns where the elements begin. */
static size_t read_header(FILE *file, const char *path, npy_header *out_header)
{
    char magic[NPY_MAGIC_SIZE];
    size_t width = 0;
    refuse_if(npy_parse_magic(magic, read_bytes(file, magic, sizeof magic, path), &width), path);

    uint32_t length = 0;
    const bool has_length = read_bytes(file, &length, width, path) == width;
    if (length > MAX_DICTIONARY_SIZE)
        fail("%s has a damaged .npy header, which claims %" PRIu32 " bytes", path, length);
    char *dictionary = allocate(length + 1, 1);
    const bool is_whole = has_length && read_bytes(file, dictionary, length, path) == length;
    const char *fault =
        is_whole ? npy_parse_dictionary(dictionary, out_header) : "is truncated within its header";
    free(dictionary);
    refuse_if(fault, path);
    return sizeof magic + width + length;
}

static void require_size(int64_t found, int64_t promised, const char *path)
{
    if (found < promised)
        fail("%s is truncated: its header promises %" PRId64 " bytes of data, and it has %" PRId64,
             path, promised, found);
    if (found > promised)
        fail("%s is longer than the %" PRId64 " bytes of data that its header promises; "
             "were several arrays saved into it?",
             path, promised);
}

#define SWAP_ALL(bits)                                                                             \
    for (int64_t i = 0; i < size; i += (bits) / 8) {                                               \
        uint##bits##_t element;                                                                    \
        memcpy(&element, data + i, sizeof element);                                                \
        element = bswap_##bits(element);                                                           \
        memcpy(data + i, &element, sizeof element);                                                \
    }

static void swap_bytes(char *data, int64_t size, int32_t element_size)
{
    if (element_size == 2)
        SWAP_ALL(16)
    if (element_size == 4)
        SWAP_ALL(32)
    if (element_size == 8)
        SWAP_ALL(64)
}

array array_read(const char *path)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "rbe");
    path = is_stdin ? "standard input" : path;
    struct stat facts;
    if (!file || fstat(fileno(file), &facts) != 0)
        fail_on_file("read", path);

    npy_header header;
    const size_t offset = read_header(file, path, &header);
    const int64_t size = npy_data_size(&header);
    const int32_t element_size = kernlet_type_size(header.type);
    const bool needs_swap = header.is_big_endian && element_size > 1;
    if (S_ISREG(facts.st_mode))
        require_size(facts.st_size - ftello(file), size, path);

    array input;
    if (S_ISREG(facts.st_mode) && !needs_swap) {
        input = array_map(&header, (size_t)ftello(file), fileno(file), MAP_PRIVATE, path);
    } else {
        input = array_map(&header, offset, -1, MAP_PRIVATE, path);
        const size_t found = read_bytes(file, input.data, (size_t)size, path);
        require_size((int64_t)found + (getc(file) != EOF), size, path);
        if (needs_swap)
            swap_bytes(input.data, size, element_size);
    }
    if (!is_stdin)
        fclose(file);
    return input;
}
