/* A libFuzzer target for the reader of cache entries, and of their names. */
#include <stdlib.h>
#include <string.h>

#include "cache/entry.h"

enum { KEY_OFFSET = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The file gets a right checksum and key, as no mutation would find either. */
static void decode(const uint8_t *bytes, size_t length)
{
    const kl_key checksum = kl_hash(bytes, length);
    const kl_buffer file = {.data = malloc(length + sizeof checksum),
                            .length = length + sizeof checksum};
    require(file.data);
    memcpy(file.data, bytes, length);
    memcpy(file.data + length, &checksum, sizeof checksum);
    kl_key key = {0};
    if (length >= KEY_OFFSET + sizeof key)
        memcpy(&key, bytes + KEY_OFFSET, sizeof key);

    kl_entry entry;
    if (kl_entry_decode(&file, &key, &entry)) {
        kl_buffer again = {0};
        kl_entry_encode(&entry, &again);
        require(again.length == file.length && memcmp(again.data, file.data, file.length) == 0);
        kl_buffer_release(&again);
    }
    free(file.data);
}

static void parse_name(const uint8_t *bytes, size_t length)
{
    char shelf[KL_SHELF_NAME_SIZE];
    char name[KL_ENTRY_NAME_SIZE];
    char *file = strndup((const char *)bytes, length);
    require(file);
    kl_key key = {0};
    if (kl_entry_name_parse(kl_shelf_name(&key, shelf), file, &key))
        require(strcmp(kl_entry_name(&key, name) + KL_SHELF_NAME_SIZE, file) == 0);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    decode(bytes, length);
    parse_name(bytes, length);
    return 0;
}
