/* What code is compiled for: architectures and math modes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "compiler/compiler.h"

static const char *prefix(bool is_ptx) { return is_ptx ? "compute_" : "sm_"; }

kernlet_status kl_arch_parse(const char *text, kl_arch *out_arch, kernlet_error *error)
{
    const bool is_ptx = text[0] == 'c';
    const size_t prefix_length = strlen(prefix(is_ptx));
    if (strncmp(text, prefix(is_ptx), prefix_length) == 0) {
        const char *digits = text + prefix_length;
        const size_t count = strspn(digits, "0123456789");
        if ((count == 2 || count == 3) && digits[0] != '0' && digits[count] == '\0') {
            *out_arch = (kl_arch){(int32_t)strtol(digits, NULL, 10), is_ptx};
            return KERNLET_OK;
        }
    }
    return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                   "'%s' is not an architecture such as sm_90, or compute_90 for PTX", text);
}

const char *kl_arch_name(kl_arch arch, char name[KL_ARCH_NAME_SIZE])
{
    snprintf(name, KL_ARCH_NAME_SIZE, "%s%d", prefix(arch.is_ptx), arch.number);
    return name;
}

const char *kl_math_options(int32_t math)
{
    switch (math) {
    case KERNLET_MATH_FAST:
        return "--std=c++17 --use_fast_math";
    case KERNLET_MATH_FTZ:
        return "--std=c++17 --fmad=false --ftz=true";
    default:
        return "--std=c++17 --fmad=false";
    }
}
