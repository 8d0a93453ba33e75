#include "cache/errand.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"
#include "cache/supply_state.h"

/* The owner and the thread share no lock, so a fork at any moment leaves none held. */
struct kl_errand {
    _Atomic int32_t references; /* The owner's and the thread's. */
    atomic_bool is_done;
    sem_t done;
    pid_t process;

    kl_supply *supply;
    kl_compiler *compiler;
    kl_consumer gpu;
    kl_order order;
    kl_buffer source;
    kl_buffer texts; /* What the order's recipe points to. */

    kernlet_status status;
    kernlet_error error;
    kl_code code;
};

static void destroy(kl_errand *errand)
{
    sem_destroy(&errand->done);
    kl_compiler_close(errand->compiler);
    kl_buffer_release(&errand->source);
    kl_buffer_release(&errand->texts);
    kl_buffer_release(&errand->code.image);
    free(errand);
}

void kl_errand_abandon(kl_errand *errand)
{
    if (errand && atomic_fetch_sub(&errand->references, 1) == 1)
        destroy(errand);
}

static void *run(void *argument)
{
    kl_errand *errand = argument;
    kl_supply *supply = errand->supply;
    errand->status = kl_supply_compile(supply, errand->compiler, &errand->order, &errand->gpu, "",
                                       &errand->code, &errand->error);
    if (errand->status == KERNLET_OK && !supply->is_closed)
        kl_supply_store(supply, &errand->order, &errand->code);
    kl_supply_release(supply);

    errand->is_done = true;
    sem_post(&errand->done);
    kl_errand_abandon(errand);
    return NULL;
}

static bool copy_order(const kl_order *order, kl_errand *errand)
{
    errand->order = *order;
    errand->order.source = &errand->source;
    kl_buffer_append(&errand->source, order->source->data, order->source->length);
    kl_recipe_write(&order->recipe, &errand->texts);
    return !order->source->failed && !errand->source.failed && !errand->texts.failed &&
           kl_recipe_read(errand->texts.data, errand->texts.length, &errand->order.recipe);
}

static kl_errand *start(kl_supply *supply, const kl_order *order, const kl_consumer *consumer)
{
    kl_errand *errand = calloc(1, sizeof *errand);
    if (!errand)
        return NULL;
    sem_init(&errand->done, 0, 0);
    errand->references = 2;
    errand->process = getpid();
    errand->supply = supply;
    errand->gpu = (kl_consumer){.arch = consumer->arch, .driver_version = consumer->driver_version};
    errand->compiler = kl_compiler_for_background(supply->compiler, &supply->is_closed);
    if (errand->compiler && copy_order(order, errand) && kl_thread_start(run, errand))
        return errand;
    destroy(errand);
    return NULL;
}

kl_errand *kl_supply_begin(kl_supply *supply, const kl_order *order, const kl_consumer *consumer)
{
    int32_t references = supply->references;
    do {
        if (references > KL_MAX_ERRANDS)
            return NULL;
    } while (!atomic_compare_exchange_weak(&supply->references, &references, references + 1));

    kl_errand *errand = start(supply, order, consumer);
    if (!errand)
        supply->references--;
    return errand;
}

bool kl_errand_is_done(const kl_errand *errand) { return errand->is_done; }

static kernlet_status await(kl_errand *errand, kernlet_error *error)
{
    if (!errand->is_done && errand->process != getpid())
        return KL_FAIL(
            error, KERNLET_ERROR_COMPILE,
            "the kernel was being compiled for the process that this one was forked from");
    while (!errand->is_done)
        sem_wait(&errand->done);
    if (errand->status != KERNLET_OK && error)
        *error = errand->error;
    return errand->status;
}

kernlet_status kl_errand_finish(kl_errand *errand, const kl_consumer *consumer,
                                kernlet_error *error)
{
    kernlet_status status = await(errand, error);
    if (status == KERNLET_OK)
        status = kl_offer(consumer, &errand->code, error);
    kl_errand_abandon(errand);
    return status;
}
