#include "cache/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"

enum { MAX_ENTRY_BYTES = 256 << 20 };

/* Makes each missing level. Another process may be doing the same, so the caller just reopens. */
static int make_folders(const char *path, kl_audience audience)
{
    const mode_t mode = audience == KL_FOR_EVERYONE ? 0755 : 0700;
    char level[PATH_MAX];
    snprintf(level, sizeof level, "%s", path);

    int first_failure = 0;
    for (char *end = level; *end;) {
        end = strchrnul(end + 1, '/');
        const char separator = *end;
        *end = '\0';
        if (mkdir(level, mode) == 0)
            chmod(level, mode);
        else if (errno != EEXIST && !first_failure)
            first_failure = errno;
        *end = separator;
    }
    return first_failure;
}

/* NULL for a folder that is safe to load code from. */
static const char *objection(const kl_folder *folder)
{
    struct stat about;
    if (fstat(folder->descriptor, &about) != 0)
        return strerror(errno);
    if (about.st_mode & S_IWOTH)
        return "any user may write to it, and it would hold code; 'chmod o-w' it or name another";
    if (folder->audience == KL_FOR_THIS_USER && about.st_uid != geteuid() && about.st_uid != 0)
        return "it belongs to another user; name it in KERNLET_CACHE_PATH to read from it";
    return NULL;
}

kernlet_status kl_folder_open(const char *path, kl_audience audience, kl_if_absent if_absent,
                              kl_folder *folder, kernlet_error *error)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    *folder = (kl_folder){path, audience, open(path, flags)};

    int cause = 0;
    if (folder->descriptor < 0 && errno == ENOENT) {
        if (if_absent == KL_ABSENT_IS_EMPTY)
            return KERNLET_OK;
        if (if_absent == KL_ABSENT_IS_MADE) {
            cause = make_folders(path, audience);
            folder->descriptor = open(path, flags);
        }
    }
    const char *problem =
        folder->descriptor < 0 ? strerror(cause ? cause : errno) : objection(folder);
    if (!problem)
        return KERNLET_OK;
    kl_folder_close(folder);
    return KL_FAIL(error, KERNLET_ERROR_FILE, "cannot use the cache folder %s: %s", path, problem);
}

void kl_folder_close(kl_folder *folder)
{
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    folder->descriptor = -1;
}

bool kl_folder_has_shelf(const char *path, const kl_key *key)
{
    char name[KL_SHELF_NAME_SIZE];
    char shelf[PATH_MAX];
    return snprintf(shelf, sizeof shelf, "%s/%s", path, kl_shelf_name(key, name)) < PATH_MAX &&
           stat(shelf, &(struct stat){0}) == 0;
}

