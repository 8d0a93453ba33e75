#include "cache/entry.h"

#include <string.h>

#include "base/util.h"

/* Ends in the format's version. Keys cover it too, so two versions can share a folder. */
static const char magic[8] = {'k', 'e', 'r', 'n', 'l', 'e', 't', '1'};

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

/* The length goes first, so that no two lists of fields hash the same bytes. */
static void hash_field(SHA2_CTX *hash, const char *bytes, uint64_t length)
{
    SHA256Update(hash, (const uint8_t *)&length, sizeof length);
    SHA256Update(hash, (const uint8_t *)bytes, length);
}

kl_key_stem kl_key_begin(const kl_order *order)
{
    const char *options = kl_math_options(order->recipe.math);
    kl_key_stem stem;
    SHA256Init(&stem.hash);
    hash_field(&stem.hash, magic, sizeof magic);
    hash_field(&stem.hash, options, strlen(options));
    hash_field(&stem.hash, order->source->data, order->source->length);
    return stem;
}

kl_key kl_key_finish(const kl_key_stem *stem, kl_arch arch)
{
    char target[KL_ARCH_NAME_SIZE];
    kl_arch_name(arch, target);
    SHA2_CTX hash = stem->hash;
    hash_field(&hash, target, strlen(target));
    kl_key key;
    SHA256Final(key.bytes, &hash);
    return key;
}

kl_key kl_order_key(const kl_order *order, kl_arch arch)
{
    const kl_key_stem stem = kl_key_begin(order);
    return kl_key_finish(&stem, arch);
}

static void checksum(const char *bytes, size_t length, uint8_t digest[SHA256_DIGEST_LENGTH])
{
    SHA2_CTX hash;
    SHA256Init(&hash);
    SHA256Update(&hash, (const uint8_t *)bytes, length);
    SHA256Final(digest, &hash);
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

    const char *const *const strings[] = RECIPE_STRINGS(entry->recipe);
    for (size_t i = 0; i < KL_COUNT_OF(strings); i++) {
        const char *text = *strings[i] ? *strings[i] : "";
        kl_buffer_append(file, text, strlen(text) + 1);
    }
    if (file->failed)
        return;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    checksum(file->data, file->length, digest);
    kl_buffer_append(file, digest, sizeof digest);
}

bool kl_entry_decode(const kl_buffer *file, const kl_key *key, kl_entry *entry)
{
    header head;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (file->length < sizeof head + sizeof digest)
        return false;
    char *next = file->data + sizeof head;
    const char *end = file->data + file->length - sizeof digest;

    memcpy(&head, file->data, sizeof head);
    checksum(file->data, file->length - sizeof digest, digest);
    if (memcmp(digest, end, sizeof digest) != 0 || memcmp(head.magic, magic, sizeof magic) != 0 ||
        memcmp(&head.key, key, sizeof *key) != 0 || head.image_length >= (size_t)(end - next) ||
        next[head.image_length] != '\0')
        return false;

    *entry = (kl_entry){.key = head.key,
                        .code = {.image = {.data = next, .length = head.image_length},
                                 .arch = {head.arch, head.is_ptx != 0},
                                 .compiler_version = head.compiler_version},
                        .recipe = {.op = head.op, .math = head.math}};
    next += head.image_length + 1;

    const char **const strings[] = RECIPE_STRINGS(entry->recipe);
    for (size_t i = 0; i < KL_COUNT_OF(strings); i++) {
        char *terminator = memchr(next, '\0', (size_t)(end - next));
        if (!terminator)
            return false;
        *strings[i] = next;
        next = terminator + 1;
    }
    return next == end;
}

const char *kl_entry_name(const kl_key *key, char name[KL_ENTRY_NAME_SIZE])
{
    for (size_t i = 0; i < sizeof key->bytes; i++) {
        name[2 * i] = hex_digits[key->bytes[i] / 16];
        name[2 * i + 1] = hex_digits[key->bytes[i] % 16];
    }
    memcpy(name + 2 * sizeof key->bytes, suffix, sizeof suffix);
    return name;
}

static int hex_value(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

bool kl_entry_name_parse(const char *name, kl_key *out_key)
{
    const size_t digits = strspn(name, hex_digits);
    if (digits != 2 * sizeof out_key->bytes || strcmp(name + digits, suffix) != 0)
        return false;
    for (size_t i = 0; i < sizeof out_key->bytes; i++)
        out_key->bytes[i] = (uint8_t)(hex_value(name[2 * i]) * 16 + hex_value(name[2 * i + 1]));
    return true;
}
