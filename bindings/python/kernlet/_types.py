"""Element types: between kernlet's numbers for them and the array libraries' dtypes."""

import functools
from typing import Any, Generic, TypeAlias, TypeVar

import numpy

from . import _core
from ._errors import ArgumentError

DType: TypeAlias = Any
"""A name in kernlet's spelling, a dtype of any array library, or one of these for each result."""

Raw = TypeVar("Raw")

# NumPy, CuPy, PyTorch and JAX all know their types by these names.
_TYPES = {
    name: _core.type_parse(name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "bfloat16", "float32", "float64"),
    )
}
DTYPE_NAMES = {number: name for name, number in _TYPES.items()}


class Fixed(Generic[Raw]):
    """An integer array whose elements are fixed-point numbers, such as Fixed(raw, "q24f7")."""

    __slots__ = ("_raw", "_type")

    def __init__(self, raw: Raw, format: str) -> None:
        if isinstance(raw, Fixed | int | float | None):
            raise ArgumentError(f"Fixed wraps an array or a NumPy scalar, not {raw!r}")
        self._raw: Raw = raw
        self._type = _core.type_parse(format)
        if _core.type_storage(self._type) == self._type:
            raise ArgumentError(f"{format!r} is not a fixed-point format, such as 'q24f7'")

    @property
    def raw(self) -> Raw:
        """The stored integers: each value times 2 to the power of the fraction bits."""
        return self._raw

    @property
    def format(self) -> str:
        return _core.type_name(self._type)

    def __repr__(self) -> str:
        return f"Fixed({self.raw!r}, {self.format!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Fixed, (self.raw, self.format)


@functools.lru_cache(maxsize=64)
def element_type(dtype: numpy.dtype[Any]) -> int:
    """The kernlet_type of a NumPy dtype."""
    if dtype.name in _TYPES and dtype.isnative:
        return _TYPES[dtype.name]
    if dtype.name in _TYPES:
        advice = f"they are byte-swapped; convert them with astype({dtype.name!r})"
    elif dtype.kind == "c":
        advice = "pass the real and imaginary parts"
    elif dtype.names:
        advice = "pass each field as an operand"
    else:
        advice = "kernlet reads booleans, integers and floats of up to 64 bits"
    raise ArgumentError(f"elements of type {dtype} are not supported: {advice}")


@functools.cache
def numpy_dtype(name: str) -> numpy.dtype[Any]:
    if name != "bfloat16":
        return numpy.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise ArgumentError(
            "a bf16 result needs the ml_dtypes package: install it, or name another dtype"
        ) from None
    dtype: numpy.dtype[Any] = numpy.dtype(ml_dtypes.bfloat16)
    return dtype


def result_names(dtype: DType) -> str:
    """The option `dtype` as the C library takes it."""
    if isinstance(dtype, str):
        return dtype
    if isinstance(dtype, tuple | list):
        return ", ".join(map(result_names, dtype))
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return _core.type_name(element_type(numpy.dtype(dtype)))
    except TypeError as error:
        raise ArgumentError(f"'dtype': {error}") from None
