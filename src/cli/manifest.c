#include "manifest.h"

#include "options.h"

#include <stdlib.h>
#include <string.h>

enum { MANIFEST_VERSION = 1 };

static json_t *load_document(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file)
        fail_on_file("read", path);

    const int first = getc(file);
    if (first == 0xFF || first == 0xFE)
        fail("%s is in UTF-16 or UTF-32; save it as UTF-8", path);
    if (first != 0xEF || getc(file) != 0xBB || getc(file) != 0xBF)
        ungetc(first, file); /* It is not a byte-order mark. */

    json_error_t fault;
    json_t *document = json_loadf(file, JSON_REJECT_DUPLICATES, &fault);
    if (ferror(file))
        fail_on_file("read", path);
    if (!document)
        fail("%s: line %d, column %d: not valid JSON in UTF-8: %s", path, fault.line, fault.column,
             fault.text);
    fclose(file);
    return document;
}

/* `known` lists the keys, each in quotes. */
static void refuse_unknown_keys(const char *place, json_t *object, const char *known)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        char *quoted = format_text("\"%s\"", json_object_iter_key(at));
        if (!strstr(known, quoted) || strchr(quoted, ' '))
            fail("%s: unknown key %s; the keys are %s", place, quoted, known);
        free(quoted);
    }
}

/* NULL if the key is absent. */
static const char *read_text(const char *place, const json_t *entry, const char *key)
{
    const json_t *value = json_object_get(entry, key);
    if (value && !json_is_string(value))
        fail("%s: \"%s\" must be a string", place, key);
    return json_string_value(value);
}

static uint32_t read_ops(const char *place, const json_t *names)
{
    if (json_array_size(names) == 0)
        fail("%s: \"ops\" must be a list of operations, such as [\"find\"]", place);
    uint32_t ops = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        const kernlet_op op = json_is_string(name) ? op_from_name(json_string_value(name)) : 0;
        if (!op)
            fail("%s: unknown operation %s; the operations are %s", place,
                 json_dumps(name, JSON_ENCODE_ANY), op_names());
        ops |= 1U << op;
    }
    return ops;
}

static int32_t read_math(const char *place, const json_t *entry)
{
    const char *name = read_text(place, entry, "math");
    const int32_t math = name ? math_from_name(name) : KERNLET_MATH_IEEE;
    if (!math)
        fail("%s: \"math\" is \"ieee\", \"ftz\" or \"fast\", not \"%s\"", place, name);
    return math;
}

static number read_number(const char *place, const char *name, const json_t *value)
{
    if (json_is_integer(value))
        return number_from_integer(json_integer_value(value));
    if (json_is_real(value))
        return number_from_real(json_real_value(value));
    if (json_is_boolean(value))
        return (number){KERNLET_BOOL, {.truth = json_is_true(value)}};
    number parsed;
    if (!json_is_string(value) || number_parse(json_string_value(value), &parsed) != NUMBER_READ)
        fail("%s: in \"numbers\", \"%s\" must be a number", place, name);
    return parsed;
}

static void read_numbers(manifest_entry *entry, json_t *numbers)
{
    entry->given = samples_create(entry->kernel);
    if (numbers && !json_is_object(numbers))
        fail("%s: \"numbers\" must be an object, such as {\"limit\": 0.5}", entry->place);
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at)) {
        const char *name = json_object_iter_key(at);
        const number value = read_number(entry->place, name, json_object_iter_value(at));
        if (!samples_set(&entry->given, entry->kernel, name, value))
            fail("%s: in \"numbers\", \"%s\" is not a parameter of type `number`", entry->place,
                 name);
    }
}

