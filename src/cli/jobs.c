#include "jobs.h"

#include <stdlib.h>
#include <string.h>

/* Each `number` without a sample doubles the work. */
enum { MAX_OPEN_NUMBERS = 6 };

typedef struct survey {
    jobs found;
    const char *folder;
    json_t *keys; /* A set: entries and operations may share code. */
} survey;

/* The digits of "sm_86" but the last. */
static long major_of(const char *arch) { return strtol(strchr(arch, '_') + 1, NULL, 10) / 10; }

/* The architectures that NVRTC knows, and the newest one's PTX for those still to come. */
static void append_all_archs(kernlet_context *context, bool one_per_major, char **names)
{
    char *known = NULL;
    kernlet_error error;
    check(kernlet_info(context, KERNLET_INFO_ARCHITECTURES, &known, &error), &error);
    char *ptx = format_text("compute%s", strrchr(known, '_'));
    long previous = 0;
    for (char *rest = known, *name; (name = strsep(&rest, ",")); previous = major_of(name))
        if (!one_per_major || major_of(name) != previous)
            append_item(names, ",", name);
    append_item(names, ",", ptx);
    free(ptx);
    kernlet_text_free(known);
}

static arch_list read_archs(kernlet_context *context, const char *archs, bool one_per_major)
{
    char *copy = format_text("%s", archs);
    char *names = NULL;
    for (char *rest = copy, *name; (name = strsep(&rest, ",; "));) {
        if (strcmp(name, "all") == 0)
            append_all_archs(context, one_per_major, &names);
        else if (*name)
            append_item(&names, ",", name);
    }
    free(copy);
    if (!names)
        fail("--arch names no architecture");

    arch_list list = {.names = names};
    while (strsep(&names, ","))
        list.count++;
    return list;
}

static void add_missing(jobs *work, job item)
{
    work->missing = grow(work->missing, work->missing_count + 1, sizeof item);
    work->missing[work->missing_count++] = item;
}

/*
 * Code is listed once, for the first entry that needs it. A cache entry records which one that was,
 * so threads racing to compile it would make the folder differ from run to run.
 */
static kernlet_status add_target(survey *state, const manifest_entry *entry,
                                 const kernlet_target *target, kernlet_error *error)
{
    char *key = NULL;
    const kernlet_status status =
        kernlet_explain(entry->kernel, target, KERNLET_SHOW_KEY, &key, error);
    if (status != KERNLET_OK)
        return status;

    if (!json_object_get(state->keys, key)) {
        json_object_set_new(state->keys, key, json_null());
        int32_t is_missing = 0;
        check(kernlet_count_missing(entry->kernel, target, state->folder, &is_missing, error),
              error);
        state->found.wanted++;
        if (is_missing)
            add_missing(&state->found, (job){entry, *target});
    }
    kernlet_text_free(key);
    return KERNLET_OK;
}

static kernlet_status add_variants(survey *state, const manifest_entry *entry, kernlet_op op,
                                   const samples *values, kernlet_error *error)
{
    const char *arch = state->found.archs.names;
    for (size_t i = 0; i < state->found.archs.count; i++, arch += strlen(arch) + 1) {
        for (int32_t v = 0; kernlet_variant_name(op, v); v++) {
            const kernlet_target target =
                samples_target(values, op, kernlet_variant_name(op, v), arch);
            const kernlet_status status = add_target(state, entry, &target, error);
            if (status != KERNLET_OK)
                return status;
        }
    }
    return KERNLET_OK;
}

/* A mix of integer and floating numbers that the expression refuses needs no code. */
static void add_operation(survey *state, const manifest_entry *entry, kernlet_op op)
{
    if (entry->given.open_count > MAX_OPEN_NUMBERS)
        fail("%s: %d `number` parameters have no sample value, and at most %d may lack one; "
             "give them values in \"numbers\"",
             entry->place, entry->given.open_count, MAX_OPEN_NUMBERS);

    jobs *found = &state->found;
    kernlet_error error;
    bool is_accepted = false;
    for (uint64_t integers = 0; integers < UINT64_C(1) << entry->given.open_count; integers++) {
        found->cases = grow(found->cases, found->case_count + 1, sizeof(samples));
        samples *values = &found->cases[found->case_count++];
        *values = samples_copy(&entry->given);
        samples_choose(values, integers);

        const kernlet_status status = add_variants(state, entry, op, values, &error);
        if (status != KERNLET_OK && status != KERNLET_ERROR_TYPE)
            fail_with(entry->place, &error);
        is_accepted |= status == KERNLET_OK;
    }
    if (!is_accepted)
        fail_with(entry->place, &error);
}

jobs jobs_find(kernlet_context *context, const manifest *kernels, const char *archs,
               const char *folder)
{
    survey state = {.folder = folder, .keys = json_object()};
    state.found.archs = read_archs(context, archs, false);
    for (size_t i = 0; i < kernels->count; i++)
        for (kernlet_op op = 1; kernlet_op_name(op); op++)
            if (kernels->entries[i].ops & 1U << op)
                add_operation(&state, &kernels->entries[i], op);
    json_decref(state.keys);
    return state.found;
}

void jobs_add_evaluator(jobs *work, kernlet_context *context, const char *archs)
{
    /* It is slow to compile, and machine code also serves the later minor versions. */
    work->evaluator_archs = read_archs(context, archs, true);
    const char *arch = work->evaluator_archs.names;
    for (size_t i = 0; i < work->evaluator_archs.count; i++, arch += strlen(arch) + 1)
        add_missing(work, (job){.target.arch = arch});
    work->wanted += work->evaluator_archs.count;
}

void jobs_release(jobs *work)
{
    for (size_t i = 0; i < work->case_count; i++)
        samples_release(&work->cases[i]);
    free(work->cases);
    free(work->missing);
    free(work->archs.names);
    free(work->evaluator_archs.names);
}

char *job_describe(const job *item)
{
    if (!item->entry)
        return format_text("the evaluator, %s", item->target.arch);
    return format_text("%s: %s, %s, %s", item->entry->place, kernlet_op_name(item->target.op),
                       item->target.variant, item->target.arch);
}
