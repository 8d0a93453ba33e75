/* Shields the front end's arithmetic from the caller's rounding mode, flushing and traps. */
#ifndef KL_EXPR_ENVIRONMENT_H
#define KL_EXPR_ENVIRONMENT_H

#include <fenv.h>
#include <stdbool.h>

/* The arithmetic between these two belongs in a function that is not inlined, or it may move. */
static inline void kl_enter_default_environment(fenv_t *saved)
{
    fegetenv(saved);
    fesetenv(FE_DFL_ENV);
}

static inline void kl_leave_default_environment(const fenv_t *saved) { fesetenv(saved); }

/* Switching takes longer than a whole prologue, so code that runs on every call asks first. */
static inline bool kl_is_default_environment(void)
{
#if defined(__x86_64__)
    enum { STATUS_FLAGS = 0x3f, DEFAULT_CONTROLS = 0x1f80 };
    return (__builtin_ia32_stmxcsr() | STATUS_FLAGS) == (DEFAULT_CONTROLS | STATUS_FLAGS);
#else
    return false;
#endif
}

#endif