static void read_entry(kernlet_context *context, json_t *object, manifest_entry *entry)
{
    const char *place = entry->place;
    if (!json_is_object(object))
        fail("%s must be an object", place);
    refuse_unknown_keys(
        place, object,
        "\"ops\", \"params\", \"expr\", \"filter\", \"math\", \"results\", \"numbers\"");
    entry->ops = read_ops(place, json_object_get(object, "ops"));

    const char *parameters = read_text(place, object, "params");
    const char *expression = read_text(place, object, "expr");
    if (!parameters)
        fail("%s: \"params\" is missing", place);
    if (!expression && entry->ops != 1U << KERNLET_OP_LOAD)
        fail("%s: \"expr\" is missing", place);

    const kernlet_kernel_options settings = {.size = sizeof settings,
                                             .math = read_math(place, object),
                                             .results = read_text(place, object, "results"),
                                             .filter = read_text(place, object, "filter")};
    kernlet_error error;
    if (kernlet_compile(context, parameters, expression, &settings, &entry->kernel, &error) !=
        KERNLET_OK)
        fail_with(place, &error);
    read_numbers(entry, json_object_get(object, "numbers"));
}

manifest manifest_read(kernlet_context *context, const char *path)
{
    json_t *document = load_document(path);
    if (!json_is_object(document))
        fail("%s: a manifest is an object: {\"version\": 1, \"kernels\": [...]}", path);
    /* The version comes first, since a later one may have other keys. */
    const json_t *version = json_object_get(document, "version");
    if (version && !json_is_number(version))
        fail("%s: \"version\" must be a number without quotes: %d", path, MANIFEST_VERSION);
    if (version && json_number_value(version) != MANIFEST_VERSION)
        fail("%s: \"version\" is %s, and this kernlet reads version %d", path,
             json_dumps(version, JSON_ENCODE_ANY), MANIFEST_VERSION);
    refuse_unknown_keys(path, document, "\"version\", \"kernels\"");
    if (!version)
        fail("%s: \"version\": %d is missing", path, MANIFEST_VERSION);
    const json_t *list = json_object_get(document, "kernels");
    if (!json_is_array(list))
        fail("%s: \"kernels\" must be a list of entries", path);

    manifest kernels = {.count = json_array_size(list)};
    kernels.entries = allocate(kernels.count, sizeof *kernels.entries);
    for (size_t i = 0; i < kernels.count; i++) {
        kernels.entries[i].place = format_text("%s: entry %zu", path, i + 1);
        read_entry(context, json_array_get(list, i), &kernels.entries[i]);
    }
    json_decref(document);
    return kernels;
}

void manifest_release(manifest *kernels)
{
    for (size_t i = 0; i < kernels->count; i++) {
        samples_release(&kernels->entries[i].given);
        kernlet_kernel_destroy(kernels->entries[i].kernel);
        free(kernels->entries[i].place);
    }
    free(kernels->entries);
}

json_t *manifest_create(void)
{
    return json_pack("{si s[]}", "version", MANIFEST_VERSION, "kernels");
}

/* From "limit=3.5,k=2". */
static json_t *numbers_to_json(const char *text)
{
    json_t *numbers = json_object();
    char *copy = format_text("%s", text);
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        if (value)
            json_object_set_new(numbers, name, number_to_json(value));
    }
    free(copy);
    return numbers;
}

json_t *manifest_describe(const kernlet_cache_entry *entry)
{
    json_t *object = json_pack("{so}", "params", text_to_json(entry->parameters));
    if (*entry->expression)
        json_object_set_new(object, "expr", text_to_json(entry->expression));
    if (*entry->filter)
        json_object_set_new(object, "filter", text_to_json(entry->filter));
    if (entry->math > KERNLET_MATH_IEEE)
        json_object_set_new(object, "math", json_string(math_name(entry->math)));
    if (*entry->results)
        json_object_set_new(object, "results", text_to_json(entry->results));
    if (*entry->numbers)
        json_object_set_new(object, "numbers", numbers_to_json(entry->numbers));
    return object;
}

static bool contains(const json_t *list, const json_t *item)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

void manifest_add(json_t *document, const kernlet_cache_entry *entry)
{
    json_t *kernels = json_object_get(document, "kernels");
    json_t *object = json_pack("{s[s]}", "ops", kernlet_op_name(entry->op));
    json_object_update_new(object, manifest_describe(entry));
    if (!contains(kernels, object))
        json_array_append(kernels, object);
    json_decref(object);
}
