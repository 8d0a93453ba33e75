#include "compiler/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/util.h"

enum { MAX_PAYLOAD_BYTES = 256 << 20, NO_EXIT_STATUS = -1, CANCEL_CHECK_MS = 20 };

typedef enum progress {
    ON_TRACK,
    HUNG_UP,
    TIMED_OUT,
    CANCELLED,
    OTHER_VERSION,
    RUBBISH,
    NO_MEMORY
} progress;

typedef struct session {
    const kl_terms *terms;
    pid_t pid;
    int socket;
    int64_t deadline_ms;
} session;

static int64_t milliseconds(void) { return kl_nanoseconds() / 1000000; }

/* An application that closed its standard streams may still print to their numbers. */
static int move_above_standard_streams(int descriptor)
{
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, KL_WORKER_SOCKET + 1);
    close(descriptor);
    return moved;
}

/* Returns 0 or an errno value, as do the next two. */
static int spawn_with_default_signals(const char *path, const posix_spawn_file_actions_t *actions,
                                      session *worker)
{
    posix_spawnattr_t attributes;
    int failure = posix_spawnattr_init(&attributes);
    if (failure)
        return failure;

    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    /* Where the application ignores the terminal's signals, so does its worker. */
    sigfillset(&signals);
    sigdelset(&signals, SIGHUP);
    sigdelset(&signals, SIGINT);
    sigdelset(&signals, SIGQUIT);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    /* Ctrl-C is for what the application is waiting on, so it must not reach the background. */
    const kl_terms *terms = worker->terms;
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (terms->is_cancelled ? POSIX_SPAWN_SETPGROUP : 0));

    char *const arguments[] = {(char *)path, NULL};
    failure = posix_spawn(&worker->pid, path, actions, &attributes, arguments,
                          terms->environment ? terms->environment : environ);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static int spawn(const char *path, int socket, session *worker)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, socket, KL_WORKER_SOCKET);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO && !failure; stream++)
        failure = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    if (!failure)
        failure = spawn_with_default_signals(path, &actions, worker);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* A socket rather than pipes, because only a socket can be written without risking SIGPIPE. */
static int start(const char *path, session *worker)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    const int ours = move_above_standard_streams(ends[0]);
    const int theirs = move_above_standard_streams(ends[1]);

    const int failure = ours < 0 || theirs < 0 ? EMFILE : spawn(path, theirs, worker);
    if (theirs >= 0)
        close(theirs);
    if (failure && ours >= 0)
        close(ours);
    worker->socket = ours;
    return failure;
}

