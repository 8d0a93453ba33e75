#include "base/thread.h"

#include <signal.h>

bool kl_thread_create(pthread_t *thread, void *(*body)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    /*
     * A fault, such as from a mapped file that was cut short, can only go to the thread that caused
     * it, and if blocked would bypass the application's handler.
     */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool kl_thread_start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    const bool started = kl_thread_create(&thread, body, argument);
    if (started)
        pthread_detach(thread);
    return started;
}
