/* getopt is no use here: an expression such as "-x" must not be taken for an option. */
#include "options.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *name;
    const char *letter;
    bool is_flag;
} spellings[OPTION_COUNT] = {
    [OPTION_ARCH] = {"--arch", NULL, false},          [OPTION_AXIS] = {"--axis", NULL, false},
    [OPTION_COMPILE] = {"--compile", NULL, false},    [OPTION_DEVICE] = {"--device", NULL, false},
    [OPTION_EVALUATOR] = {"--evaluator", NULL, true}, [OPTION_FILTER] = {"--filter", NULL, false},
    [OPTION_HELP] = {"--help", NULL, true},           [OPTION_INTO] = {"--into", NULL, false},
    [OPTION_JOBS] = {"--jobs", "-j", false},          [OPTION_JSON] = {"--json", NULL, true},
    [OPTION_MANIFEST] = {"--manifest", NULL, false},  [OPTION_MATH] = {"--math", NULL, false},
    [OPTION_MAX_SIZE] = {"--max-size", NULL, false},  [OPTION_OUTPUT] = {"--output", "-o", false},
    [OPTION_PARAMS] = {"--params", NULL, false},      [OPTION_QUIET] = {"--quiet", NULL, true},
    [OPTION_SHOW] = {"--show", NULL, false},          [OPTION_TYPE] = {"--type", NULL, false},
    [OPTION_VARIANT] = {"--variant", NULL, false},
};

static const char *const math_names[] = {
    [KERNLET_MATH_IEEE] = "ieee", [KERNLET_MATH_FTZ] = "ftz", [KERNLET_MATH_FAST] = "fast"};

static const char *const compile_names[] = {[KERNLET_COMPILE_WAIT] = "wait",
                                            [KERNLET_COMPILE_NEVER] = "never",
                                            [KERNLET_COMPILE_BACKGROUND] = "background"};

/* OPTION_COUNT if `word` is none. `out_attached` gets the value in "--name=value" or "-j4". */
static option find_option(const char *word, const char **out_attached)
{
    const size_t length = strcspn(word, "=");
    for (option i = 0; i < OPTION_COUNT; i++) {
        if (spellings[i].letter && strcmp(word, spellings[i].letter) == 0)
            return i;
        if (strncmp(word, spellings[i].name, length) == 0 && !spellings[i].name[length]) {
            *out_attached = word[length] ? word + length + 1 : NULL;
            return i;
        }
    }
    if (strncmp(word, "-j", 2) == 0 && !word[2 + strspn(word + 2, "0123456789")]) {
        *out_attached = word + 2;
        return OPTION_JOBS;
    }
    return OPTION_COUNT;
}

bool is_option_name(const char *name)
{
    for (option i = 0; i < OPTION_COUNT; i++)
        if (strcmp(name, spellings[i].name + strlen("--")) == 0)
            return true;
    return false;
}

static void set_option(options *given, option which, const char *value)
{
    if (which == OPTION_OUTPUT) {
        if (given->output_count == KERNLET_MAX_ARRAYS)
            fail("there can be at most %d outputs", KERNLET_MAX_ARRAYS);
        given->outputs[given->output_count++] = value;
    } else if (given->value[which] && !spellings[which].is_flag) {
        fail("%s is given twice; %s", spellings[which].name,
             which == OPTION_FILTER ? "join the conditions with &&"
                                    : "an option that takes several values takes them with commas");
    }
    given->value[which] = value;
    if (which == OPTION_JSON)
        report_failures_as_json();
}

options options_parse(const char *command, unsigned accepted, int count, char **arguments)
{
    options given = {.command = command, .words = arguments};
    bool options_ended = false;
    accepted |= TAKES(HELP) | TAKES(JSON);

    /* Among other words, -h is the negation of an operand. */
    if (count == 1 && strcmp(arguments[0], "-h") == 0) {
        given.value[OPTION_HELP] = "";
        return given;
    }
    for (int i = 0; i < count; i++) {
        char *word = arguments[i];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
            continue;
        }
        const char *value = NULL;
        const option which = options_ended ? OPTION_COUNT : find_option(word, &value);
        if (which == OPTION_COUNT || !(accepted & 1U << which)) {
            if (!options_ended && strncmp(word, "--", 2) == 0 && isalpha((unsigned char)word[2]))
                fail("%s has no option %s; see `kernlet %s --help`", command, word, command);
            given.words[given.word_count++] = word;
        } else if (spellings[which].is_flag) {
            if (value)
                fail("%s takes no value", spellings[which].name);
            set_option(&given, which, "");
        } else {
            if (!value && i + 1 < count && strncmp(arguments[i + 1], "--", 2) != 0)
                value = arguments[++i];
            if (!value || !*value)
                fail("%s needs a value", word);
            set_option(&given, which, value);
        }
    }
    return given;
}

kernlet_op op_from_name(const char *name)
{
    for (kernlet_op op = 1; kernlet_op_name(op); op++)
        if (strcmp(name, kernlet_op_name(op)) == 0)
            return op;
    return 0;
}

char *op_names(void)
{
    char *names = NULL;
    for (kernlet_op op = 1; kernlet_op_name(op); op++)
        append_item(&names, ", ", kernlet_op_name(op));
    return names;
}

int32_t place_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (strcasecmp(name, names[i]) == 0)
            return (int32_t)i;
    return 0;
}

int32_t math_from_name(const char *name)
{
    return place_of(name, math_names, COUNT_OF(math_names));
}

const char *math_name(int32_t math)
{
    const bool is_named = math >= KERNLET_MATH_IEEE && math <= KERNLET_MATH_FAST;
    return math_names[is_named ? math : KERNLET_MATH_IEEE];
}

static int32_t options_math(const options *given)
{
    const char *name = given->value[OPTION_MATH];
    const int32_t math = name ? math_from_name(name) : KERNLET_MATH_IEEE;
    if (!math)
        fail("--math is ieee, ftz or fast, not '%s'", name);
    return math;
}

static int32_t options_compile(const options *given)
{
    const char *name = given->value[OPTION_COMPILE];
    const int32_t policy = name ? place_of(name, compile_names, COUNT_OF(compile_names)) : 0;
    if (name && !policy)
        fail("--compile is wait, background or never, not '%s'", name);
    return policy;
}

kernlet_kernel_options options_for_kernel(const options *given)
{
    return (kernlet_kernel_options){.size = sizeof(kernlet_kernel_options),
                                    .math = options_math(given),
                                    .results = given->value[OPTION_TYPE],
                                    .filter = given->value[OPTION_FILTER],
                                    .compile = options_compile(given)};
}
