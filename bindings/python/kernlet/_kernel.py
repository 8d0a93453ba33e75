"""Compiled kernels, and the cache of those that kernlet.find() and its kin compile."""

import functools
import itertools
import re
from typing import Any, Literal, Self, TypeAlias

from . import _core
from ._errors import ArgumentError, ExpressionError
from ._function import Function
from ._types import DType, result_names

Math: TypeAlias = Literal["ieee", "ftz", "fast"] | None
Operation: TypeAlias = Literal["find", "find_last", "any", "all", "map", "load"]

_MATH_MODES = {None: 0, "ieee": 1, "ftz": 2, "fast": 3}
_OPERATIONS = {_core.op_name(op): op for op in itertools.takewhile(_core.op_name, range(1, 256))}

# An unused operand is no error, so these would be ignored by a caller who took them for options.
_NOT_OPTIONS = frozenset({"axis", "device", "dtype", "filter", "out", "stream", "where"})


def _choose(choices: dict[Any, int], choice: object, what: str) -> int:
    if choice not in choices:
        names = ", ".join(repr(name) for name in choices if name)
        raise ArgumentError(f"{what} must be one of {names}, not {choice!r}")
    return choices[choice]


def _check_text(text: object, what: str) -> None:
    """Refuses the characters that cannot reach the C library: NUL and lone surrogates."""
    if not isinstance(text, str):
        raise ArgumentError(f"{what} must be a str, not {type(text).__name__}")
    if fault := re.search(r"[\0\ud800-\udfff]", text):
        lines = text[: fault.end()].split("\n")
        message = f"unexpected character {fault[0]!r} in {what}"
        raise ExpressionError(message, len(lines), len(lines[-1]))


class Kernel(_core.Kernel):
    """An expression with declared parameters. Its methods take them by position or by name.

    Threads may share it, and it pickles as its text.
    """

    __slots__ = ("__weakref__", "_source")
    _source: tuple[str, str | None, str | None, Math]

    def __new__(
        cls, parameters: str, expression: str | None = None, dtype: DType = None, math: Math = None
    ) -> Self:
        results = None if dtype is None else result_names(dtype)
        _check_text(parameters, "the parameter list")
        _check_text("" if expression is None else expression, "the expression")
        _check_text(results or "", "dtype")
        mode = _choose(_MATH_MODES, math, "math")
        self = super().__new__(cls, parameters, expression, results, mode)
        self._source = (parameters, expression, results, math)
        return self

    @property
    def parameters(self) -> str:
        return self._source[0]

    @property
    def expression(self) -> str | None:
        return self._source[1]

    def prepare(self, operation: Operation) -> None:
        """Compiles and loads the operation's GPU code now, so that no later call waits for it."""
        self._prepare(_choose(_OPERATIONS, operation, "the operation"))

    def function(self, operation: Operation, *, stream: int = 0) -> Function:
        """The operation as a C function over raw pointers, which always runs on `stream`."""
        return Function(self, _choose(_OPERATIONS, operation, "the operation"), stream)

    def __repr__(self) -> str:
        return "kernlet.compile({!r}, {!r}, dtype={!r}, math={!r})".format(*self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, self._source


def compile(
    parameters: str, expression: str | None = None, *, dtype: DType = None, math: Math = None
) -> Kernel:
    """Checks an expression against C declarations, as in compile("float x[], float t", "x > t").

    With no expression, the kernel yields its first parameter. `dtype` names the results' types.
    """
    return Kernel(parameters, expression, dtype, math)


@functools.lru_cache(maxsize=256)
def _unpickle(parameters: str, expression: str | None, results: str | None, math: Math) -> Kernel:
    """Cached, since a worker receives the same kernel with each of its tasks."""
    return Kernel(parameters, expression, results, math)


def _declare(name: object, code: int) -> str:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ArgumentError(f"an operand's name must be an identifier, not {name!r}")
    element, is_array = divmod(code, 2)
    return f"{_core.type_name(element)} {name}{'[]' * is_array}"


@functools.lru_cache(maxsize=512)
def kernel_for(
    expression: str | None,
    math: Math,
    dtype: DType,
    keywords: tuple[str, ...] | None,
    output_count: int,
    *details: Any,
) -> Kernel:
    """The kernel for one call. `details`: each output's type, then each operand's name and code."""
    output_types, operands = details[:output_count], details[output_count:]
    names, codes = operands[::2], operands[1::2]
    for name in _NOT_OPTIONS.intersection(names, keywords or ()):
        if not re.search(rf"\b{name}\b", expression or ""):
            raise ArgumentError(f"{name!r} is neither an option here nor used by the expression")
    if dtype is None and output_types:
        dtype = [_core.type_name(element) for element in output_types]
    return Kernel(", ".join(map(_declare, names, codes)), expression, dtype, math)
