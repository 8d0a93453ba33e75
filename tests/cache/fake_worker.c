/* A worker that misbehaves in the way that FAKE_WORKER names. It never reads its request.
 * Without that variable, it becomes the program that REAL_WORKER names. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/protocol.h"

static bool asked(const char *mode)
{
    const char *wanted = getenv("FAKE_WORKER");
    return wanted && strcmp(wanted, mode) == 0;
}

int main(void)
{
    kl_reply reply = {.greeting = KL_GREETING};
    const char *real = getenv("REAL_WORKER");
    if (real && !getenv("FAKE_WORKER"))
        execl(real, real, NULL);
    if (asked("killed"))
        raise(SIGKILL);
    if (asked("quit"))
        return 7;
    if (asked("deaf"))
        pause();
    if (asked("old"))
        reply = (kl_reply){.greeting = "kernlet 0.0.1 protocol 1"};
    if (asked("noise"))
        memset(&reply, 0xff, sizeof reply);
    if (asked("outcome"))
        reply.outcome = 99;
    if (asked("length"))
        reply.payload_length = -1;
    if (asked("archs"))
        reply.arch_count = KL_MAX_ARCHS + 1;
    if (asked("short"))
        reply.payload_length = 100;

    if (write(KL_WORKER_SOCKET, &reply, sizeof reply) < 0)
        return 1;
    if (asked("linger"))
        pause();
    return 0;
}
