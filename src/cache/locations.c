#include "cache/locations.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool add_path(kl_locations *locations, const char *start, size_t length, const char *ending)
{
    char **paths = realloc(locations->paths, (locations->count + 1) * sizeof *paths);
    if (!paths)
        return false;
    locations->paths = paths;

    kl_buffer path = {0};
    char current[PATH_MAX];
    if (start[0] != '/' && getcwd(current, sizeof current))
        kl_buffer_print(&path, "%s/", current);
    kl_buffer_print(&path, "%.*s%s", (int)length, start, ending);
    paths[locations->count++] = path.data;
    return !path.failed;
}

static bool add_read_only(kl_locations *locations, const char *list, const char *bundled)
{
    while (list && *list) {
        const size_t length = strcspn(list, ":");
        if (length > 0 && !add_path(locations, list, length, ""))
            return false;
        list += length + (list[length] == ':');
    }
    if (*bundled && !add_path(locations, bundled, strlen(bundled), ""))
        return false;
    locations->read_only_count = locations->count;
    return true;
}

static bool add_writable(kl_locations *locations, const char *named)
{
    if (named)
        return !*named || add_path(locations, named, strlen(named), "");

    /* The XDG specification has relative values ignored. */
    const char *xdg = secure_getenv("XDG_CACHE_HOME");
    if (xdg && xdg[0] == '/')
        return add_path(locations, xdg, strlen(xdg), "/kernlet");
    const char *home = secure_getenv("HOME");
    if (home && home[0] == '/')
        return add_path(locations, home, strlen(home), "/.cache/kernlet");
    return true;
}

static const char *option_or_variable(const char *option, const char *variable)
{
    return option ? option : secure_getenv(variable);
}

bool kl_locations_find(const kernlet_context_options *options, const char *bundled,
                       kl_locations *locations)
{
    *locations = (kl_locations){0};
    return add_read_only(locations, option_or_variable(options->cache_path, "KERNLET_CACHE_PATH"),
                         bundled) &&
           add_writable(locations, option_or_variable(options->cache_dir, "KERNLET_CACHE_DIR"));
}

void kl_locations_release(kl_locations *locations)
{
    for (size_t i = 0; i < locations->count; i++)
        free(locations->paths[i]);
    free(locations->paths);
    *locations = (kl_locations){0};
}

const char *kl_writable_folder(const kl_locations *locations)
{
    return locations->count > locations->read_only_count ? locations->paths[locations->count - 1]
                                                         : NULL;
}
