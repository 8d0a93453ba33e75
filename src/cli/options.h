/* The command line. */
#ifndef KERNLET_CLI_OPTIONS_H
#define KERNLET_CLI_OPTIONS_H

#include "report.h"

typedef enum option {
    OPTION_ARCH,
    OPTION_AXIS,
    OPTION_COMPILE,
    OPTION_DEVICE,
    OPTION_EVALUATOR,
    OPTION_FILTER,
    OPTION_HELP,
    OPTION_INTO,
    OPTION_JOBS,
    OPTION_JSON,
    OPTION_MANIFEST,
    OPTION_MATH,
    OPTION_MAX_SIZE,
    OPTION_OUTPUT,
    OPTION_PARAMS,
    OPTION_QUIET,
    OPTION_SHOW,
    OPTION_TYPE,
    OPTION_VARIANT,
    OPTION_COUNT
} option;

#define TAKES(name) (1U << OPTION_##name)

typedef struct options {
    const char *command;
    const char *value[OPTION_COUNT]; /* NULL if absent; "" for a flag that is present. */
    const char *outputs[KERNLET_MAX_ARRAYS];
    int output_count;
    char **words; /* What is not an option, in order. */
    int word_count;
} options;

/* `accepted` is a set of TAKES(); --help and --json are always in it. Reorders `arguments`. */
options options_parse(const char *command, unsigned accepted, int count, char **arguments);

/* Whether `--name` is an option of some command. */
bool is_option_name(const char *name);

/* These return 0 for a name that they do not know. */
kernlet_op op_from_name(const char *name);
int32_t math_from_name(const char *name);
int32_t place_of(const char *name, const char *const *names, size_t count); /* From names[1] on. */

const char *math_name(int32_t math);

/* "find, find_last, ...", for messages. */
char *op_names(void);

/* What --math, --type, --filter and --compile say. */
kernlet_kernel_options options_for_kernel(const options *given);

#endif
