/* IEEE arithmetic for the length of a call, whatever state the caller's thread is in. */
#ifndef KL_CPU_FLOAT_STATE_H
#define KL_CPU_FLOAT_STATE_H

#include "expr/environment.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

typedef struct kl_float_state {
    bool is_whole;
    unsigned vector_state;
    fenv_t environment;
} kl_float_state;

/*
 * On x86-64 the whole environment takes 230 ns to swap, because of the x87 unit. Only the math
 * library uses that, so code that never calls it swaps the vector unit's state alone.
 */
static inline void kl_float_state_enter(kl_float_state *saved, bool calls_library)
{
#if defined(__x86_64__)
    saved->is_whole = calls_library;
    saved->vector_state = _mm_getcsr();
    if (!calls_library) {
        if (!kl_is_default_environment())
            _mm_setcsr(_MM_MASK_MASK);
        return;
    }
#endif
    (void)calls_library;
    kl_enter_default_environment(&saved->environment);
}

static inline void kl_float_state_leave(const kl_float_state *saved)
{
#if defined(__x86_64__)
    if (!saved->is_whole) {
        if (_mm_getcsr() != saved->vector_state)
            _mm_setcsr(saved->vector_state);
        return;
    }
#endif
    kl_leave_default_environment(&saved->environment);
}

#endif
