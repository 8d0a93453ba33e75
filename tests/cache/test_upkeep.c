/* Damage, listing, pruning and the size cap. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "cache/entry.h"
#include "cache/fixture.h"

static const kernlet_context_options defaults = {0};

static void set_age(const char *path, time_t seconds)
{
    const struct timespec then = {time(NULL) - seconds, 0};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static bool holds(const char *source) { return access(entry_path("cache", source), F_OK) == 0; }

static void assert_replaced(kl_supply *supply, const kl_buffer *sound)
{
    const int64_t compiles = stats_of(supply).compiles;
    assert_true(delivers(supply, "code"));
    assert_int_equal(stats_of(supply).compiles, compiles + 1);
    kl_buffer now = get_file(entry_path("cache", "code"));
    assert_int_equal(now.length, sound->length);
    assert_memory_equal(now.data, sound->data, sound->length);
    kl_buffer_release(&now);
}

static void test_a_damaged_entry_is_replaced_unseen(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    assert_true(delivers(supply, "code") && delivers(supply, "other"));
    char path[256];
    snprintf(path, sizeof path, "%s", entry_path("cache", "code"));
    kl_buffer sound = get_file(path);

    const size_t lengths[] = {0, sound.length / 2, sound.length - 1, sound.length + 1};
    for (size_t i = 0; i < KL_COUNT_OF(lengths); i++) {
        put_file(path, sound.data, lengths[i]);
        assert_replaced(supply, &sound);
    }
    for (size_t i = 0; i < sound.length; i += 7) {
        sound.data[i] ^= 1;
        put_file(path, sound.data, sound.length);
        sound.data[i] ^= 1;
        assert_replaced(supply, &sound);
    }
    /* A sparse terabyte, which only a refusal by its size gets past. */
    assert_int_equal(truncate(path, INT64_C(1) << 40), 0);
    assert_replaced(supply, &sound);
    assert_int_equal(rename(entry_path("cache", "other"), path), 0);
    assert_replaced(supply, &sound);
    assert_true(unlink(path) == 0 && mkfifo(path, 0644) == 0);
    assert_replaced(supply, &sound);

    kl_buffer_release(&sound);
    kl_supply_close(supply);
}

/* A right checksum proves nothing about the lengths inside, such as those of another format. */
static void test_decoding_stays_within_the_file(void **state)
{
    (void)state;
    const kl_buffer source = as_buffer("code");
    const kl_entry sound = {.code.image = source, .recipe = order_of(&source).recipe};
    kl_buffer whole = {0};
    kl_entry_encode(&sound, &whole);
    const size_t body_length = whole.length - sizeof(kl_key);

    for (size_t length = 0; length <= body_length; length++)
        for (size_t changed = 0; changed <= length; changed++) {
            kl_buffer file = {0};
            kl_buffer_append(&file, whole.data, length);
            file.data[changed] ^= (char)0xff;
            const kl_key checksum = kl_hash(file.data, length);
            kl_buffer_append(&file, &checksum, sizeof checksum);

            kl_entry entry;
            const bool decoded = kl_entry_decode(&file, &sound.key, &entry);
            if (length < body_length || changed < 8)
                assert_false(decoded);
            else if (changed == length)
                assert_true(decoded);
            kl_buffer_release(&file);
        }
    kl_buffer_release(&whole);
}

static void print_entry(const kernlet_cache_entry *entry, void *text)
{
    if (entry->is_damaged)
        kl_buffer_print(text, "%s damaged %d\n", entry->file, (int)entry->bytes);
    else
        kl_buffer_print(text, "%s %s %s %s %d %d [%s] [%s] [%s] [%s]\n", entry->file, entry->arch,
                        entry->compiler, entry->variant, entry->op, entry->math, entry->parameters,
                        entry->expression, entry->results, entry->numbers);
}

