/*
 * Operations on machine types, while a program is being built. Equal operations share a node, and
 * one that involves no array is evaluated at once.
 */
#ifndef KL_EXPR_GRAPH_H
#define KL_EXPR_GRAPH_H

#include "base/buffer.h"
#include "expr/opcodes.h"
#include "expr/types.h"

/* A node's position in its graph. Operands come before their users. */
typedef int32_t kl_id;

/* When a node's value becomes known. */
typedef enum kl_stage { KL_STAGE_CONSTANT, KL_STAGE_CALL, KL_STAGE_ELEMENT } kl_stage;

typedef enum kl_guard { KL_UNGUARDED, KL_MUST_BE_FALSE, KL_MUST_BE_TRUE } kl_guard;

typedef struct kl_node {
    kl_range range; /* Of an integer: holds for every element and every call. */
    uint64_t bits;  /* Its value; at KL_STAGE_CALL, for the scalars that the graph was given. */
    kl_opcode opcode;
    kernlet_type type;
    kl_id operands[3]; /* For KL_UNIFORM and KL_INPUT: a parameter and an axis instead. */
    int32_t height;    /* The longest path to a leaf. */
    kl_stage stage;
    kl_guard guard;
} kl_node;

/* Once memory has run out, every function returns node 0, so one check at the end is enough. */
typedef struct kl_graph {
    kl_buffer nodes; /* Of kl_node. */
    kl_id *table;    /* Open addressing; 0 marks a free place. */
    int32_t count, table_size;
    bool failed;
} kl_graph;

/* Returns false if memory ran out. Release the graph either way. */
bool kl_graph_start(kl_graph *graph);
void kl_graph_release(kl_graph *graph);

/* Valid until the next node is added. */
static inline kl_node *kl_at(const kl_graph *graph, kl_id id)
{
    return (kl_node *)graph->nodes.data + id;
}

static inline bool kl_is_known(const kl_graph *graph, kl_id id)
{
    return kl_at(graph, id)->stage == KL_STAGE_CONSTANT;
}

kl_id kl_constant(kl_graph *graph, kernlet_type type, uint64_t bits);
kl_id kl_scalar_leaf(kl_graph *graph, kernlet_type type, int32_t parameter, uint64_t bits);
kl_id kl_input_leaf(kl_graph *graph, kernlet_type type, int32_t parameter, int32_t axis);

/* Operands past the opcode's arity are ignored. */
kl_id kl_emit(kl_graph *graph, kl_opcode opcode, kl_id a, kl_id b, kl_id c);

static inline kl_id kl_emit1(kl_graph *graph, kl_opcode opcode, kl_id a)
{
    return kl_emit(graph, opcode, a, 0, 0);
}

/* Records that an integer node lies within `range`, and returns the node. */
kl_id kl_bound(kl_graph *graph, kl_id id, kl_range range);

/*
 * The value of a bool node that involves no array. If it involves a scalar, the program will serve
 * only the calls for which it comes out the same.
 */
bool kl_decide(kl_graph *graph, kl_id condition);

#endif
