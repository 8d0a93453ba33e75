/* How the objects of each Python type are read. _libraries.py decides; the answer is kept here. */
#ifndef KL_PYTHON_ROUTE_H
#define KL_PYTHON_ROUTE_H

#include "dlpack.h"
#include "module.h"

#define KL_WAYS(X)                                                                                 \
    X(NUMBER)       /* A subclass of int or float. */                                              \
    X(NUMPY)        /* The buffer protocol, typed by `dtype`. */                                   \
    X(NUMPY_SCALAR) /* The same, for one value. */                                                 \
    X(CUPY)         /* Attributes: several times cheaper than either protocol that it offers. */   \
    X(EXCHANGE)     /* DLPack's table of C functions. */                                           \
    X(EXPORT)       /* Whatever the library's export() returns. */                                 \
    X(FIXED)        /* kernlet.Fixed, around any of the above. */

#define KL_WAY_ENUMERATOR(name) KL_WAY_##name,
typedef enum kl_way { KL_WAYS(KL_WAY_ENUMERATOR) } kl_way;

typedef struct kl_route {
    PyObject *library; /* A _libraries.Library. */
    const kl_dl_exchange *exchange;

    /* Functions of the library, which keeps them alive. Each is None unless the way needs it. */
    PyObject *current_stream;
    PyObject *is_negated;
    PyObject *mark_written;

    kl_way way;
    bool is_immutable;
    bool is_stream_ordered; /* Its arrays are used and freed in the order of its current stream. */
    bool has_autograd;
    bool can_trim;
} kl_route;

/* The caller owns a reference to `out_route->library`. */
bool kl_route_for(PyTypeObject *type, kl_route *out_route);

/* Publishes the ways as constants of the module. */
bool kl_add_routes(PyObject *module);

#endif