static bool read_file(int descriptor, kl_buffer *file)
{
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode) || (about.st_mode & S_IWOTH) ||
        about.st_size > MAX_ENTRY_BYTES || !kl_buffer_extend(file, (size_t)about.st_size))
        return false;
    for (size_t done = 0; done < file->length;) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(read(descriptor, file->data + done, file->length - done));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool kl_folder_read_file(const kl_folder *folder, const char *name, kl_buffer *file)
{
    if (folder->descriptor < 0)
        return false;
    /* O_NONBLOCK, in case the name is a FIFO's. */
    const int descriptor = openat(folder->descriptor, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    kl_buffer_release(file);
    const bool is_whole = read_file(descriptor, file);
    close(descriptor);
    return is_whole;
}

bool kl_folder_read(const kl_folder *folder, const kl_key *key, kl_buffer *file, kl_entry *entry)
{
    char name[KL_ENTRY_NAME_SIZE];
    struct stat shelf;
    return kl_folder_read_file(folder, kl_entry_name(key, name), file) &&
           fstatat(folder->descriptor, kl_shelf_name(key, name), &shelf, 0) == 0 &&
           !(shelf.st_mode & S_IWOTH) && kl_entry_decode(file, key, entry);
}

int kl_folder_remove(const kl_folder *folder, const kl_key *key)
{
    char name[KL_ENTRY_NAME_SIZE];
    const int failure = unlinkat(folder->descriptor, kl_entry_name(key, name), 0) == 0 ? 0 : errno;
    unlinkat(folder->descriptor, kl_shelf_name(key, name), AT_REMOVEDIR);
    return failure;
}

/* The modification time stands for the last use, since many systems keep no access time. */
void kl_folder_touch(const kl_folder *folder, const kl_key *key)
{
    char name[KL_ENTRY_NAME_SIZE];
    utimensat(folder->descriptor, kl_entry_name(key, name), NULL, AT_SYMLINK_NOFOLLOW);
}

int kl_write_all(int descriptor, const char *bytes, size_t length, int64_t final_size)
{
    /* Writing past this limit would raise SIGXFSZ in the application. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)final_size > limit.rlim_cur)
        return EFBIG;

    for (size_t done = 0; done < length;) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes + done, length - done));
        if (count <= 0)
            return count < 0 ? errno : EIO;
        done += (size_t)count;
    }
    return 0;
}

/* Fills a new file and makes the shelf for it. Returns 0 or an errno value, as do the next two. */
static int prepare(const kl_folder *folder, const kl_key *key, int descriptor,
                   const kl_buffer *file)
{
    const bool is_public = folder->audience == KL_FOR_EVERYONE;
    const int failure = kl_write_all(descriptor, file->data, file->length, (int64_t)file->length);
    if (failure)
        return failure;
    /* Only precompiled code waits for the disk. Any other entry that a power cut tears fails its
     * checksum and is compiled again. */
    if (is_public && (fchmod(descriptor, 0644) != 0 || fsync(descriptor) != 0))
        return errno;
    char shelf[KL_SHELF_NAME_SIZE];
    if (mkdirat(folder->descriptor, kl_shelf_name(key, shelf), 0755) != 0)
        return errno == EEXIST ? 0 : errno;
    return is_public && fchmodat(folder->descriptor, shelf, 0755, 0) != 0 ? errno : 0;
}

/* The file has no name until it is whole, so a writer that dies leaves nothing behind. */
static int write_and_link(const kl_folder *folder, const kl_key *key, const kl_buffer *file)
{
    const int descriptor = openat(folder->descriptor, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0644);
    if (descriptor < 0)
        return errno;
    char handle[32];
    char name[KL_ENTRY_NAME_SIZE];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", descriptor);
    int failure = prepare(folder, key, descriptor, file);
    if (!failure && linkat(AT_FDCWD, handle, folder->descriptor, kl_entry_name(key, name),
                           AT_SYMLINK_FOLLOW) != 0)
        failure = errno;
    close(descriptor);
    return failure;
}

/* Replaces an entry, and serves file systems that have no nameless files, such as NFS. */
static int write_and_rename(const kl_folder *folder, const kl_key *key, const kl_buffer *file)
{
    char name[KL_ENTRY_NAME_SIZE];
    char temporary[80];
    snprintf(temporary, sizeof temporary, KL_TEMPORARY_PREFIX "%.8s-%d-%" PRIx64,
             kl_entry_name(key, name), gettid(), kl_nanoseconds());
    const int descriptor =
        openat(folder->descriptor, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (descriptor < 0)
        return errno;

    int failure = prepare(folder, key, descriptor, file);
    if (close(descriptor) != 0 && !failure)
        failure = errno;
    if (!failure && renameat(folder->descriptor, temporary, folder->descriptor, name) != 0)
        failure = errno;
    if (failure)
        unlinkat(folder->descriptor, temporary, 0);
    return failure;
}

kernlet_status kl_folder_publish(const kl_folder *folder, const kl_entry *entry, int64_t *out_bytes,
                                 kernlet_error *error)
{
    kl_buffer file = {0};
    kl_entry_encode(entry, &file);
    int failure = file.failed ? ENOMEM : write_and_link(folder, &entry->key, &file);
    if (failure && !file.failed)
        failure = write_and_rename(folder, &entry->key, &file);
    *out_bytes = (int64_t)file.length;

    /* NFS can report failure for a rename that took place. */
    kl_entry published;
    if (failure && kl_folder_read(folder, &entry->key, &file, &published))
        failure = 0;
    kl_buffer_release(&file);

    if (failure == ENOMEM)
        return KL_OUT_OF_MEMORY(error);
    if (failure)
        return KL_FAIL(error, KERNLET_ERROR_FILE, "cannot write to the cache folder %s: %s",
                       folder->path, strerror(failure));
    return KERNLET_OK;
}