static void test_list_gives_recipes_and_damage(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    kl_buffer text = {0};
    assert_int_equal(kl_supply_list(supply, NULL, print_entry, &text, NULL), KERNLET_OK);
    assert_int_equal(kl_supply_list(supply, "absent", print_entry, &text, NULL),
                     KERNLET_ERROR_FILE);
    assert_int_equal(text.length, 0);

    stock(supply, "code", "compute_80", NULL);
    put_file(entry_path("cache", "broken"), "abc", 3);
    put_file("cache/notes.txt", "abc", 3);
    assert_int_equal(kl_supply_list(supply, NULL, print_entry, &text, NULL), KERNLET_OK);
    assert_contains(text.data, " compute_80 12.99 flat 1 1 [float x[], float t] [x > t] [] []\n");
    assert_contains(text.data, ".kernlet damaged 3\n");
    const char *second = strchr(text.data, '\n') + 1;
    assert_true(strcmp(text.data, second) < 0);
    assert_string_equal(strchr(second, '\n'), "\n");
    kl_buffer_release(&text);
    kl_supply_close(supply);
}

static void test_prune_takes_only_its_own_files(void **state)
{
    (void)state;
    static const char *const foreign[] = {"cache/notes.txt", "cache/abc.kernlet", "cache/.hidden",
                                          "cache/below/file"};
    kl_supply *supply = open_supply(defaults);
    assert_true(delivers(supply, "old") && delivers(supply, "new"));
    const int64_t both = count_bytes("cache/*/*");
    set_age(entry_path("cache", "old"), 100);
    for (size_t i = 0; i < KL_COUNT_OF(foreign); i++)
        put_file(foreign[i], "abc", 3);
    put_file(entry_path("cache", "broken"), "", 0);
    put_file("cache/.kernlet-new-running", "abc", 3);
    put_file("cache/.kernlet-new-abandoned", "abc", 3);
    set_age("cache/.kernlet-new-abandoned", 3600);

    int64_t removed = 0;
    assert_int_equal(kl_supply_prune(supply, NULL, -1, &removed, NULL), KERNLET_OK);
    assert_true(removed == 1 && !holds("broken"));
    assert_int_equal(count_files("cache/.kernlet-new-*"), 1);
    assert_int_equal(count_files("cache/.kernlet-new-running"), 1);

    assert_int_equal(kl_supply_prune(supply, "cache", both - 1, &removed, NULL), KERNLET_OK);
    assert_true(removed == 1 && holds("new") && !holds("old"));
    assert_int_equal(kl_supply_prune(supply, NULL, 0, &removed, NULL), KERNLET_OK);
    assert_true(removed == 1 && !holds("new"));
    assert_int_equal(count_files("cache/.kernlet*"), 0);
    for (size_t i = 0; i < KL_COUNT_OF(foreign); i++)
        assert_int_equal(count_files(foreign[i]), 1);
    kl_supply_close(supply);
}

static void test_eviction_spares_what_was_used(void **state)
{
    (void)state;
    static const char *const sources[] = {"a", "b", "c", "d"};
    kl_supply *supply = open_supply(defaults);
    for (size_t i = 0; i < KL_COUNT_OF(sources); i++) {
        assert_true(delivers(supply, sources[i]));
        set_age(entry_path("cache", sources[i]), 100 - (time_t)i);
    }
    kl_supply_close(supply);

    supply = open_supply((kernlet_context_options){.disk_cache_bytes = count_bytes("cache/*/*")});
    assert_true(delivers(supply, "a") && delivers(supply, "e"));
    assert_true(holds("a") && holds("e") && holds("d") && !holds("b"));
    kl_supply_close(supply);
}

static void test_size_stays_bounded(void **state)
{
    (void)state;
    enum { CAP = 16 << 10 };
    for (int i = 0; i < 2000; i++) {
        /* A new supply each time, as in many short processes. */
        kl_supply *supply = open_supply((kernlet_context_options){.disk_cache_bytes = CAP});
        char source[16];
        snprintf(source, sizeof source, "code%d", i);
        assert_true(delivers(supply, source));
        assert_in_range(count_bytes("cache/*/*"), 1, CAP);
        kl_supply_close(supply);
    }
    assert_true(count_bytes("cache/*/*") > CAP / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_damaged_entry_is_replaced_unseen),
        IN_SCRATCH(test_decoding_stays_within_the_file),
        IN_SCRATCH(test_list_gives_recipes_and_damage),
        IN_SCRATCH(test_prune_takes_only_its_own_files),
        IN_SCRATCH(test_eviction_spares_what_was_used),
        IN_SCRATCH(test_size_stays_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
