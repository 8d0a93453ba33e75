/* The CPU back end: evaluates a program block by block, with SIMD and threads. */
#ifndef KL_CPU_CPU_H
#define KL_CPU_CPU_H

#include "base/buffer.h"
#include "layout/job.h"

/* A context's threads. They start with the first large job, serve concurrent callers and survive
 * fork. */
typedef struct kl_cpu kl_cpu;

/* `threads` of 0 means the cores that this process may use. */
kernlet_status kl_cpu_open(int32_t threads, kl_cpu **out_cpu, kernlet_error *error);
void kl_cpu_close(kl_cpu *cpu);
void kl_cpu_describe(const kl_cpu *cpu, kl_buffer *text);

/* A program made ready to run. Threads may share it; the program must outlive it. */
typedef struct kl_cpu_code kl_cpu_code;

kernlet_status kl_cpu_code_create(const kl_program *program, kl_cpu_code **out_code,
                                  kernlet_error *error);
void kl_cpu_code_destroy(kl_cpu_code *code);

/* No view may need a snapshot. An output may be exactly an input. */
kernlet_status kl_cpu_map(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job, kernlet_error *error);

/* Gives the position in the plan's row-major order, or -1. */
kernlet_status kl_cpu_search(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job, kl_search search,
                             int64_t *out_position, kernlet_error *error);

/*
 * Writes the output views if the plan has lines, and otherwise `totals`. Sets `*out_is_empty` if a
 * filter left an extreme with no elements; `totals` are then left alone.
 */
kernlet_status kl_cpu_reduce(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job,
                             const kl_reduction *reduction, const kl_totals *totals,
                             bool *out_is_empty, kernlet_error *error);

kernlet_status kl_cpu_select(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job,
                             const kl_selection *selection, int64_t *out_count,
                             kernlet_error *error);

#endif
