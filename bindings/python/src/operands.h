/* Python objects as operands of a call, with all that must stay alive while it runs. */
#ifndef KL_PYTHON_OPERANDS_H
#define KL_PYTHON_OPERANDS_H

#include "route.h"

typedef struct kl_operand {
    kernlet_arg *arg;
    PyObject *name; /* Borrowed. */
    PyObject *array;
    kl_route route;

    /* What keeps the memory alive, besides `array`. Each is empty unless the route needs it. */
    PyObject *owner;
    kl_dl_managed *managed;
    bool has_view;

    bool is_on_gpu;
    bool is_read_only;

    /* Clearing the rest would take as long as reading an array, so it is set only where used. */
    Py_buffer view;
    int32_t device_type, device_id; /* DLPack's, for the exchange table. */
    void *exported_stream;
    union {
        bool truth;
        int64_t integer;
        uint64_t large_integer;
        double real;
    } number;
    int64_t shape[KERNLET_MAX_RANK];
    int64_t strides[KERNLET_MAX_RANK];
} kl_operand;

enum { KL_OPERANDS_IN_PLACE = 6 };

typedef struct kl_operands {
    int32_t count;
    kl_operand *items;
    kernlet_arg *args; /* Adjacent, as the library takes them. */
    kl_operand few_items[KL_OPERANDS_IN_PLACE];
    kernlet_arg few_args[KL_OPERANDS_IN_PLACE];
} kl_operands;

/* An empty list, which may be released. Cheaper than clearing the whole struct. */
static inline void kl_operands_init(kl_operands *list)
{
    list->count = 0;
    list->items = list->few_items;
    list->args = list->few_args;
}

/* Gives an empty list `count` operands, each KERNLET_ARG_NONE and without a name. */
bool kl_operands_resize(kl_operands *list, Py_ssize_t count);

/* Leaves the list empty. */
void kl_operands_release(kl_operands *list);

/* An exception names the operand. None leaves it as KERNLET_ARG_NONE. */
bool kl_operand_read(kl_operand *operand, PyObject *name, PyObject *object);

/* Fills an empty list from the option `out`: an array, a tuple or list of them, or None. */
bool kl_outputs_read(kl_operands *outputs, PyObject *out);

/* Replaces the pending exception by one that names the operand. Returns false. */
bool kl_operand_blame(const kl_operand *operand);

static inline bool kl_operand_is_host_element(const kl_operand *operand)
{
    return operand->arg->kind == KERNLET_ARG_ARRAY && operand->arg->rank == 0 &&
           !operand->is_on_gpu;
}

/* The first operand on a GPU, or NULL. */
const kl_operand *kl_first_on_gpu(const kl_operands *list);

#endif
