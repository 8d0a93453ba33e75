#include "npy.h"

#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define DAMAGED "has a damaged .npy header"
#define TOO_LARGE "claims a shape of 2^63 bytes or more"

static const char *const type_codes[] = {
    [KERNLET_BOOL] = "b1", [KERNLET_I8] = "i1",  [KERNLET_I16] = "i2",  [KERNLET_I32] = "i4",
    [KERNLET_I64] = "i8",  [KERNLET_U8] = "u1",  [KERNLET_U16] = "u2",  [KERNLET_U32] = "u4",
    [KERNLET_U64] = "u8",  [KERNLET_F16] = "f2", [KERNLET_BF16] = "V2", [KERNLET_F32] = "f4",
    [KERNLET_F64] = "f8"};

static const struct {
    const char *kinds;
    const char *fault;
} refused_types[] = {
    {"c", "holds complex numbers; save the real and imaginary parts as two files"},
    {"O", "holds Python objects; convert it with astype() to a numeric type"},
    {"SUa", "holds strings; convert it with astype() to a numeric type"},
    {"Mm", "holds dates or durations; save it as view('int64')"},
    {"f", "holds long doubles; convert it with astype('float64')"},
};

const char *npy_parse_magic(const char *bytes, size_t length, size_t *out_width)
{
    if (length == 0)
        return "is empty";
    if (length >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return "is a zip archive, such as an .npz; unzip it and name the .npy files inside";
    if (memcmp(bytes, MAGIC, length < strlen(MAGIC) ? length : strlen(MAGIC)) != 0)
        return "is not an .npy file; write one with numpy.save()";
    if (length < NPY_MAGIC_SIZE)
        return "is truncated within its header";
    if (bytes[6] < 1 || bytes[6] > 3 || bytes[7] != 0)
        return "has an .npy version other than 1.0, 2.0 and 3.0";
    *out_width = bytes[6] == 1 ? 2 : 4;
    return NULL;
}

/* The dictionary is a Python literal. Each take_ function moves `*at` past what it matches. */

static void skip_space(const char **at) { *at += strspn(*at, " \t\r\n"); }

static bool take(const char **at, const char *token)
{
    skip_space(at);
    if (strncmp(*at, token, strlen(token)) != 0)
        return false;
    *at += strlen(token);
    return true;
}

enum { STRING_CAPACITY = 32 };

static bool take_string(const char **at, char string[STRING_CAPACITY])
{
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || end - *at >= STRING_CAPACITY)
        return false;
    snprintf(string, STRING_CAPACITY, "%.*s", (int)(end - *at), *at);
    *at = end + 1;
    return true;
}

static const char *take_type(const char **at, npy_header *header)
{
    char string[STRING_CAPACITY];
    if (take(at, "["))
        return "holds a structured array; save each field as a file of its own";
    if (!take_string(at, string) || !string[0])
        return DAMAGED;
    header->is_big_endian = string[0] == '>';
    const char *code = string + (strchr("<>|=", string[0]) != NULL);

    for (header->type = KERNLET_BOOL; header->type <= KERNLET_F64; header->type++)
        if (strcmp(code, type_codes[header->type]) == 0)
            return NULL;
    for (size_t i = 0; i < COUNT_OF(refused_types); i++)
        if (code[0] && strchr(refused_types[i].kinds, code[0]))
            return refused_types[i].fault;
    return "holds a type other than bool, the integers, float16, float32 and float64";
}

static const char *take_order(const char **at, npy_header *header)
{
    header->is_fortran = take(at, "True");
    return header->is_fortran || take(at, "False") ? NULL : DAMAGED;
}

static const char *take_shape(const char **at, npy_header *header)
{
    if (!take(at, "("))
        return DAMAGED;
    for (bool more = true; !take(at, ")"); more = take(at, ",")) {
        if (!more || !isdigit((unsigned char)**at))
            return DAMAGED;
        if (header->rank == KERNLET_MAX_RANK)
            return "has more than 32 dimensions";
        char *end = NULL;
        errno = 0;
        header->shape[header->rank++] = strtoll(*at, &end, 10);
        if (errno)
            return TOO_LARGE;
        *at = end + (*end == 'L'); /* Python 2 wrote this suffix. */
    }
    return NULL;
}

const char *npy_parse_dictionary(const char *text, npy_header *out_header)
{
    static const struct {
        const char *key;
        const char *(*take_value)(const char **at, npy_header *header);
    } fields[] = {{"descr", take_type}, {"fortran_order", take_order}, {"shape", take_shape}};
    unsigned wanted = (1U << COUNT_OF(fields)) - 1;

    *out_header = (npy_header){0};
    if (!take(&text, "{"))
        return DAMAGED;
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        char key[STRING_CAPACITY];
        if (!more || !take_string(&text, key) || !take(&text, ":"))
            return DAMAGED;
        size_t i = 0;
        while (i < COUNT_OF(fields) && strcmp(key, fields[i].key) != 0)
            i++;
        if (i == COUNT_OF(fields) || !(wanted & 1U << i))
            return DAMAGED;
        wanted &= ~(1U << i);
        const char *fault = fields[i].take_value(&text, out_header);
        if (fault)
            return fault;
    }
    skip_space(&text);
    if (wanted || *text)
        return DAMAGED;
    return npy_data_size(out_header) < 0 ? TOO_LARGE : NULL;
}

int64_t npy_data_size(const npy_header *header)
{
    int64_t size = kernlet_type_size(header->type);
    bool is_empty = false;
    /* As in NumPy, the other dimensions of an empty array must not overflow either. */
    for (int32_t i = 0; i < header->rank; i++) {
        if (header->shape[i] == 0)
            is_empty = true;
        else if (__builtin_mul_overflow(size, header->shape[i], &size))
            return -1;
    }
    return is_empty ? 0 : size;
}

size_t npy_format(const npy_header *header, char bytes[NPY_HEADER_CAPACITY])
{
    enum { PREFIX_SIZE = NPY_MAGIC_SIZE + 2, ALIGNMENT = 64 };
    const kernlet_type type = kernlet_type_storage(header->type);

    char *end = mempcpy(bytes, MAGIC "\1\0\0\0", PREFIX_SIZE);
    end += sprintf(end, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   kernlet_type_size(type) == 1 ? '|' : '<', type_codes[type]);
    for (int32_t i = 0; i < header->rank; i++)
        end += sprintf(end, "%s%" PRId64, i ? ", " : "", header->shape[i]);
    end += sprintf(end, "%s), }", header->rank == 1 ? "," : "");
    while ((end + 1 - bytes) % ALIGNMENT != 0)
        *end++ = ' ';
    *end++ = '\n';

    const size_t length = (size_t)(end - bytes);
    bytes[NPY_MAGIC_SIZE] = (char)((length - PREFIX_SIZE) % 256);
    bytes[NPY_MAGIC_SIZE + 1] = (char)((length - PREFIX_SIZE) / 256);
    return length;
}
