#include "route.h"

/* A program passes few types of array, so a short list beats a dictionary. The GIL guards it. */
enum { REMEMBERED_TYPES = 16 };

static struct {
    PyObject *type;
    kl_route route;
} remembered[REMEMBERED_TYPES];

/* Finds the table of our major version. A library that has none is read through export(). */
static bool find_exchange(PyObject *type, kl_route *route)
{
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    if (!capsule)
        return false;
    const kl_dl_exchange *table = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    Py_DECREF(capsule);
    if (!table)
        return false;

    while (table && table->major != KL_DL_MAJOR)
        table = table->older;
    route->exchange = table;
    if (!table)
        route->way = KL_WAY_EXPORT;
    return true;
}

static bool ask_python(PyObject *type, kl_route *route)
{
    PyObject *library = KL_CALL(kl_hooks.library_for, type);
    int64_t way;
    if (!library)
        return false;

    if (kl_take_integer(PyObject_GetAttrString(library, "way"), &way)) {
        *route = (kl_route){.library = library, .way = (kl_way)way};
#define READ_TRAIT(name) kl_take_truth(PyObject_GetAttrString(library, #name), &route->name)
#define BORROW(name) kl_take_nothing(route->name = PyObject_GetAttrString(library, #name))
        if (READ_TRAIT(is_immutable) && READ_TRAIT(is_stream_ordered) && READ_TRAIT(has_autograd) &&
            READ_TRAIT(can_trim) && BORROW(current_stream) && BORROW(is_negated) &&
            BORROW(mark_written) && (way != KL_WAY_EXCHANGE || find_exchange(type, route)))
            return true;
    }
    Py_DECREF(library);
    return false;
}

bool kl_route_for(PyTypeObject *type, kl_route *out_route)
{
    static unsigned learned;

    for (int i = 0; i < REMEMBERED_TYPES; i++) {
        if (remembered[i].type == (PyObject *)type) {
            *out_route = remembered[i].route;
            Py_INCREF(out_route->library);
            return true;
        }
    }

    kl_route route;
    if (!ask_python((PyObject *)type, &route))
        return false;
    *out_route = route;

    /* Releasing may run Python code, so the slot is made whole first. */
    const unsigned slot = learned++ % REMEMBERED_TYPES;
    PyObject *old_type = remembered[slot].type;
    PyObject *old_library = remembered[slot].route.library;
    remembered[slot].type = Py_NewRef((PyObject *)type);
    remembered[slot].route = route;
    Py_INCREF(route.library);
    Py_XDECREF(old_type);
    Py_XDECREF(old_library);
    return true;
}

bool kl_add_routes(PyObject *module)
{
#define ADD_WAY(name) PyModule_AddIntConstant(module, #name, KL_WAY_##name) == 0 &&
    return KL_WAYS(ADD_WAY) true;
}
