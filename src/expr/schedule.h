/* Turns a finished graph into a program, and the prologue that computes its uniforms. */
#ifndef KL_EXPR_SCHEDULE_H
#define KL_EXPR_SCHEDULE_H

#include "expr/expr.h"
#include "expr/graph.h"

/*
 * Fills in a program whose results name nodes of the graph; afterwards they name instructions.
 * The order depends only on what the results compute, so equal meanings give equal programs.
 */
kernlet_status kl_schedule(const kl_graph *graph, kl_program *program, kernlet_error *error);

/* `uniforms` lists the node behind each of the program's uniforms. Release with free(). */
kernlet_status kl_prologue_build(const kl_graph *graph, const kl_id *uniforms, int32_t count,
                                 struct kl_prologue **out_prologue, kernlet_error *error);

#endif
