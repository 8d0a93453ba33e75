/* The operations as Python sees them: what each returns, and which options it takes. */
#ifndef KL_PYTHON_OPERATIONS_H
#define KL_PYTHON_OPERATIONS_H

#include "module.h"

/* Along an axis, every operation gives arrays. */
typedef enum kl_gives {
    KL_GIVES_MATCH, /* An index, or None. */
    KL_GIVES_TRUTH,
    KL_GIVES_COUNT,
    KL_GIVES_POSITION, /* An index, which the library writes as an output. */
    KL_GIVES_TOTALS,
    KL_GIVES_SELECTION,
    KL_GIVES_ARRAYS
} kl_gives;

/* The first four shape the kernel, so a compiled one has them already. */
#define KL_OPTIONS(X) X(math) X(compile) X(dtype) X(filter) X(axis) X(out)

#define KL_OPTION_ENUMERATOR(name) KL_OPTION_##name,
typedef enum kl_option { KL_OPTIONS(KL_OPTION_ENUMERATOR) KL_OPTION_COUNT } kl_option;

#define KL_TAKES(name) (1U << KL_OPTION_##name)

enum {
    KL_CALL_OPTIONS = KL_TAKES(axis) | KL_TAKES(out),
    KL_EVERY_OPTION = (1U << KL_OPTION_COUNT) - 1,
    KL_TESTS = KL_EVERY_OPTION & ~KL_TAKES(dtype),
    KL_MAPS = KL_EVERY_OPTION & ~KL_TAKES(filter) & ~KL_TAKES(axis)
};

typedef struct kl_operation {
    kernlet_op op;
    kl_gives gives;
    unsigned options;
} kl_operation;

/* Each is both a function of the module and a method of Kernel. */
/* clang-format off */
#define KL_OPERATIONS(X)                                                                           \
    X(find, FIND, MATCH, KL_TESTS, "The first row-major index where the expression holds, or None.") \
    X(find_last, FIND_LAST, MATCH, KL_TESTS, "The last row-major index where it holds, or None.")  \
    X(any, ANY, TRUTH, KL_TESTS, "Whether the expression holds somewhere.")                        \
    X(all, ALL, TRUTH, KL_TESTS, "Whether the expression holds everywhere.")                       \
    X(count, COUNT, COUNT, KL_TESTS, "At how many elements the expression holds.")                 \
    X(where, WHERE, SELECTION, KL_TESTS & ~KL_TAKES(axis),                                         \
      "Each row-major index where the expression holds, in order.")                                \
    X(select, SELECT, SELECTION, KL_EVERY_OPTION & ~KL_TAKES(axis),                                \
      "The expression's values where the filter holds, in row-major order.")                       \
    X(sum, SUM, TOTALS, KL_EVERY_OPTION, "The sum of the expression's values.")                    \
    X(min, MIN, TOTALS, KL_EVERY_OPTION, "The least value; NaN if there is one.")                  \
    X(max, MAX, TOTALS, KL_EVERY_OPTION, "The greatest value; NaN if there is one.")               \
    X(argmin, ARGMIN, POSITION, KL_TESTS, "The first row-major index of the least value.")         \
    X(argmax, ARGMAX, POSITION, KL_TESTS, "The first row-major index of the greatest value.")      \
    X(map, MAP, ARRAYS, KL_MAPS, "The expression's values, in `out` or in arrays like the inputs.") \
    X(load, LOAD, ARRAYS, KL_MAPS, "One array of any layout, read through the expression, made dense.")
/* clang-format on */

#define KL_OPERATION(op, gives, options)                                                           \
    ((kl_operation){KERNLET_OP_##op, KL_GIVES_##gives, options})

/* The option that a keyword names, if it is in the set `accepted`; otherwise KL_OPTION_COUNT. */
kl_option kl_option_named(PyObject *keyword, unsigned accepted);

bool kl_options_init(void);

#endif
