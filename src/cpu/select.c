/*
 * kl_cpu_select(), in one pass. A task stages what it keeps of a few blocks, learns from the task
 * before it how many were kept so far, tells the next, and then copies its own to the outputs.
 */
#include "base/error.h"
#include "base/util.h"
#include "cpu/call.h"

#include <pthread.h>
#include <sched.h>

enum {
    STAGE_BYTES = 256 << 10, /* The most that a task stages. */
    PATIENT_SPINS = 200,     /* After these, the task before is probably waiting for a core. */
    OCTET = 8
};

typedef struct select_call {
    kl_cpu_call base;
    const kl_selection *selection;
    int32_t filter; /* Which result it is. If it is the only one, positions are stored. */
    int32_t output_count;
    int32_t sizes[KERNLET_MAX_ARRAYS];
    int64_t stages_at[KERNLET_MAX_ARRAYS]; /* In a thread's scratch, which begins with offsets. */
    _Atomic int64_t tasks_counted;
    _Atomic int64_t kept; /* By those tasks. */
} select_call;

typedef uint16_t offset_octet __attribute__((vector_size(OCTET * sizeof(uint16_t))));

/* For each byte: which of its bits are set, and how many. */
static offset_octet set_bits[1 << OCTET];
static uint8_t set_bit_counts[1 << OCTET];

static void list_set_bits(void)
{
    for (int byte = 0; byte < 1 << OCTET; byte++)
        for (int bit = 0; bit < OCTET; bit++)
            if (byte >> bit & 1)
                set_bits[byte][set_bit_counts[byte]++] = (uint16_t)bit;
}

/* Lists where `tests` are true, without a branch on them, and scribbles on an octet past that. */
static int64_t list_kept(const char *tests, int64_t count, uint16_t *offsets)
{
    const char *first = memchr(tests, true, (size_t)count);
    int64_t at = first ? first - tests : count;
    int64_t kept = 0;
    offset_octet start = (offset_octet){0} + (uint16_t)at;
    for (; at + KL_GROUP <= count; at += KL_GROUP) {
        uint32_t bits = kl_pack_group(tests + at);
        for (int i = 0; i < KL_GROUP / OCTET; i++, bits >>= OCTET, start += OCTET) {
            const offset_octet some = set_bits[(uint8_t)bits] + start;
            memcpy(offsets + kept, &some, sizeof some);
            kept += set_bit_counts[(uint8_t)bits];
        }
    }
    for (; at < count; at++) {
        offsets[kept] = (uint16_t)at;
        kept += tests[at];
    }
    return kept;
}

static inline void gather_sized(char *to, const char *from, const uint16_t *offsets, int64_t count,
                                size_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + offsets[i] * size, size);
}

static void gather(char *to, const char *from, const uint16_t *offsets, int64_t count, int32_t size)
{
    if (size == 1)
        gather_sized(to, from, offsets, count, 1);
    else if (size == 2)
        gather_sized(to, from, offsets, count, 2);
    else if (size == 4)
        gather_sized(to, from, offsets, count, 4);
    else
        gather_sized(to, from, offsets, count, 8);
}

/* Adds to the `staged` elements those that the block keeps, and returns how many they are. */
static int64_t stage_block(select_call *call, kl_evaluator *evaluator, int64_t number,
                           int64_t staged)
{
    const kl_blocking *blocking = &call->base.schedule.blocking;
    kl_block block;
    kl_block_locate(blocking, number, &block);
    kl_evaluator_run(evaluator, &block);
    uint16_t *offsets = (uint16_t *)evaluator->scratch;
    const int64_t kept =
        list_kept(kl_evaluator_result(evaluator, &block, call->filter), block.count, offsets);

    if (call->filter == 0) {
        const int64_t first = kl_block_position(blocking->plan, &block, 0);
        int64_t *positions = (int64_t *)(evaluator->scratch + call->stages_at[0]) + staged;
        for (int64_t i = 0; i < kept; i++)
            positions[i] = first + offsets[i];
    }
    for (int32_t r = 0; r < call->filter; r++)
        gather(evaluator->scratch + call->stages_at[r] + staged * call->sizes[r],
               kl_evaluator_result(evaluator, &block, r), offsets, kept, call->sizes[r]);
    return kept;
}

/* Returns how many the earlier tasks kept. Each of them has begun, so the wait ends. */
static int64_t count_in_turn(select_call *call, int64_t task, int64_t staged)
{
    for (int64_t spins = 0; atomic_load(&call->tasks_counted) != task; spins++) {
        if (spins < PATIENT_SPINS)
            kl_relax();
        else
            sched_yield();
    }
    const int64_t earlier = atomic_fetch_add(&call->kept, staged);
    atomic_store(&call->tasks_counted, task + 1);
    return earlier;
}

static bool select_piece(kl_cpu_call *base, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    select_call *call = (select_call *)base;
    for (int64_t task = first; task < end; task++) {
        const int64_t end_block =
            kl_min((task + 1) * base->task_blocks, base->schedule.blocking.block_count);
        int64_t staged = 0;
        for (int64_t number = task * base->task_blocks; number < end_block; number++)
            staged += stage_block(call, evaluator, number, staged);

        const int64_t earlier = count_in_turn(call, task, staged);
        const int64_t stored = kl_min(staged, call->selection->capacity - earlier);
        for (int32_t r = 0; stored > 0 && r < call->output_count; r++)
            memcpy((char *)call->selection->outputs[r] + earlier * call->sizes[r],
                   evaluator->scratch + call->stages_at[r], (size_t)(stored * call->sizes[r]));
    }
    return true;
}

static void cut_into_tasks(select_call *call, const kl_program *program)
{
    const kl_blocking *blocking = &call->base.schedule.blocking;
    int64_t element_bytes = 0;
    for (int32_t r = 0; r < call->output_count; r++) {
        call->sizes[r] = kernlet_type_size(call->filter ? kl_result_type(program, r) : KERNLET_I64);
        element_bytes += call->sizes[r];
    }
    const int64_t fitting = STAGE_BYTES / kl_max(element_bytes * blocking->box_count, 1);
    call->base.task_blocks = kl_min(kl_max(fitting, 1), blocking->block_count);
    call->base.task_count = kl_divide_up(blocking->block_count, call->base.task_blocks);

    int64_t bytes = (blocking->box_count + OCTET) * (int64_t)sizeof(uint16_t);
    for (int32_t r = 0; r < call->output_count; r++) {
        call->stages_at[r] = kl_round_up(bytes, sizeof(int64_t));
        bytes = call->stages_at[r] + call->base.task_blocks * blocking->box_count * call->sizes[r];
    }
    call->base.scratch_bytes = (size_t)bytes;
}

kernlet_status kl_cpu_select(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job,
                             const kl_selection *selection, int64_t *out_count,
                             kernlet_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_set_bits);

    select_call call;
    kl_cpu_call_start(&call.base, code, job, KL_CUT_ALIGNED, select_piece);
    call.base.pace = KL_PACE_ABREAST;
    call.selection = selection;
    call.filter = job->program->result_count - 1;
    call.output_count = (int32_t)kl_max(call.filter, 1);
    atomic_init(&call.tasks_counted, 0);
    atomic_init(&call.kept, 0);
    cut_into_tasks(&call, job->program);

    KL_TRY(kl_cpu_share(cpu, &call.base, error));
    *out_count = atomic_load(&call.kept);
    return KERNLET_OK;
}
