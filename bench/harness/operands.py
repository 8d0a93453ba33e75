"""Element types, array layouts and problems, described apart from any memory."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SECTOR_BYTES = 32  # The least that a GPU fetches.
QUESTIONS = ("find", "find_last", "any", "all", "count")
SELECTIONS = ("where", "select")
RELATIVE_TOLERANCES = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-20, "f64": 2**-49}


@dataclass(frozen=True)
class Element:
    """A kernlet element type, by its short name: "u8", "bf16" or "q24f7"."""

    name: str

    @property
    def fraction_bits(self) -> int | None:
        fixed = re.fullmatch(r"q\d+f(\d+)", self.name)
        return int(fixed[1]) if fixed else None

    @property
    def size(self) -> int:
        bits = sum(map(int, re.findall(r"\d+", self.name)))
        return (bits + 1) // 8  # The 1 is a fixed-point format's sign.

    @property
    def storage(self) -> "Element":
        return self if self.fraction_bits is None else Element(f"i{8 * self.size}")

    @property
    def total(self) -> "Element":
        """The type of a sum of signed integers or of floating values."""
        return Element("i64" if self.is_integer else "f64" if self.size == 8 else "f32")

    @property
    def is_integer(self) -> bool:
        return self.name[0] in "iu"

    @property
    def dtype(self) -> np.dtype[Any]:
        kind = "u" if self.name == "bf16" else self.storage.name[0]
        return np.dtype(f"{kind}{self.size}")

    def decode(self, stored: Array) -> Array:
        """Gives the values that `stored` stands for: integers as they are, the rest as double."""
        if self.is_integer:
            return stored
        if self.name == "bf16":
            stored = (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(np.float64) / 2.0 ** (self.fraction_bits or 0)

    def differs(self, stored: Array, exact: Array) -> Array:
        """Marks the results that lie further from `exact` than rounding explains."""
        if self.is_integer:
            return np.asarray(stored != exact.astype(self.dtype))
        step = 0 if self.fraction_bits is None else 2.0**-self.fraction_bits
        tolerance = step + abs(exact) * RELATIVE_TOLERANCES.get(self.name, 0)
        return np.asarray(~(abs(self.decode(stored) - exact) <= tolerance))


@dataclass(frozen=True)
class View:
    """A layout within a buffer. Strides and the first element's offset count bytes."""

    element: Element
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    def __getitem__(self, parts: slice | tuple[slice, ...]) -> Self:
        shape, strides, offset = list(self.shape), list(self.strides), self.offset
        for axis, part in enumerate(parts if isinstance(parts, tuple) else (parts,)):
            kept = range(shape[axis])[part]
            offset += kept.start * strides[axis]
            shape[axis], strides[axis] = len(kept), kept.step * strides[axis]
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=offset)

    def permuted(self, *axes: int) -> Self:
        shape = tuple(self.shape[axis] for axis in axes)
        return replace(self, shape=shape, strides=tuple(self.strides[axis] for axis in axes))

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        return self.strides == (self.element.size,)

    @property
    def extent(self) -> range:
        """The bytes of the buffer from the lowest element through the highest."""
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        start = self.offset + sum(reach for reach in reaches if reach < 0)
        return range(start, start + sum(map(abs, reaches)) + self.element.size)

    @property
    def traffic(self) -> int:
        """The bytes that one pass must move, with the gaps that share a sector with an element."""
        steps = [abs(stride) for n, stride in zip(self.shape, self.strides, strict=True) if n > 1]
        return self.count * min([*steps, SECTOR_BYTES])

    def offsets(self, coordinates: tuple[Any, ...]) -> Array:
        """Locates elements of a broadcast shape, given one array of coordinates for each axis."""
        axes = zip(
            reversed(coordinates), reversed(self.shape), reversed(self.strides), strict=False
        )
        return np.asarray(
            self.offset + sum(at * (stride if n > 1 else 0) for at, n, stride in axes)
        )


def dense(type_name: str, *shape: int, skip: int = 0) -> View:
    """A row-major array that starts `skip` elements past an aligned address."""
    element = Element(type_name)
    strides = tuple(element.size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return View(element, shape, strides, skip * element.size)


@dataclass(frozen=True)
class Problem:
    """One call. Its parameters are the arrays, then the scalars, which take the first's type."""

    op: str
    expression: str
    arrays: Mapping[str, View]
    scalars: Mapping[str, float] = field(default_factory=dict)
    result: str | None = None  # The type that the expression is converted to.
    result_count: int = 1
    filter: str | None = None
    axis: int | None = None
    math: str = "ieee"

    @property
    def first(self) -> View:
        return next(iter(self.arrays.values()))

    @property
    def parameters(self) -> str:
        arrays = [f"{view.element.name} {name}[]" for name, view in self.arrays.items()]
        return ", ".join(arrays + [f"{self.first.element.name} {name}" for name in self.scalars])

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(view.shape for view in self.arrays.values()))

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def has_answer(self) -> bool:
        return self.axis is None and self.op in (*QUESTIONS, *SELECTIONS)

    @property
    def output(self) -> View | None:
        """The first output. A selection's has room for every element."""
        element = Element(self.result) if self.result else self.first.element
        if self.op == "sum":
            element = element.total
        elif self.op not in ("map", "load", "select", "min", "max"):
            element = Element("i64")

        if self.op in ("map", "load"):
            return dense(element.name, *self.shape)
        if self.op in SELECTIONS:
            return dense(element.name, self.count)
        if self.axis is not None:
            return dense(element.name, *self.shape[: self.axis], *self.shape[self.axis + 1 :])
        return None if self.has_answer else dense(element.name, 1)

    @property
    def outputs(self) -> list[View]:
        """They lie one after another."""
        if not (first := self.output):
            return []
        return [replace(first, offset=i * first.extent.stop) for i in range(self.result_count)]

    @property
    def traffic(self) -> int:
        return sum(view.traffic for view in (*self.arrays.values(), *self.outputs))


def evaluate(expression: str, values: Mapping[str, Any]) -> Array:
    """Evaluates one of the benchmark's own expressions with NumPy's functions."""
    return np.asarray(eval(expression, vars(np), values))


def about(count: int, random: Random | None) -> int:
    """The count itself, or with a generator a somewhat smaller one that nothing was tuned to."""
    return random.randint(count * 3 // 4, count) if random else count


def shape_label(view: View) -> str:
    if view.is_vector and view.count > 2**16:
        return size_label(view.count)
    return f"({','.join(map(str, view.shape))})"


def size_label(count: int) -> str:
    return f"2^{count.bit_length() - 1}" if count.bit_count() == 1 else str(count)
