/* `kernlet cache`: looking into a cache folder, and emptying it. */
#include "commands.h"
#include "device.h"
#include "jobs.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* NULL stands for the writable cache. */
static const char *folder_of(const options *given)
{
    return given->word_count ? given->words[0] : NULL;
}

static void visit_entries(const options *given, kernlet_cache_visitor visit, void *user)
{
    kernlet_context *context = open_context("cpu");
    kernlet_error error;
    check(kernlet_cache_list(context, folder_of(given), visit, user, &error), &error);
    kernlet_close(context);
}

static bool is_evaluator(const kernlet_cache_entry *entry) { return entry->op == 0; }

/* A newer kernlet may have filled the folder. */
static const char *op_of(const kernlet_cache_entry *entry)
{
    if (is_evaluator(entry))
        return "evaluator";
    return kernlet_op_name(entry->op) ? kernlet_op_name(entry->op) : "unknown";
}

static void list_as_json(const kernlet_cache_entry *entry, void *entries)
{
    json_t *object = json_pack("{so sI sb}", "file", text_to_json(entry->file), "bytes",
                               (json_int_t)entry->bytes, "damaged", entry->is_damaged);
    if (!entry->is_damaged) {
        json_object_update_new(
            object, json_pack("{sI so so ss so}", "last_used", (json_int_t)entry->last_used, "arch",
                              text_to_json(entry->arch), "nvrtc", text_to_json(entry->compiler),
                              "op", op_of(entry), "variant", text_to_json(entry->variant)));
        if (!is_evaluator(entry))
            json_object_update_new(object, manifest_describe(entry));
    }
    json_array_append_new(entries, object);
}

typedef struct totals {
    int64_t count;
    int64_t bytes;
} totals;

static void list_as_text(const kernlet_cache_entry *entry, void *user)
{
    totals *sum = user;
    if (sum->count++ == 0)
        puts("last used         bytes  arch         op         variant  kernel");
    sum->bytes += entry->bytes;
    if (entry->is_damaged) {
        printf("damaged    %12" PRId64 "  %s\n", entry->bytes, entry->file);
        return;
    }

    char day[16] = "";
    const time_t when = entry->last_used;
    struct tm local;
    if (localtime_r(&when, &local))
        strftime(day, sizeof day, "%Y-%m-%d", &local);
    printf("%-10s %12" PRId64 "  %-12s %-10s %-8s ", day, entry->bytes, entry->arch, op_of(entry),
           entry->variant);
    if (!is_evaluator(entry)) {
        /* As JSON, an expression stays on one line. */
        json_t *kernel = manifest_describe(entry);
        json_dumpf(kernel, stdout, 0);
        json_decref(kernel);
    }
    putchar('\n');
}

int command_cache_list(const options *given)
{
    if (given->value[OPTION_JSON]) {
        json_t *entries = json_array();
        visit_entries(given, list_as_json, entries);
        print_json(json_pack("{so}", "entries", entries));
    } else {
        totals sum = {0};
        visit_entries(given, list_as_text, &sum);
        printf("%" PRId64 " %s, %" PRId64 " bytes\n", sum.count,
               sum.count == 1 ? "entry" : "entries", sum.bytes);
    }
    return EXIT_YES;
}

typedef struct inspection {
    int64_t sound;
    json_t *damaged;
    json_t *seen; /* The set of architectures. */
    char *archs;  /* The same, with commas. */
} inspection;

static void inspect(const kernlet_cache_entry *entry, void *user)
{
    inspection *found = user;
    if (entry->is_damaged) {
        json_array_append_new(found->damaged, text_to_json(entry->file));
        return;
    }
    found->sound++;
    if (!json_object_get(found->seen, entry->arch)) {
        json_object_set_new(found->seen, entry->arch, json_null());
        append_item(&found->archs, ",", entry->arch);
    }
}

