"""Runs C expressions over NumPy, CuPy, PyTorch and JAX arrays, on the GPU or the CPU.

>>> import kernlet, numpy
>>> x = numpy.arange(5.0)
>>> kernlet.find("x > limit", x=x, limit=2.5)
3
>>> kernlet.map("a*x + 1", a=2, x=x)
array([1., 3., 5., 7., 9.])
"""

import os as _os

from . import _core, _hooks
from ._core import (
    all,
    any,
    argmax,
    argmin,
    count,
    find,
    find_last,
    load,
    map,
    max,
    min,
    select,
    sum,
    where,
)
from ._errors import (
    ArgumentError,
    CompileError,
    DeviceError,
    EmptyError,
    Error,
    ExpressionError,
    LimitError,
    OutOfMemoryError,
    ShapeError,
)
from ._function import Function
from ._kernel import Kernel, compile, last_path
from ._types import Fixed

_core.connect(_hooks)
_os.register_at_fork(before=_core.before_fork)

__version__ = _core.version

__all__ = [
    "ArgumentError",
    "CompileError",
    "DeviceError",
    "EmptyError",
    "Error",
    "ExpressionError",
    "Fixed",
    "Function",
    "Kernel",
    "LimitError",
    "OutOfMemoryError",
    "ShapeError",
    "all",
    "any",
    "argmax",
    "argmin",
    "compile",
    "count",
    "find",
    "find_last",
    "last_path",
    "load",
    "map",
    "max",
    "min",
    "select",
    "sum",
    "where",
]
