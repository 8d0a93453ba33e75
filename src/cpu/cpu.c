/* Opens and closes the back end. */
#include "base/error.h"
#include "cpu/call.h"

#include <sched.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024 };

static int64_t usable_cores(void)
{
    cpu_set_t cores;
    /* This fails under a filter of system calls, or with more cores than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

kernlet_status kl_cpu_open(int32_t threads, kl_cpu **out_cpu, kernlet_error *error)
{
    if (threads < 0 || threads > MAX_THREADS)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "threads is %d, but must be from 1 to %d, or 0 for every core", threads,
                       MAX_THREADS);
    kl_cpu *cpu = aligned_alloc(alignof(kl_cpu), sizeof *cpu);
    if (!cpu)
        return KL_OUT_OF_MEMORY(error);
    memset(cpu, 0, sizeof *cpu);
    cpu->threads = threads > 0 ? threads : (int32_t)usable_cores();
    cpu->pool = kl_pool_create(cpu->threads - 1);
    if (!cpu->pool) {
        free(cpu);
        return KL_OUT_OF_MEMORY(error);
    }
    *out_cpu = cpu;
    return KERNLET_OK;
}

void kl_cpu_close(kl_cpu *cpu)
{
    if (!cpu)
        return;
    kl_pool_destroy(cpu->pool);
    kl_workspaces_release(&cpu->workspaces);
    free(cpu);
}

void kl_cpu_describe(const kl_cpu *cpu, kl_buffer *text)
{
    kl_buffer_print(text, "%s, %d thread%s", kl_isa_at(0)->name, cpu->threads,
                    cpu->threads == 1 ? "" : "s");
}