static json_t *find_missing(const options *given, const char *archs_present)
{
    const char *archs = given->value[OPTION_ARCH] ? given->value[OPTION_ARCH] : archs_present;
    kernlet_context *context = open_context("cpu");
    manifest kernels = manifest_read(context, given->value[OPTION_MANIFEST]);
    json_t *missing = json_array();

    if (archs) {
        jobs work = jobs_find(context, &kernels, archs, folder_of(given));
        for (size_t i = 0; i < work.missing_count; i++) {
            char *description = job_describe(&work.missing[i]);
            json_array_append_new(missing, text_to_json(description));
            free(description);
        }
        jobs_release(&work);
    } else {
        for (size_t i = 0; i < kernels.count; i++)
            json_array_append_new(missing, text_to_json(kernels.entries[i].place));
    }
    manifest_release(&kernels);
    kernlet_close(context);
    return missing;
}

static void print_each(const char *label, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        printf("%s: %s\n", label, json_string_value(json_array_get(texts, i)));
}

int command_cache_verify(const options *given)
{
    if (given->value[OPTION_ARCH] && !given->value[OPTION_MANIFEST])
        fail("--arch says what a manifest is checked for, so it needs --manifest");
    inspection found = {.damaged = json_array(), .seen = json_object()};
    visit_entries(given, inspect, &found);
    json_t *missing = given->value[OPTION_MANIFEST] ? find_missing(given, found.archs) : NULL;
    const bool is_whole = json_array_size(found.damaged) + json_array_size(missing) == 0;

    if (given->value[OPTION_JSON]) {
        print_json(json_pack("{sI sO sO*}", "sound", (json_int_t)found.sound, "damaged",
                             found.damaged, "missing", missing));
    } else {
        print_each("damaged", found.damaged);
        print_each("missing", missing);
        printf("%" PRId64 " sound, %zu damaged", found.sound, json_array_size(found.damaged));
        if (missing)
            printf(", %zu missing", json_array_size(missing));
        putchar('\n');
    }
    json_decref(missing);
    json_decref(found.damaged);
    json_decref(found.seen);
    free(found.archs);
    return is_whole ? EXIT_YES : EXIT_NO;
}

static void export_entry(const kernlet_cache_entry *entry, void *document)
{
    if (!entry->is_damaged && is_evaluator(entry))
        return;
    if (entry->is_damaged || !kernlet_op_name(entry->op))
        fprintf(stderr, "kernlet: leaving out %s, which cannot be read\n", entry->file);
    else
        manifest_add(document, entry);
}

int command_cache_export(const options *given)
{
    json_t *document = manifest_create();
    visit_entries(given, export_entry, document);
    print_json(document);
    return EXIT_YES;
}

/* Such as "4096", "500M" or "1.5GiB". The units are powers of 1024. */
static int64_t size_of(const char *text)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    double size = strtod(text, &end);
    const bool has_number = end != text;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(INT64_C(1) << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    if (!has_number || (*end && strcasecmp(end, "B") != 0) || !(size >= 0 && size < 0x1p63))
        fail("--max-size is a size such as 4096, 500M or 2G, not '%s'", text);
    return (int64_t)size;
}

static int prune_to(const options *given, int64_t max_bytes)
{
    kernlet_context *context = open_context("cpu");
    int64_t removed = 0;
    kernlet_error error;
    check(kernlet_cache_prune(context, folder_of(given), max_bytes, &removed, &error), &error);
    kernlet_close(context);

    if (given->value[OPTION_JSON])
        print_json(json_pack("{sI}", "removed", (json_int_t)removed));
    else
        printf("%" PRId64 " removed\n", removed);
    return EXIT_YES;
}

int command_cache_prune(const options *given)
{
    const char *size = given->value[OPTION_MAX_SIZE];
    return prune_to(given, size ? size_of(size) : -1);
}

int command_cache_clear(const options *given) { return prune_to(given, 0); }
