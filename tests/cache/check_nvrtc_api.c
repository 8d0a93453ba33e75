/* Compiles only if each of our declarations of NVRTC has the type that the real header gives it. */
#include <nvrtc.h>

#include "compiler/nvrtc_api.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a type. */
#define HAS_TYPE(name, result, parameters) _Generic(&(name), result(*) parameters : 1, default : 0)
#define CHECK(result, name, parameters) _Static_assert(HAS_TYPE(name, result, parameters), #name);
KL_NVRTC_FUNCTIONS(CHECK)

_Static_assert(NVRTC_SUCCESS == 0, "the value that we test results against");
