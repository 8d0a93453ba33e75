#include "operations.h"

static PyObject *option_numbers; /* By name. */

kl_option kl_option_named(PyObject *keyword, unsigned accepted)
{
    PyObject *number = PyDict_GetItemWithError(option_numbers, keyword);
    const kl_option option = number ? (kl_option)PyLong_AsLong(number) : KL_OPTION_COUNT;
    return accepted & 1U << option ? option : KL_OPTION_COUNT;
}

bool kl_options_init(void)
{
#define FORMAT(name) "Ni"
#define ITEM(name) , PyUnicode_InternFromString(#name), KL_OPTION_##name
    option_numbers = Py_BuildValue("{" KL_OPTIONS(FORMAT) "}" KL_OPTIONS(ITEM));
    return option_numbers != NULL;
}
