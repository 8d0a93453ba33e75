"""Compiled kernels, and the cache of those that kernlet.find() and its kin compile."""

import functools
import itertools
import os
import re
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from . import _core
from ._errors import ArgumentError, ExpressionError
from ._function import Function
from ._types import DType, result_names

Math: TypeAlias = Literal["ieee", "ftz", "fast"] | None
Policy: TypeAlias = Literal["background", "wait", "never"] | None
Path: TypeAlias = Literal["cpu", "compiled", "evaluator"] | None
Operation: TypeAlias = Literal[
    "find",
    "find_last",
    "any",
    "all",
    "count",
    "where",
    "select",
    "sum",
    "min",
    "max",
    "argmin",
    "argmax",
    "map",
    "load",
]

_MATH_MODES = {None: 0, "ieee": 1, "ftz": 2, "fast": 3}
_POLICIES = {None: 0, "background": 3, "wait": 1, "never": 2}
_PATHS: tuple[Path, ...] = (None, "cpu", "compiled", "evaluator")
_OPERATIONS = {_core.op_name(op): op for op in itertools.takewhile(_core.op_name, range(1, 256))}

# An unused operand is no error, so these would be ignored by a caller who took them for options.
_NOT_OPTIONS = frozenset(
    {
        "axis",
        "device",
        "dim",
        "dtype",
        "filter",
        "initial",
        "keepdim",
        "keepdims",
        "out",
        "stream",
        "where",
    }
)
_UNSENDABLE = re.compile(r"[\0\ud800-\udfff]")


def _choose(choices: dict[Any, int], choice: object, what: str) -> int:
    if choice not in choices:
        names = ", ".join(repr(name) for name in choices if name)
        raise ArgumentError(f"{what} must be one of {names}, not {choice!r}")
    return choices[choice]


def _check_text(text: object, what: str) -> None:
    """Refuses the characters that cannot reach the C library: NUL and lone surrogates."""
    if not isinstance(text, str):
        raise ArgumentError(f"{what} must be a str, not {type(text).__name__}")
    if fault := _UNSENDABLE.search(text):
        lines = text[: fault.end()].split("\n")
        message = f"unexpected character {fault[0]!r} in {what}"
        raise ExpressionError(message, len(lines), len(lines[-1]))


def _check_expressions(expression: str | None, filter: str | None) -> None:
    if expression is not None:
        _check_text(expression, "the expression")
    if filter is not None:
        _check_text(filter, "the filter")


def _results_of(dtype: DType) -> str | None:
    if dtype is None:
        return None
    results = result_names(dtype)
    _check_text(results, "dtype")
    return results


def _modes_of(math: Math, compile: Policy) -> tuple[int, int]:
    return _choose(_MATH_MODES, math, "math"), _choose(_POLICIES, compile, "compile")


class _Source(NamedTuple):
    """All that makes a kernel."""

    parameters: str
    expression: str | None
    dtype: str | None
    filter: str | None
    math: Math
    compile: Policy


class Kernel(_core.Kernel):
    """An expression with declared parameters. Its methods take them by position or by name.

    Threads may share it, and it pickles as its text.
    """

    __slots__ = ("__weakref__", "_source")
    _source: _Source

    def __new__(
        cls,
        parameters: str,
        expression: str | None = None,
        dtype: DType = None,
        filter: str | None = None,
        math: Math = None,
        compile: Policy = None,
    ) -> Self:
        results = _results_of(dtype)
        _check_text(parameters, "the parameter list")
        _check_expressions(expression, filter)
        self = super().__new__(
            cls, parameters, expression, results, filter, *_modes_of(math, compile)
        )
        self._source = _Source(parameters, expression, results, filter, math, compile)
        return self

    @property
    def parameters(self) -> str:
        return self._source.parameters

    @property
    def expression(self) -> str | None:
        return self._source.expression

    @property
    def filter(self) -> str | None:
        return self._source.filter

    def prepare(self, operation: Operation) -> None:
        """Compiles and loads the operation's GPU code now, so that no later call waits for it."""
        self._prepare(_choose(_OPERATIONS, operation, "the operation"))

    def precompile(
        self,
        operation: Operation,
        *,
        arch: str | None = None,
        into: str | os.PathLike[str] | None = None,
    ) -> int:
        """Compiles what a cache folder lacks of the operation, and says how many variants that was.

        With `arch`, such as "sm_90", it needs no GPU. The default folder is the writable cache.
        """
        folder = None if into is None else os.fspath(into)
        return self._precompile(_choose(_OPERATIONS, operation, "the operation"), arch, folder)

    def function(self, operation: Operation, *, stream: int = 0) -> Function:
        """The operation as a C function over raw pointers, which always runs on `stream`."""
        return Function(self, _choose(_OPERATIONS, operation, "the operation"), stream)

    def __repr__(self) -> str:
        options = list(self._source._asdict().items())[2:]
        named = "".join(f", {name}={value!r}" for name, value in options if value is not None)
        return f"kernlet.compile({self.parameters!r}, {self.expression!r}{named})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, tuple(self._source)


def compile(
    parameters: str,
    expression: str | None = None,
    *,
    dtype: DType = None,
    filter: str | None = None,
    math: Math = None,
    compile: Policy = None,
) -> Kernel:
    """Checks an expression against C declarations, as in compile("float x[], float t", "x > t").

    With no expression, the kernel yields its first parameter. `dtype` names the results' types.
    """
    return Kernel(parameters, expression, dtype, filter, math, compile)


def last_path() -> Path:
    """What ran this thread's latest operation; None if there was nothing to compute."""
    return _PATHS[_core.last_path()]


@functools.lru_cache(maxsize=256)
def _unpickle(*source: Any) -> Kernel:
    """Cached, since a worker receives the same kernel with each of its tasks."""
    return Kernel(*source)


def _declare(name: object, code: int) -> str:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ArgumentError(f"an operand's name must be an identifier, not {name!r}")
    element, is_array = divmod(code, 2)
    return f"{_core.type_name(element)} {name}{'[]' * is_array}"


@functools.lru_cache(maxsize=64)
def _settings_for(
    math: Math, compile: Policy, dtype: DType, output_count: int, *details: Any
) -> tuple[str, str | None, int, int]:
    """The parameter list, the result types and the modes: what new expressions have in common."""
    output_types, operands = details[:output_count], details[output_count:]
    if dtype is None and output_types:
        dtype = [_core.type_name(element) for element in output_types]
    parameters = ", ".join(map(_declare, operands[::2], operands[1::2]))
    return parameters, _results_of(dtype), *_modes_of(math, compile)


@functools.lru_cache(maxsize=512)
def kernel_for(
    expression: str | None,
    math: Math,
    compile: Policy,
    dtype: DType,
    filter: str | None,
    keywords: tuple[str, ...] | None,
    *details: Any,
) -> _core.Kernel:
    """The kernel for one call.

    `details`: the number of outputs, each one's type, then each operand's name and code.
    """
    parameters, results, math_mode, policy = _settings_for(math, compile, dtype, *details)
    for name in _NOT_OPTIONS.intersection(details, keywords or ()):
        if not re.search(rf"\b{name}\b", f"{expression} {filter}"):
            raise ArgumentError(f"{name!r} is neither an option here nor used by the expression")
    _check_expressions(expression, filter)
    return _core.Kernel(parameters, expression, results, filter, math_mode, policy)
