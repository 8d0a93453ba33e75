#include "reliability/allocations.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MAX_BLOCKS = 1 << 16 };

static atomic_int countdown;
static _Atomic(const char *) victim;

/* A list rather than a count, since the library also frees what the C library allocated. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks[MAX_BLOCKS];
static atomic_int block_count;

void allocations_fail(int position)
{
    victim = NULL;
    countdown = position;
}

const char *allocations_victim(void) { return victim; }

int allocations_held(void) { return block_count; }

static bool fails(const char *function)
{
    if (countdown <= 0 || atomic_fetch_sub(&countdown, 1) != 1)
        return false;
    victim = function;
    errno = ENOMEM;
    return true;
}

/* Stored inverted, so that the list hides no leak from LeakSanitizer. */
static void *disguise(void *block) { return (void *)~(size_t)block; }

static void *note(void *block)
{
    pthread_mutex_lock(&lock);
    if (block_count == MAX_BLOCKS)
        abort();
    if (block)
        blocks[block_count++] = disguise(block);
    pthread_mutex_unlock(&lock);
    return block;
}

static void *forget(void *block)
{
    pthread_mutex_lock(&lock);
    for (int i = block_count - 1; block && i >= 0; i--) {
        if (blocks[i] == disguise(block)) {
            blocks[i] = blocks[--block_count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return block;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */
#define DECLARE(result, name, parameters)                                                          \
    result __real_##name parameters;                                                               \
    __attribute__((visibility("default"))) result __wrap_##name parameters

#define ALLOCATOR(name, parameters, arguments)                                                     \
    DECLARE(void *, name, parameters)                                                              \
    {                                                                                              \
        return fails(#name) ? NULL : note(__real_##name arguments);                                \
    }

#define RELEASER(name)                                                                             \
    DECLARE(void, name, (void *block)) { __real_##name(forget(block)); }
/* NOLINTEND(bugprone-macro-parentheses) */

ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
ALLOCATOR(realloc, (void *block, size_t size), (forget(block), size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATOR(strdup, (const char *text), (text))
ALLOCATOR(newlocale, (int mask, const char *name, locale_t base), (mask, name, base))
ALLOCATOR(ffi_closure_alloc, (size_t size, void **code), (size, code))
RELEASER(free)
RELEASER(freelocale)
RELEASER(ffi_closure_free)

DECLARE(int, posix_memalign, (void **block, size_t alignment, size_t size))
{
    *block = __wrap_aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
    return *block ? 0 : ENOMEM;
}

DECLARE(int, pthread_create,
        (pthread_t * thread, const pthread_attr_t *attributes, void *(*body)(void *), void *user))
{
    return fails("pthread_create") ? EAGAIN : __real_pthread_create(thread, attributes, body, user);
}
