/* The expression and its NAME=FILE and NAME=NUMBER operands. */
#ifndef KERNLET_CLI_OPERANDS_H
#define KERNLET_CLI_OPERANDS_H

#include "array.h"
#include "number.h"

typedef struct operand {
    char *name;
    bool is_array;
    array elements;
    number scalar;
} operand;

typedef struct operands {
    const char *expression; /* NULL for a load without one. */
    char *parameters;       /* The declarations that match, such as "f32 x[], number limit". */
    int32_t count;
    operand *items;
    kernlet_arg *args;
} operands;

/* The expression may stand anywhere among the words. */
operands operands_read(kernlet_op op, char *const *words, int word_count);
void operands_release(operands *given);

#endif
