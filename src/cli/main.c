/* The `kernlet` command: chooses what to run. */
#include "commands.h"
#include "help.h"
#include "output.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define RUN_OPTIONS (TAKES(DEVICE) | TAKES(MATH) | TAKES(COMPILE) | TAKES(OUTPUT))
#define MAP_OPTIONS (RUN_OPTIONS | TAKES(TYPE))
#define WHERE_OPTIONS (RUN_OPTIONS | TAKES(FILTER))
#define SELECT_OPTIONS (WHERE_OPTIONS | TAKES(TYPE))
#define SEARCH_OPTIONS (WHERE_OPTIONS | TAKES(AXIS))
#define REDUCE_OPTIONS (SEARCH_OPTIONS | TAKES(TYPE))
#define EXPLAIN_OPTIONS                                                                            \
    (TAKES(PARAMS) | TAKES(ARCH) | TAKES(SHOW) | TAKES(VARIANT) | TAKES(MATH) | TAKES(TYPE) |      \
     TAKES(FILTER))
#define PRECOMPILE_OPTIONS                                                                         \
    (TAKES(ARCH) | TAKES(EVALUATOR) | TAKES(INTO) | TAKES(JOBS) | TAKES(QUIET))

typedef struct command {
    const char *name;
    int (*run)(const options *given);
    const char *help;
    unsigned accepted;
    int max_words;
} command;

static int command_cache(const options *given)
{
    (void)given;
    fail("cache is followed by list, verify, export, prune or clear");
}

static int command_version(const options *given)
{
    if (given->value[OPTION_JSON])
        print_json(json_pack("{ss}", "version", kernlet_version()));
    else
        printf("kernlet %s\n", kernlet_version());
    return EXIT_YES;
}

static const command commands[] = {
    {"find", command_operation, help_search, SEARCH_OPTIONS, INT_MAX},
    {"find_last", command_operation, help_search, SEARCH_OPTIONS, INT_MAX},
    {"any", command_operation, help_search, SEARCH_OPTIONS, INT_MAX},
    {"all", command_operation, help_search, SEARCH_OPTIONS, INT_MAX},
    {"count", command_operation, help_search, SEARCH_OPTIONS, INT_MAX},
    {"where", command_operation, help_select, WHERE_OPTIONS, INT_MAX},
    {"select", command_operation, help_select, SELECT_OPTIONS, INT_MAX},
    {"sum", command_operation, help_reduce, REDUCE_OPTIONS, INT_MAX},
    {"min", command_operation, help_reduce, REDUCE_OPTIONS, INT_MAX},
    {"max", command_operation, help_reduce, REDUCE_OPTIONS, INT_MAX},
    {"argmin", command_operation, help_reduce, REDUCE_OPTIONS, INT_MAX},
    {"argmax", command_operation, help_reduce, REDUCE_OPTIONS, INT_MAX},
    {"map", command_map, help_map, MAP_OPTIONS, INT_MAX},
    {"load", command_map, help_map, MAP_OPTIONS, INT_MAX},
    {"explain", command_explain, help_explain, EXPLAIN_OPTIONS, INT_MAX},
    {"precompile", command_precompile, help_precompile, PRECOMPILE_OPTIONS, 1},
    {"cache list", command_cache_list, help_cache, 0, 1},
    {"cache verify", command_cache_verify, help_cache, TAKES(MANIFEST) | TAKES(ARCH), 1},
    {"cache export", command_cache_export, help_cache, 0, 1},
    {"cache prune", command_cache_prune, help_cache, TAKES(MAX_SIZE), 1},
    {"cache clear", command_cache_clear, help_cache, 0, 1},
    {"cache", command_cache, help_cache, 0, INT_MAX},
    {"doctor", command_doctor, help_doctor, 0, 0},
    {"--version", command_version, help_overview, 0, 0},
};

/* A command's name is its first word, or its first two. `words` ends with NULL. */
static const command *find_command(char *const *words)
{
    char *pair = format_text("%s %s", words[0], words[1] ? words[1] : "");
    const command *found = NULL;
    for (size_t i = 0; i < COUNT_OF(commands) && !found; i++)
        if (strcmp(commands[i].name, strchr(commands[i].name, ' ') ? pair : words[0]) == 0)
            found = &commands[i];
    free(pair);
    if (!found)
        fail("'%s' is not a command; the command comes first, and `kernlet --help` lists them",
             words[0]);
    return found;
}

static int run(int count, char **words)
{
    if (count <= 0) {
        fputs(help_overview, stderr);
        return EXIT_ERROR;
    }
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 ||
        strcmp(words[0], "help") == 0) {
        fputs(count > 1 ? find_command(words + 1)->help : help_overview, stdout);
        return EXIT_YES;
    }

    const command *chosen = find_command(words);
    const int used = strchr(chosen->name, ' ') ? 2 : 1;
    const options given = options_parse(chosen->name, chosen->accepted, count - used, words + used);
    if (given.value[OPTION_HELP]) {
        fputs(chosen->help, stdout);
        return EXIT_YES;
    }
    if (given.word_count > chosen->max_words)
        fail("%s does not expect '%s'; see `kernlet %s --help`", chosen->name,
             given.words[chosen->max_words], chosen->name);
    return chosen->run(&given);
}

/* With this, Jansson never returns NULL for want of memory. */
static void *allocate_json(size_t size) { return allocate(size, 1); }

int main(int argc, char **argv)
{
    json_set_alloc_funcs(allocate_json, free);
    outputs_guard();
    const int status = run(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail_on_file("write", "standard output");
    return status;
}
