#include "cache/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[PATH_MAX];

const char *built(const char *relative)
{
    static char path[2 * PATH_MAX];
    char program[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", program));
    snprintf(path, sizeof path, "%.*s/../%s", (int)(strrchr(program, '/') - program), program,
             relative);
    return path;
}

int enter_scratch(void **state)
{
    (void)state;
    static const char *const variables[] = {
        "KERNLET_CACHE_DIR", "KERNLET_CACHE_PATH", "XDG_CACHE_HOME",     "CUDA_HOME",
        "CUDA_PATH",         "CONDA_PREFIX",       "VIRTUAL_ENV",        "HOME",
        "FAKE_WORKER",       "FAKE_NVRTC_ARCHS",   "FAKE_NVRTC_VERSION",
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        unsetenv(variables[i]);
    setenv("KERNLET_NVRTC", built("lib/fake/libnvrtc.so.12"), 1);
    umask(022);
    snprintf(scratch, sizeof scratch, "/tmp/kernlet-test-XXXXXX");
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int leave_scratch(void **state)
{
    (void)state;
    AWAIT(has_no_child())
    return chdir("/") || nftw(scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS) ? -1 : 0;
}

void put_file(const char *path, const void *bytes, size_t length)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0755);
    }
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

kl_buffer get_file(const char *path)
{
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    kl_buffer bytes = {0};
    assert_non_null(kl_buffer_extend(&bytes, (size_t)about.st_size));
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fread(bytes.data, 1, bytes.length, file), bytes.length);
    fclose(file);
    return bytes;
}

void copy_file(const char *from, const char *to)
{
    kl_buffer bytes = get_file(from);
    put_file(to, bytes.data, bytes.length);
    assert_int_equal(chmod(to, 0755), 0);
    kl_buffer_release(&bytes);
}

static int measure(const char *pattern, int64_t *out_bytes)
{
    glob_t matches;
    if (glob(pattern, GLOB_NOSORT, NULL, &matches) != 0)
        return 0;
    struct stat about;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (stat(matches.gl_pathv[i], &about) == 0)
            *out_bytes += about.st_size;
    const int count = (int)matches.gl_pathc;
    globfree(&matches);
    return count;
}

int count_files(const char *pattern) { return measure(pattern, &(int64_t){0}); }

int64_t count_bytes(const char *pattern)
{
    int64_t bytes = 0;
    measure(pattern, &bytes);
    return bytes;
}

int start_child(bool (*body)(void))
{
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* A failed assertion must end the child, not carry on with its parent's tests. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        _exit(body() ? 0 : 1);
    }
    return child;
}

bool has_no_child(void)
{
    siginfo_t about;
    return waitid(P_ALL, 0, &about, WEXITED | WNOHANG | WNOWAIT) < 0 && errno == ECHILD;
}

int finish_child(int child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}
