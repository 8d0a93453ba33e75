#include "expr/graph.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_TABLE_SIZE = 128 };

static uint64_t identifying_bits(const kl_node *node)
{
    return node->opcode == KL_CONSTANT ? node->bits : 0;
}

static bool is_same(const kl_node *a, const kl_node *b)
{
    return a->opcode == b->opcode && a->type == b->type &&
           identifying_bits(a) == identifying_bits(b) &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Where the table has this node, or would put it. */
static kl_id *place_of(const kl_graph *graph, const kl_node *node)
{
    uint64_t hash = mix((uint64_t)node->opcode << 8 | (uint32_t)node->type, identifying_bits(node));
    for (int32_t i = 0; i < 3; i++)
        hash = mix(hash, (uint32_t)node->operands[i]);
    for (;; hash++) {
        kl_id *place = &graph->table[hash & (uint64_t)(graph->table_size - 1)];
        if (!*place || is_same(kl_at(graph, *place), node))
            return place;
    }
}

static bool resize_table(kl_graph *graph, int32_t size)
{
    kl_id *table = calloc((size_t)size, sizeof *table);
    if (!table)
        return false;
    free(graph->table);
    graph->table = table;
    graph->table_size = size;
    for (kl_id id = 1; id < graph->count; id++)
        *place_of(graph, kl_at(graph, id)) = id;
    return true;
}

static kl_id intern(kl_graph *graph, kl_node node)
{
    if (!graph->failed && 2 * graph->count >= graph->table_size)
        graph->failed = !resize_table(graph, 2 * graph->table_size);
    if (graph->failed)
        return 0;

    kl_id *place = place_of(graph, &node);
    if (*place)
        return *place;
    node.range = kl_type_range(node.type);
    if (node.opcode == KL_CONSTANT && kl_is_integer(node.type))
        node.range.least = node.range.most = kl_integer_from_bits(node.type, node.bits);
    kl_buffer_append(&graph->nodes, &node, sizeof node);
    graph->failed = graph->nodes.failed;
    if (!graph->failed)
        *place = graph->count++;
    return *place;
}

bool kl_graph_start(kl_graph *graph)
{
    *graph = (kl_graph){.count = 1};
    const kl_node placeholder = {.opcode = KL_CONSTANT, .type = KERNLET_BOOL};
    kl_buffer_append(&graph->nodes, &placeholder, sizeof placeholder);
    return !graph->nodes.failed && resize_table(graph, FIRST_TABLE_SIZE);
}

void kl_graph_release(kl_graph *graph)
{
    kl_buffer_release(&graph->nodes);
    free(graph->table);
}

kl_id kl_constant(kl_graph *graph, kernlet_type type, uint64_t bits)
{
    return intern(graph, (kl_node){.opcode = KL_CONSTANT, .type = type, .bits = bits});
}

kl_id kl_scalar_leaf(kl_graph *graph, kernlet_type type, int32_t parameter, uint64_t bits)
{
    return intern(graph, (kl_node){.opcode = KL_UNIFORM,
                                   .type = type,
                                   .operands = {parameter},
                                   .bits = bits,
                                   .stage = KL_STAGE_CALL});
}

kl_id kl_input_leaf(kl_graph *graph, kernlet_type type, int32_t parameter, int32_t axis)
{
    return intern(graph, (kl_node){.opcode = KL_INPUT,
                                   .type = type,
                                   .operands = {parameter, axis},
                                   .stage = KL_STAGE_ELEMENT});
}

kl_id kl_emit(kl_graph *graph, kl_opcode opcode, kl_id a, kl_id b, kl_id c)
{
    const int32_t arity = kl_opcodes[opcode].arity;
    kl_node node = {.opcode = opcode,
                    .type = kl_opcodes[opcode].type,
                    .operands = {a, arity > 1 ? b : 0, arity > 2 ? c : 0}};
    uint64_t bits[3];
    for (int32_t i = 0; i < 3; i++) {
        const kl_node *operand = kl_at(graph, node.operands[i]);
        bits[i] = operand->bits;
        if (operand->stage > node.stage)
            node.stage = operand->stage;
        if (operand->height >= node.height)
            node.height = operand->height + 1;
    }
    if (node.stage != KL_STAGE_ELEMENT)
        node.bits = kl_evaluate(opcode, bits[0], bits[1], bits[2]);
    return node.stage == KL_STAGE_CONSTANT ? kl_constant(graph, node.type, node.bits)
                                           : intern(graph, node);
}

kl_id kl_bound(kl_graph *graph, kl_id id, kl_range range)
{
    kl_node *node = kl_at(graph, id);
    if (node->stage == KL_STAGE_CONSTANT)
        return id;
    if (range.least > node->range.least && range.least <= node->range.most)
        node->range.least = range.least;
    if (range.most < node->range.most && range.most >= node->range.least)
        node->range.most = range.most;
    return id;
}

bool kl_decide(kl_graph *graph, kl_id condition)
{
    kl_node *node = kl_at(graph, condition);
    if (node->stage == KL_STAGE_CALL)
        node->guard = node->bits ? KL_MUST_BE_TRUE : KL_MUST_BE_FALSE;
    return node->bits;
}
