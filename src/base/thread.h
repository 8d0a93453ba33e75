/* Threads that the application knows nothing of. */
#ifndef KL_BASE_THREAD_H
#define KL_BASE_THREAD_H

#include <stdbool.h>

/* Starts a detached thread with all signals blocked, so that they reach the application's own. */
bool kl_thread_start(void *(*body)(void *), void *argument);

#endif
