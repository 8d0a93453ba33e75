/* `kernlet explain`: what an expression becomes on a GPU. */
#include "commands.h"
#include "device.h"
#include "operands.h"
#include "samples.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ARCH_WITHOUT_GPU "sm_90"

static const char *const show_names[] = {[KERNLET_SHOW_SOURCE] = "source",
                                         [KERNLET_SHOW_BODY] = "body",
                                         [KERNLET_SHOW_KEY] = "key",
                                         [KERNLET_SHOW_PTX] = "ptx"};

static int32_t show_from_name(const char *name)
{
    const int32_t show = place_of(name, show_names, COUNT_OF(show_names));
    if (!show)
        fail("--show is source, body, key or ptx, not '%s'", name);
    return show;
}

static json_t *explain_part(kernlet_kernel *kernel, const kernlet_target *target, int32_t show)
{
    char *text = NULL;
    kernlet_error error;
    check(kernlet_explain(kernel, target, show, &text, &error), &error);
    json_t *part = text_to_json(text);
    kernlet_text_free(text);
    return part;
}

/* Loading, storing and choosing a double moves 64 bits, and costs no time on the FP64 units. */
static bool computes_in_fp64(const char *word)
{
    static const char *const moves[] = {"ld.", "ldu.", "st.", "mov.", "selp."};
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (strncmp(word, moves[i], strlen(moves[i])) == 0)
            return false;
    return isalpha((unsigned char)word[0]) && strstr(word, ".f64");
}

/* Cuts `ptx` into words as it goes. */
static int count_fp64_instructions(char *ptx)
{
    int count = 0;
    for (const char *word; (word = strsep(&ptx, " \t\n;{}"));)
        count += computes_in_fp64(word);
    return count;
}

/* Adds "variants" and "uses_fp64", which without NVRTC is null and comes with the reason. */
static void describe_variants(json_t *report, kernlet_kernel *kernel, kernlet_target target)
{
    const char *only = target.variant;
    json_t *variants = json_array();
    kernlet_status status = KERNLET_OK;
    kernlet_error error;
    bool uses_fp64 = false;

    for (int32_t i = 0; (target.variant = kernlet_variant_name(target.op, i)); i++) {
        if (only && strcmp(only, target.variant) != 0)
            continue;
        char *ptx = NULL;
        if (status == KERNLET_OK)
            status = kernlet_explain(kernel, &target, KERNLET_SHOW_PTX, &ptx, &error);
        const int count = ptx ? count_fp64_instructions(ptx) : 0;
        uses_fp64 |= count > 0;
        json_array_append_new(variants, json_pack("{ss so so}", "name", target.variant, "key",
                                                  explain_part(kernel, &target, KERNLET_SHOW_KEY),
                                                  "fp64_instructions",
                                                  ptx ? json_integer(count) : json_null()));
        kernlet_text_free(ptx);
    }
    json_object_set_new(report, "variants", variants);
    json_object_set_new(report, "uses_fp64",
                        status == KERNLET_OK ? json_boolean(uses_fp64) : json_null());
    if (status != KERNLET_OK)
        json_object_set_new(report, "no_ptx_because", text_to_json(error.message));
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void print_summary(const json_t *report)
{
    printf("operation     %s\nparameters    %s\nmath          %s\narchitecture  %s\n",
           text_at(report, "op"), text_at(report, "params"), text_at(report, "math"),
           text_at(report, "arch"));
    if (text_at(report, "no_ptx_because"))
        printf("uses FP64     unknown: %s\n", text_at(report, "no_ptx_because"));
    else
        printf("uses FP64     %s\n",
               json_is_true(json_object_get(report, "uses_fp64")) ? "yes" : "no");

    const json_t *variants = json_object_get(report, "variants");
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *variant = json_array_get(variants, i);
        const json_int_t count = json_integer_value(json_object_get(variant, "fp64_instructions"));
        printf("%-13s %-8s %s", i ? "" : "variants", text_at(variant, "name"),
               text_at(variant, "key"));
        if (count)
            printf("  %lld FP64 instruction%s", count, plural(count));
        putchar('\n');
    }
    putchar('\n');
}

static samples samples_of(const kernlet_kernel *kernel, const operands *inputs, bool has_params)
{
    samples set = samples_create(kernel);
    for (const operand *item = inputs->items; item < inputs->items + inputs->count; item++)
        if ((item->is_array || !samples_set(&set, kernel, item->name, item->scalar)) && has_params)
            fail("with --params, an operand gives a value to a `number` parameter; %s does not",
                 item->name);
    samples_choose(&set, 0);
    return set;
}

int command_explain(const options *given)
{
    const kernlet_op op = given->word_count ? op_from_name(given->words[0]) : 0;
    if (!op)
        fail("explain begins with an operation: %s", op_names());
    const char *show_name = given->value[OPTION_SHOW];
    const int32_t show = show_name ? show_from_name(show_name) : KERNLET_SHOW_BODY;
    const kernlet_kernel_options settings = options_for_kernel(given);

    operands inputs = operands_read(op, given->words + 1, given->word_count - 1);
    const char *params = given->value[OPTION_PARAMS];
    const char *parameters = params ? params : inputs.parameters;
    if (!*parameters)
        fail("explain needs the operands' types, such as --params 'float x[], float limit'");

    kernlet_context *context = open_context(NULL);
    kernlet_kernel *kernel = NULL;
    kernlet_error error;
    check(kernlet_compile(context, parameters, inputs.expression, &settings, &kernel, &error),
          &error);
    samples set = samples_of(kernel, &inputs, params != NULL);

    const char *arch = given->value[OPTION_ARCH];
    char *gpu_arch = arch ? NULL : context_info(context, KERNLET_INFO_ARCH);
    if (!arch)
        arch = gpu_arch ? gpu_arch : ARCH_WITHOUT_GPU;
    const kernlet_target target = samples_target(&set, op, given->value[OPTION_VARIANT], arch);

    json_t *report =
        json_pack("{ss so ss so}", "op", given->words[0], "params", text_to_json(parameters),
                  "math", math_name(settings.math), "arch", text_to_json(arch));
    json_object_set_new(report, show_names[show], explain_part(kernel, &target, show));
    if (!show_name)
        describe_variants(report, kernel, target);

    if (given->value[OPTION_JSON]) {
        print_json(report);
    } else {
        if (!show_name)
            print_summary(report);
        const char *text = text_at(report, show_names[show]);
        printf("%s%s", text, *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
        json_decref(report);
    }

    kernlet_text_free(gpu_arch);
    samples_release(&set);
    kernlet_kernel_destroy(kernel);
    kernlet_close(context);
    operands_release(&inputs);
    return EXIT_YES;
}
