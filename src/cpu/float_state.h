/* IEEE arithmetic for the length of a call, whatever state the caller's thread is in. */
#ifndef KL_CPU_FLOAT_STATE_H
#define KL_CPU_FLOAT_STATE_H

#include <errno.h>
#include <fenv.h>

typedef struct kl_float_state {
    int error_number;
    fenv_t environment;
} kl_float_state;

static inline void kl_float_state_enter(kl_float_state *saved)
{
    saved->error_number = errno;
    fegetenv(&saved->environment);
    fesetenv(FE_DFL_ENV);
}

static inline void kl_float_state_leave(const kl_float_state *saved)
{
    fesetenv(&saved->environment);
    errno = saved->error_number;
}

#endif
