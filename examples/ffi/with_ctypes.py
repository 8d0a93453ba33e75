"""kernlet from ctypes alone. Usage: python with_ctypes.py [path/to/libkernlet.so]"""

import ctypes
import sys
from ctypes import CFUNCTYPE, byref, c_char, c_char_p, c_float, c_int32, c_int64, c_void_p
from typing import Any

FIND, MAP, CALL_FAILED = 1, 5, -2

lib = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libkernlet.so")
lib.kernlet_closure_address.restype = c_void_p
lib.kernlet_closure_prototype.restype = c_char_p
lib.kernlet_closure_message.restype = c_char_p


class Error(ctypes.Structure):
    _fields_ = (
        ("status", c_int32),
        ("line", c_int32),
        ("column", c_int32),
        ("message", c_char * 1012),
    )


def checked(function: Any, *arguments: object) -> None:
    """Calls a function whose last parameter is a kernlet_error."""
    error = Error()
    if function(*arguments, byref(error)) != 0:
        raise RuntimeError(error.message.decode())


def make_closure(op: int, parameters: str, expression: str) -> c_void_p:
    kernel, closure = c_void_p(), c_void_p()
    checked(
        lib.kernlet_compile, context, parameters.encode(), expression.encode(), None, byref(kernel)
    )
    try:
        checked(lib.kernlet_function, kernel, op, None, byref(closure))
    finally:
        lib.kernlet_kernel_destroy(kernel)  # The closure keeps it alive.
    return closure


context = c_void_p()
checked(lib.kernlet_open, b"auto", None, byref(context))
print("device:", "gpu" if lib.kernlet_has_gpu(context) else "cpu")

values = (c_float * 5)(1, 4, 2, 8, 5)
size = c_int64(ctypes.sizeof(values))
x = c_void_p()
checked(lib.kernlet_allocate, context, size, byref(x))
checked(lib.kernlet_upload, context, x, values, size, None)

finder = make_closure(FIND, "float x[], float limit", "x > limit")
find = CFUNCTYPE(c_int64, c_void_p, c_float, c_int64)(lib.kernlet_closure_address(finder))
print(lib.kernlet_closure_prototype(finder).decode())
print("first above 4.5:", find(x, 4.5, len(values)))
print("first above 9:", find(x, 9, len(values)))

mapper = make_closure(MAP, "float x[], float a", "a * x + 1")
scale = CFUNCTYPE(c_int64, c_void_p, c_float, c_void_p, c_int64)(
    lib.kernlet_closure_address(mapper)
)
if scale(x, 2, x, len(values)) == CALL_FAILED:
    sys.exit(lib.kernlet_closure_message().decode())
checked(lib.kernlet_download, context, values, x, size, None)
print("2x + 1:", *(f"{value:g}" for value in values))

if find(x, 0, -1) == CALL_FAILED:
    print("failed call:", lib.kernlet_closure_message().decode())
try:
    make_closure(FIND, "float x[]", "0 < x < 10")
except RuntimeError as error:
    print("bad expression:", error)

lib.kernlet_closure_destroy(mapper)
lib.kernlet_closure_destroy(finder)
lib.kernlet_free(context, x)
lib.kernlet_close(context)
