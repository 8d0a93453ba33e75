#include "cache/entry.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

/* Ends in the format's version. Keys cover it too, so two versions can share a folder. */
static const char magic[8] = {'k', 'e', 'r', 'n', 'l', 'e', 't', '1'};

enum { SHELF_BYTES = KL_SHELF_NAME_SIZE / 2, PTX_BIT = 0x8000 };

static const char hex_digits[] = "0123456789abcdef";
static const char suffix[] = ".kernlet";

/* Followed by the image and the recipe's strings, each with a NUL, and then by a checksum. */
typedef struct header {
    char magic[sizeof magic];
    kl_key key;
    int32_t compiler_version;
    int32_t arch;
    int32_t is_ptx;
    int32_t op;
    int32_t math;
    uint32_t image_length;
} header;

_Static_assert(sizeof(header) == 64, "no padding, and the image is aligned for the driver");

#define RECIPE_STRINGS(recipe)                                                                     \
    {                                                                                              \
        &(recipe).variant, &(recipe).parameters, &(recipe).expression, &(recipe).results,          \
            &(recipe).numbers, &(recipe).filter                                                    \
    }

kl_order kl_order_of(const kl_buffer *source, const kl_recipe *recipe)
{
    const char *options = kl_math_options(recipe->math);
    const kl_key parts[] = {kl_hash(magic, sizeof magic), kl_hash(options, strlen(options)),
                            kl_hash(source->data, source->length)};
    return (kl_order){source, *recipe, kl_hash(parts, sizeof parts)};
}

static void set_target(kl_key *key, kl_arch arch)
{
    const int32_t target = arch.number | (arch.is_ptx ? PTX_BIT : 0);
    key->bytes[SHELF_BYTES] = (uint8_t)(target >> 8);
    key->bytes[SHELF_BYTES + 1] = (uint8_t)target;
}

static kl_arch target_of(const kl_key *key)
{
    const int32_t target = key->bytes[SHELF_BYTES] << 8 | key->bytes[SHELF_BYTES + 1];
    return (kl_arch){target & ~PTX_BIT, (target & PTX_BIT) != 0};
}

kl_key kl_order_key(const kl_order *order, kl_arch arch)
{
    kl_key key = order->digest;
    set_target(&key, arch);
    return key;
}

void kl_recipe_write(const kl_recipe *recipe, kl_buffer *bytes)
{
    const char *const *const strings[] = RECIPE_STRINGS(*recipe);
    for (size_t i = 0; i < KL_COUNT_OF(strings); i++) {
        const char *text = *strings[i] ? *strings[i] : "";
        kl_buffer_append(bytes, text, strlen(text) + 1);
    }
}

bool kl_recipe_read(const char *bytes, size_t length, kl_recipe *recipe)
{
    const char *end = bytes + length;
    const char **const strings[] = RECIPE_STRINGS(*recipe);
    for (size_t i = 0; i < KL_COUNT_OF(strings); i++) {
        const char *terminator = memchr(bytes, '\0', (size_t)(end - bytes));
        if (!terminator)
            return false;
        *strings[i] = bytes;
        bytes = terminator + 1;
    }
    return bytes == end;
}

void kl_entry_encode(const kl_entry *entry, kl_buffer *file)
{
    header head = {.key = entry->key,
                   .compiler_version = entry->code.compiler_version,
                   .arch = entry->code.arch.number,
                   .is_ptx = entry->code.arch.is_ptx,
                   .op = entry->recipe.op,
                   .math = entry->recipe.math,
                   .image_length = (uint32_t)entry->code.image.length};
    memcpy(head.magic, magic, sizeof magic);
    kl_buffer_append(file, &head, sizeof head);
    kl_buffer_append(file, entry->code.image.data, entry->code.image.length + 1);
    kl_recipe_write(&entry->recipe, file);
    if (file->failed)
        return;
    const kl_key checksum = kl_hash(file->data, file->length);
    kl_buffer_append(file, &checksum, sizeof checksum);
}

static bool is_header_for(const header *head, const kl_key *key)
{
    const kl_arch target = target_of(key);
    return memcmp(head->magic, magic, sizeof magic) == 0 &&
           memcmp(&head->key, key, sizeof *key) == 0 && head->arch == target.number &&
           head->is_ptx == target.is_ptx && (uint32_t)head->math <= KERNLET_MATH_FAST;
}

bool kl_entry_decode(const kl_buffer *file, const kl_key *key, kl_entry *entry)
{
    header head;
    if (file->length < sizeof head + sizeof(kl_key))
        return false;
    char *next = file->data + sizeof head;
    const char *end = file->data + file->length - sizeof(kl_key);

    memcpy(&head, file->data, sizeof head);
    const kl_key checksum = kl_hash(file->data, file->length - sizeof checksum);
    if (memcmp(&checksum, end, sizeof checksum) != 0 || !is_header_for(&head, key) ||
        head.image_length >= (size_t)(end - next) || next[head.image_length] != '\0')
        return false;

    *entry = (kl_entry){.key = head.key,
                        .code = {.image = {.data = next, .length = head.image_length},
                                 .arch = {head.arch, head.is_ptx != 0},
                                 .compiler_version = head.compiler_version},
                        .recipe = {.op = head.op, .math = head.math}};
    next += head.image_length + 1;
    return kl_recipe_read(next, (size_t)(end - next), &entry->recipe);
}

const char *kl_shelf_name(const kl_key *key, char name[KL_SHELF_NAME_SIZE])
{
    for (size_t i = 0; i < SHELF_BYTES; i++) {
        name[2 * i] = hex_digits[key->bytes[i] / 16];
        name[2 * i + 1] = hex_digits[key->bytes[i] % 16];
    }
    name[KL_SHELF_NAME_SIZE - 1] = '\0';
    return name;
}

bool kl_is_shelf_name(const char *name)
{
    const size_t digits = strspn(name, hex_digits);
    return digits == KL_SHELF_NAME_SIZE - 1 && name[digits] == '\0';
}

const char *kl_entry_name(const kl_key *key, char name[KL_ENTRY_NAME_SIZE])
{
    char shelf[KL_SHELF_NAME_SIZE];
    char target[KL_ARCH_NAME_SIZE];
    snprintf(name, KL_ENTRY_NAME_SIZE, "%s/%s%s", kl_shelf_name(key, shelf),
             kl_arch_name(target_of(key), target), suffix);
    return name;
}

static int hex_value(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

bool kl_entry_name_parse(const char *shelf, const char *file, kl_key *out_key)
{
    const char *ending = strchrnul(file, '.');
    char target[KL_ARCH_NAME_SIZE];
    snprintf(target, sizeof target, "%.*s", (int)(ending - file), file);
    kl_arch arch;
    if (strcmp(ending, suffix) != 0 || kl_arch_parse(target, &arch, NULL) != KERNLET_OK)
        return false;
    for (size_t i = 0; i < SHELF_BYTES; i++)
        out_key->bytes[i] = (uint8_t)(hex_value(shelf[2 * i]) * 16 + hex_value(shelf[2 * i + 1]));
    set_target(out_key, arch);
    return true;
}
