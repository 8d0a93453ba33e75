/* Holds our declarations of the driver against the toolkit's headers, where there are any. */
#include "cuda/driver.h"

#include <stdio.h>

#if __has_include(<cudaTypedefs.h>)
#include <cudaTypedefs.h>

#define SAME_CONSTANT(name, value) _Static_assert((int)(name) == (value), #name);
KL_CUDA_CONSTANTS(SAME_CONSTANT)

/* NOLINTBEGIN(bugprone-macro-parentheses): these are parts of type names. */
#define SAME_PROTOTYPE(name, version, parameters)                                                  \
    _Static_assert(__builtin_types_compatible_p(cu_result(*) parameters, PFN_##name##_v##version), \
                   #name);
/* NOLINTEND(bugprone-macro-parentheses) */
KL_CUDA_FUNCTIONS(SAME_PROTOTYPE)

#define SAME_FIELD(ours, theirs)                                                                   \
    _Static_assert(offsetof(cu_rectangle_copy, ours) == offsetof(CUDA_MEMCPY2D, theirs), #theirs)
SAME_FIELD(from.memory_type, srcMemoryType);
SAME_FIELD(from.device, srcDevice);
SAME_FIELD(from.pitch, srcPitch);
SAME_FIELD(to.memory_type, dstMemoryType);
SAME_FIELD(to.device, dstDevice);
SAME_FIELD(to.pitch, dstPitch);
SAME_FIELD(width, WidthInBytes);
SAME_FIELD(height, Height);

int main(void) { return sizeof(cu_rectangle_copy) != sizeof(CUDA_MEMCPY2D); }
#else
int main(void)
{
    puts("skipped: no CUDA headers");
    return 77;
}
#endif
