/* Threads that the application knows nothing of. */
#ifndef KL_BASE_THREAD_H
#define KL_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread with signals blocked, so that they reach the application's own. */
bool kl_thread_create(pthread_t *thread, void *(*body)(void *), void *argument);

/* The same, for one that nobody joins. */
bool kl_thread_start(void *(*body)(void *), void *argument);

#endif
