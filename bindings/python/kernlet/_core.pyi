from types import ModuleType
from typing import Any, Protocol, Self, TypeVar, overload

from ._kernel import Math, Policy
from ._types import DType

_Answer = TypeVar("_Answer", covariant=True)

version: str

# The ways to read an object; see src/route.h.
NUMBER: int
NUMPY: int
NUMPY_SCALAR: int
CUPY: int
EXCHANGE: int
EXPORT: int
FIXED: int

class _Query(Protocol[_Answer]):
    """An operation that answers with a Python value, or along an axis with an array."""

    @overload
    def __call__(
        self,
        expression: str,
        operands: dict[str, Any] = ...,
        /,
        *,
        axis: None = None,
        out: None = None,
        filter: str | None = None,
        math: Math = None,
        compile: Policy = None,
        **named: Any,
    ) -> _Answer: ...
    @overload
    def __call__(
        self,
        expression: str,
        operands: dict[str, Any] = ...,
        /,
        *,
        axis: int | None = None,
        out: Any = None,
        filter: str | None = None,
        math: Math = None,
        compile: Policy = None,
        **named: Any,
    ) -> Any: ...

class _Total(Protocol):
    def __call__(
        self,
        expression: str,
        operands: dict[str, Any] = ...,
        /,
        *,
        axis: int | None = None,
        out: Any = None,
        dtype: DType = None,
        filter: str | None = None,
        math: Math = None,
        compile: Policy = None,
        **named: Any,
    ) -> Any: ...

class _QueryMethod(Protocol[_Answer]):
    @overload
    def __call__(
        self, /, *operands: Any, axis: None = None, out: None = None, **named: Any
    ) -> _Answer: ...
    @overload
    def __call__(
        self, /, *operands: Any, axis: int | None = None, out: Any = None, **named: Any
    ) -> Any: ...

find: _Query[int | None]
find_last: _Query[int | None]
any: _Query[bool]
all: _Query[bool]
count: _Query[int]
argmin: _Query[int]
argmax: _Query[int]
sum: _Total
min: _Total
max: _Total

def where(
    expression: str,
    operands: dict[str, Any] = ...,
    /,
    *,
    out: Any = None,
    filter: str | None = None,
    math: Math = None,
    compile: Policy = None,
    **named: Any,
) -> Any: ...
def select(
    expression: str,
    operands: dict[str, Any] = ...,
    /,
    *,
    filter: str,
    out: Any = None,
    dtype: DType = None,
    math: Math = None,
    compile: Policy = None,
    **named: Any,
) -> Any: ...
def map(
    expression: str,
    operands: dict[str, Any] = ...,
    /,
    *,
    out: Any = None,
    dtype: DType = None,
    math: Math = None,
    compile: Policy = None,
    **named: Any,
) -> Any: ...
def load(
    expression: str | None = None,
    operands: dict[str, Any] = ...,
    /,
    *,
    out: Any = None,
    dtype: DType = None,
    math: Math = None,
    compile: Policy = None,
    **named: Any,
) -> Any: ...

class Kernel:
    find: _QueryMethod[int | None]
    find_last: _QueryMethod[int | None]
    any: _QueryMethod[bool]
    all: _QueryMethod[bool]
    count: _QueryMethod[int]
    argmin: _QueryMethod[int]
    argmax: _QueryMethod[int]
    def __new__(
        cls,
        parameters: str,
        expression: str | None,
        results: str | None,
        filter: str | None,
        math: int,
        compile: int,
        /,
    ) -> Self: ...
    def sum(
        self, /, *operands: Any, axis: int | None = None, out: Any = None, **named: Any
    ) -> Any: ...
    def min(
        self, /, *operands: Any, axis: int | None = None, out: Any = None, **named: Any
    ) -> Any: ...
    def max(
        self, /, *operands: Any, axis: int | None = None, out: Any = None, **named: Any
    ) -> Any: ...
    def where(self, /, *operands: Any, out: Any = None, **named: Any) -> Any: ...
    def select(self, /, *operands: Any, out: Any = None, **named: Any) -> Any: ...
    def map(self, /, *operands: Any, out: Any = None, **named: Any) -> Any: ...
    def load(self, /, *operands: Any, out: Any = None, **named: Any) -> Any: ...
    def _prepare(self, operation: int, /) -> None: ...
    def _precompile(self, operation: int, arch: str | None, folder: str | None, /) -> int: ...

def before_fork() -> None: ...
def last_path() -> int: ...
def connect(hooks: ModuleType, /) -> None: ...
def op_name(operation: int, /) -> str | None: ...
def type_parse(text: str, /) -> int: ...
def type_name(type: int, /) -> str: ...
def type_storage(type: int, /) -> int: ...
def make_closure(kernel: Kernel, operation: int, stream: int, /) -> tuple[object, int, str]: ...
def raise_closure_error() -> None: ...
