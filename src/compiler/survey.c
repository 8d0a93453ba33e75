#include "compiler/survey.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void survey_file(const char *path, kl_buffer *facts)
{
    struct stat about;
    if (stat(path, &about) == 0)
        kl_buffer_print(facts, "%s %" PRIu64 " %" PRId64 " %" PRId64 ".%ld\n", path,
                        (uint64_t)about.st_ino, (int64_t)about.st_size, (int64_t)about.st_ctime,
                        about.st_ctim.tv_nsec);
}

void kl_survey_library(const char *name, kl_buffer *facts)
{
    if (strchr(name, '/')) {
        survey_file(name, facts);
        return;
    }
    kl_buffer_print(facts, "%s\n", name);
    survey_file("/etc/ld.so.cache", facts);
    for (const char *list = secure_getenv("LD_LIBRARY_PATH"); list && *list;) {
        const int length = (int)strcspn(list, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", length, list, length ? "/" : "", name);
        survey_file(path, facts);
        list += length + (list[length] == ':');
    }
}
