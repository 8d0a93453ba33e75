"""A kernel's closure as a ctypes callable, for programs that hold raw pointers."""

import ctypes
from typing import Any

from . import _core
from ._errors import ArgumentError

_CALL_FAILED = -2


def _argument_type(declaration: str) -> Any:
    """The ctypes type for one parameter of a prototype, such as "uint8_t level"."""
    if "*" in declaration:
        return ctypes.c_void_p
    return getattr(ctypes, "c_" + declaration.split()[0].removesuffix("_t"))


class Function:
    """One operation of a kernel as a C function. Kernel.function() makes it.

    Call it with addresses or ctypes pointers, scalars and a length, as `prototype` shows. It
    returns what the C function does, -1 for no match included, but raises where that fails.
    `address` is the function itself, for other code to call while this object lives.
    """

    def __init__(self, kernel: _core.Kernel, operation: int, stream: int) -> None:
        self._owner, self.address, self.prototype = _core.make_closure(kernel, operation, stream)
        declarations = self.prototype.partition("(")[2].split(",")
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, *map(_argument_type, declarations))
        self._call = signature(self.address)
        self._argument_count = len(declarations)

    def __call__(self, *arguments: Any) -> int:
        # ctypes would accept too many, and read the wrong one as the length.
        if len(arguments) != self._argument_count:
            raise ArgumentError(f"{len(arguments)} arguments do not fit {self.prototype}")
        answer: int = self._call(*arguments)
        if answer == _CALL_FAILED:
            _core.raise_closure_error()
        return answer

    def __repr__(self) -> str:
        return f"<kernlet.Function {self.prototype}>"