/* Sends if `direction` is POLLOUT, and receives if it is POLLIN. */
static progress transfer(const session *worker, short direction, void *bytes, size_t length)
{
    for (char *next = bytes; length > 0;) {
        const ssize_t moved = direction == POLLOUT
                                  ? send(worker->socket, next, length, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : recv(worker->socket, next, length, MSG_DONTWAIT);
        if (moved > 0) {
            next += moved;
            length -= (size_t)moved;
            continue;
        }
        if (moved == 0 || (errno != EAGAIN && errno != EINTR))
            return HUNG_UP;

        const int64_t left_ms = worker->deadline_ms - milliseconds();
        if (left_ms <= 0)
            return TIMED_OUT;
        const atomic_bool *is_cancelled = worker->terms->is_cancelled;
        if (is_cancelled && *is_cancelled)
            return CANCELLED;
        struct pollfd ready = {.fd = worker->socket, .events = direction};
        poll(&ready, 1, (int)kl_min(left_ms, is_cancelled ? CANCEL_CHECK_MS : INT_MAX));
    }
    return ON_TRACK;
}

static progress receive_reply(const session *worker, kl_reply *reply, kl_buffer *payload)
{
    progress state = transfer(worker, POLLIN, reply->greeting, KL_GREETING_SIZE);
    if (state != ON_TRACK)
        return state;
    reply->greeting[KL_GREETING_SIZE - 1] = '\0';
    if (strncmp(reply->greeting, KL_GREETING_PREFIX, strlen(KL_GREETING_PREFIX)) != 0)
        return RUBBISH;
    if (strcmp(reply->greeting, KL_GREETING) != 0)
        return OTHER_VERSION;

    state = transfer(worker, POLLIN, (char *)reply + KL_GREETING_SIZE,
                     sizeof *reply - KL_GREETING_SIZE);
    if (state != ON_TRACK)
        return state;
    if ((uint32_t)reply->outcome >= KL_OUTCOME_COUNT ||
        (uint32_t)reply->arch_count > KL_MAX_ARCHS ||
        (uint32_t)reply->payload_length > MAX_PAYLOAD_BYTES)
        return RUBBISH;

    char *bytes = kl_buffer_extend(payload, (size_t)reply->payload_length);
    return bytes ? transfer(worker, POLLIN, bytes, (size_t)reply->payload_length) : NO_MEMORY;
}

static progress converse(const session *worker, const kl_request *request, const char *source,
                         kl_reply *reply, kl_buffer *payload)
{
    progress state = transfer(worker, POLLOUT, (void *)request, sizeof *request);
    if (state == ON_TRACK)
        state = transfer(worker, POLLOUT, (void *)source, (size_t)request->source_length);
    /* A worker that stopped listening may have said why. */
    return state == TIMED_OUT || state == CANCELLED ? state : receive_reply(worker, reply, payload);
}

/* There is no exit status where the application ignores SIGCHLD or reaps children itself. */
static int stop(pid_t worker)
{
    int status = 0;
    pid_t reaped = waitpid(worker, &status, WNOHANG);
    if (reaped == 0) {
        kill(worker, SIGKILL);
        reaped = (pid_t)TEMP_FAILURE_RETRY(waitpid(worker, &status, 0));
    }
    return reaped > 0 ? status : NO_EXIT_STATUS;
}

static void *stop_later(void *worker)
{
    stop((pid_t)(intptr_t)worker);
    return NULL;
}

static kernlet_status describe_death(const char *path, int status, kernlet_error *error)
{
    if (status == NO_EXIT_STATUS)
        return KL_FAIL(error, KERNLET_ERROR_COMPILE, "the worker %s ended before it answered",
                       path);
    return KL_FAIL(error, KERNLET_ERROR_COMPILE, "the worker %s ended before it answered (%s %d)",
                   path, WIFSIGNALED(status) ? "signal" : "exit status",
                   WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

kernlet_status kl_exchange(const char *path, const kl_terms *terms, const kl_request *request,
                           const char *source, kl_reply *reply, kl_buffer *payload,
                           kernlet_error *error)
{
    session worker = {.terms = terms,
                      .deadline_ms = milliseconds() + kl_min(terms->timeout_ms, INT64_MAX / 2)};
    const int failure = start(path, &worker);
    if (failure == ENOMEM)
        return KL_OUT_OF_MEMORY(error);
    if (failure)
        return KL_FAIL(error, KERNLET_ERROR_COMPILE, "cannot start the worker %s: %s", path,
                       strerror(failure));

    const progress state = converse(&worker, request, source, reply, payload);
    close(worker.socket);
    /* Taking down NVRTC's memory takes the system milliseconds. */
    if (state == ON_TRACK && terms->is_urgent &&
        kl_thread_start(stop_later, (void *)(intptr_t)worker.pid))
        return KERNLET_OK;
    const int exit_status = stop(worker.pid);
    switch (state) {
    case ON_TRACK:
        return KERNLET_OK;
    case HUNG_UP:
        return describe_death(path, exit_status, error);
    case TIMED_OUT:
        return KL_FAIL(error, KERNLET_ERROR_COMPILE,
                       "the worker %s did not answer within %" PRId64
                       " ms and was stopped; the option compile_timeout_ms sets this limit",
                       path, terms->timeout_ms);
    case CANCELLED:
        return KL_FAIL(error, KERNLET_ERROR_COMPILE, "the context closed during the compile");
    case OTHER_VERSION:
        return KL_FAIL(error, KERNLET_ERROR_COMPILE,
                       "the worker %s is %s, but the library is " KL_GREETING
                       "; install them together",
                       path, reply->greeting);
    case NO_MEMORY:
        return KL_OUT_OF_MEMORY(error);
    case RUBBISH:
        break;
    }
    return KL_FAIL(error, KERNLET_ERROR_COMPILE, "the worker %s gave an answer that makes no sense",
                   path);
}
