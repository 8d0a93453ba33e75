#include "api/sized.h"

#include "base/error.h"

#include <string.h>

/* Anything past this is an uninitialised field, not a struct of the future. */
enum { MAX_SIZE = 4096 };

static kernlet_status size_of(const void *theirs, const char *name, size_t *out_size,
                              kernlet_error *error)
{
    int32_t size = 0;
    if (theirs)
        memcpy(&size, theirs, sizeof size);
    if (size < 8 || size > MAX_SIZE || size % 4 != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "a %s is needed whose size field is set to sizeof(%s)", name, name);
    *out_size = (size_t)size;
    return KERNLET_OK;
}

kernlet_status kl_sized_read(void *ours, size_t our_size, const void *theirs, const char *name,
                             kernlet_error *error)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return KERNLET_OK;
    size_t size = 0;
    KL_TRY(size_of(theirs, name, &size, error));
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i] != 0)
            return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                           "the %s sets a field that kernlet %s does not know", name, KL_VERSION);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return KERNLET_OK;
}

kernlet_status kl_sized_write(void *theirs, const void *ours, size_t our_size, const char *name,
                              kernlet_error *error)
{
    const size_t skipped = sizeof(int32_t);
    size_t size = 0;
    KL_TRY(size_of(theirs, name, &size, error));
    memcpy((char *)theirs + skipped, (const char *)ours + skipped,
           (size < our_size ? size : our_size) - skipped);
    return KERNLET_OK;
}
