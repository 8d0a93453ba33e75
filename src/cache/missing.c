#include "cache/missing.h"

#include "base/error.h"

/* Prints `, "key": "text"` as JSON, or nothing for an empty text. */
static void print_member(kl_buffer *json, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    kl_buffer_print(json, ", \"%s\": \"", key);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            kl_buffer_print(json, "\\%c", *text);
        else if (*text == '\n')
            kl_buffer_print(json, "\\n");
        else if ((unsigned char)*text < ' ')
            kl_buffer_print(json, "\\u%04x", *text);
        else
            kl_buffer_append(json, text, 1);
    }
    kl_buffer_print(json, "\"");
}

/* Turns "limit=3.5,k=2" into a member that holds an object. Quoted, because JSON has no inf. */
static void print_numbers(kl_buffer *json, const char *numbers)
{
    if (!numbers || !*numbers)
        return;
    kl_buffer_print(json, ", \"numbers\": {\"");
    for (; *numbers; numbers++) {
        if (*numbers == '=')
            kl_buffer_print(json, "\": \"");
        else if (*numbers == ',')
            kl_buffer_print(json, "\", \"");
        else
            kl_buffer_append(json, numbers, 1);
    }
    kl_buffer_print(json, "\"}");
}

static void print_manifest_entry(kl_buffer *json, const kl_recipe *recipe, bool with_text)
{
    static const char *const math_names[KERNLET_MATH_FAST + 1] = {
        [KERNLET_MATH_FTZ] = "ftz", [KERNLET_MATH_FAST] = "fast"};

    kl_buffer_print(json, "{\"ops\": [\"%s\"]", recipe->op_name);
    print_member(json, "params", with_text ? recipe->parameters : "<its parameters>");
    print_member(json, "expr", with_text ? recipe->expression : "<its expression>");
    const bool hides_filter = !with_text && recipe->filter && *recipe->filter;
    print_member(json, "filter", hides_filter ? "<its filter>" : recipe->filter);
    print_member(json, "math", math_names[recipe->math]);
    print_member(json, "results", recipe->results);
    print_numbers(json, recipe->numbers);
    kl_buffer_print(json, "}");
}

kernlet_status kl_fail_as_missing(const kl_recipe *recipe, int32_t gpu, const char *reason,
                                  const char *obstacle, kernlet_error *error)
{
    /* Leaves room in the message for the reason. */
    enum { MAX_ENTRY_LENGTH = 600 };

    const char *also = *obstacle ? "\nAlso, " : "";
    if (!recipe->op)
        return KL_FAIL(
            error, KERNLET_ERROR_NOT_CACHED,
            "the evaluator is in no cache; 'kernlet precompile --evaluator --arch sm_%d' "
            "makes it.\nIt was not compiled now: %s%s%s",
            gpu, reason, also, obstacle);

    kl_buffer entry = {0};
    print_manifest_entry(&entry, recipe, true);
    if (entry.length > MAX_ENTRY_LENGTH) {
        kl_buffer_release(&entry);
        print_manifest_entry(&entry, recipe, false);
    }
    const kernlet_status status =
        entry.failed
            ? KL_OUT_OF_MEMORY(error)
            : KL_FAIL(error, KERNLET_ERROR_NOT_CACHED,
                      "this kernel is in no cache. Add this entry to the manifest and precompile "
                      "it for sm_%d:\n  %s\nIt was not compiled now: %s%s%s",
                      gpu, entry.data, reason, also, obstacle);
    kl_buffer_release(&entry);
    return status;
}
