#include "cache/faults.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

fault_plan faults;

static bool is_due(bool is_allocation)
{
    if (faults.countdown == 0 || is_allocation != (faults.failure == ENOMEM) ||
        --faults.countdown > 0)
        return false;
    faults.countdown = faults.is_lasting;
    faults.has_struck = true;
    return true;
}

static int fail(void)
{
    if (faults.failure == FAULT_KILL)
        raise(SIGKILL);
    errno = faults.failure;
    return -1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */
#define DECLARE(result, name, parameters)                                                          \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters

#define WRAP(result, name, parameters, arguments)                                                  \
    DECLARE(result, name, parameters) { return is_due(false) ? fail() : __real_##name arguments; }
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode))
WRAP(int, mkdirat, (int at, const char *name, mode_t mode), (at, name, mode))
WRAP(int, stat, (const char *path, struct stat *about), (path, about))
WRAP(int, linkat, (int at, const char *from, int to_at, const char *to, int how),
     (at, from, to_at, to, how))
WRAP(int, chmod, (const char *path, mode_t mode), (path, mode))
WRAP(int, fchmod, (int file, mode_t mode), (file, mode))
WRAP(int, fsync, (int file), (file))
WRAP(int, ftruncate, (int file, off_t length), (file, length))
WRAP(int, fstat, (int file, struct stat *about), (file, about))
WRAP(int, fstatat, (int at, const char *name, struct stat *about, int how), (at, name, about, how))
WRAP(int, unlinkat, (int at, const char *name, int how), (at, name, how))
WRAP(int, utimensat, (int at, const char *name, const void *when, int how), (at, name, when, how))
WRAP(ssize_t, read, (int file, void *bytes, size_t length), (file, bytes, length))

/* The cache opens only folders with open(), so there is no mode to pass on. */
WRAP(int, open, (const char *path, int how, ...), (path, how))

DECLARE(int, openat, (int at, const char *name, int how, ...))
{
    const bool is_nameless = (how & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, how);
    const mode_t mode = how & O_CREAT || is_nameless ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (is_nameless && faults.is_like_nfs) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return is_due(false) ? fail() : __real_openat(at, name, how, mode);
}

/* Always short, so that a fault can strike in the middle of a file. */
DECLARE(ssize_t, write, (int file, const void *bytes, size_t length))
{
    return is_due(false) ? fail() : __real_write(file, bytes, length < 128 ? length : 128);
}

/* Linux releases the descriptor even when close() fails. */
DECLARE(int, close, (int file))
{
    const int result = __real_close(file);
    return is_due(false) ? fail() : result;
}

DECLARE(int, renameat, (int at, const char *from, int to_at, const char *to))
{
    if (is_due(false))
        return fail();
    const int result = __real_renameat(at, from, to_at, to);
    return faults.rename_lies ? fail() : result;
}

DECLARE(int, scandirat, (int at, const char *name, void *files, void *filter, void *compare))
{
    faults.scans += name[0] == '.';
    return is_due(false) ? fail() : __real_scandirat(at, name, files, filter, compare);
}

DECLARE(void *, calloc, (size_t count, size_t size))
{
    return is_due(true) ? NULL : __real_calloc(count, size);
}

DECLARE(void *, realloc, (void *memory, size_t size))
{
    return is_due(true) ? NULL : __real_realloc(memory, size);
}
