/*
 * A call runs on the stream of its first array on a GPU. These functions order it with the streams
 * of the others, so that no library reads, reuses or frees an array too early.
 */
#ifndef KL_PYTHON_STREAMS_H
#define KL_PYTHON_STREAMS_H

#include "operands.h"

typedef struct kl_streams {
    const kl_operands *lists[2]; /* Inputs and outputs. */
    const kl_operand *leader;    /* NULL for work on the CPU. */
    void *stream;
} kl_streams;

/* Chooses the stream, and makes it wait for the work that produces each array. */
bool kl_streams_enter(kl_streams *streams, const kl_operands *inputs, const kl_operands *outputs);

/* After queuing work: makes each array's library wait for it, or else waits for it here. */
bool kl_streams_leave(const kl_streams *streams);

#endif
