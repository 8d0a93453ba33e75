#include "output.h"

#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct output {
    const char *path;
    char *destination; /* With links resolved. NULL for a pipe or a device, written at the end. */
    char *_Atomic temporary;
    int file;
    bool replaces_a_file;
    array contents;
} output;

/* Global, since a signal handler must find the temporaries. */
static output outputs[KERNLET_MAX_ARRAYS];
static int output_count;

static void remove_temporaries(void)
{
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *temporary = outputs[i].temporary;
        if (temporary)
            unlink(temporary);
    }
}

static void on_fatal_signal(int signal_number)
{
    static const char message[] = "kernlet: a file shrank or its disk failed while it was in use\n";
    remove_temporaries();
    if (signal_number == SIGBUS && write(STDERR_FILENO, message, sizeof message - 1) > 0)
        _exit(EXIT_ERROR);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void outputs_guard(void)
{
    static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGBUS};
    const struct sigaction action = {.sa_handler = on_fatal_signal};

    at_quick_exit(remove_temporaries);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an ordinary error. */
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction inherited;
        if (sigaction(fatal_signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static char *real_folder_of(const char *path)
{
    char *copy = format_text("%s", path);
    char *folder = realpath(dirname(copy), NULL);
    if (!folder)
        fail_on_file("write", path);
    free(copy);
    return folder;
}

/* A link is followed rather than replaced. */
static char *find_destination(const char *path)
{
    char *destination = realpath(path, NULL);
    if (!destination) {
        const char *slash = strrchr(path, '/');
        if (errno != ENOENT || (slash && !slash[1]))
            fail_on_file("write", path);
        char *folder = real_folder_of(path);
        destination = format_text("%s/%s", folder, slash ? slash + 1 : path);
        free(folder);
    }
    for (int i = 0; i < output_count; i++)
        if (outputs[i].destination && strcmp(outputs[i].destination, destination) == 0)
            fail("%s is named as an output twice", path);
    return destination;
}

static mode_t mode_of_a_new_file(void)
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static void create_temporary(output *out, mode_t mode, int64_t size)
{
    char *folder = real_folder_of(out->destination);
    out->temporary = format_text("%s/.kernlet-XXXXXX", folder);
    free(folder);

    out->file = mkostemp(out->temporary, O_CLOEXEC);
    if (out->file < 0)
        fail_on_file("write", out->path);
    fchmod(out->file, mode); /* Some file systems have no modes. */

    /* Reserving the blocks makes a full disk an error now, not a SIGBUS later. */
    errno = posix_fallocate(out->file, 0, size);
    if (errno)
        fail_on_file("write", out->path);
}

const array *output_create(const char *path, const npy_header *header)
{
    output *out = &outputs[output_count];
    out->path = path;

    char prefix[NPY_HEADER_CAPACITY];
    const size_t offset = npy_format(header, prefix);
    const int64_t size = npy_data_size(header);
    if (size < 0 || size > INT64_MAX - NPY_HEADER_CAPACITY)
        fail("%s would be larger than 2^63 bytes", path);

    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    if (is_standard_output(path) || (exists && !S_ISREG(facts.st_mode))) {
        out->file =
            is_standard_output(path) ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
        if (out->file < 0)
            fail_on_file("write", path);
        out->contents = array_map(header, offset, -1, MAP_PRIVATE, path);
    } else {
        if (exists && access(path, W_OK) != 0)
            fail_on_file("write", path);
        out->replaces_a_file = exists;
        out->destination = find_destination(path);
        create_temporary(out, exists ? facts.st_mode & 0777 : mode_of_a_new_file(),
                         (int64_t)offset + size);
        out->contents = array_map(header, offset, out->file, MAP_SHARED, path);
    }
    memcpy(out->contents.mapping, prefix, offset);
    output_count++;
    return &out->contents;
}

static void write_stream(const output *out)
{
    for (size_t done = 0; done < out->contents.mapping_size;) {
        const ssize_t written =
            write(out->file, out->contents.mapping + done, out->contents.mapping_size - done);
        if (written < 0)
            fail_on_file("write", out->path);
        done += (size_t)written;
    }
}

void outputs_publish(void)
{
    for (output *out = outputs; out < outputs + output_count; out++) {
        if (!out->destination)
            write_stream(out);
        array_release(&out->contents);
        /* Without the sync, a power cut could take the old contents and the new. */
        if ((out->replaces_a_file && fdatasync(out->file) != 0) || close(out->file) != 0)
            fail_on_file("write", out->path);
    }
    for (output *out = outputs; out < outputs + output_count; out++) {
        if (out->destination && rename(out->temporary, out->destination) != 0)
            fail_on_file("write", out->path);
        char *temporary = out->temporary;
        out->temporary = NULL;
        free(temporary);
        free(out->destination);
    }
}
