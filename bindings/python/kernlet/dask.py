"""kernlet's operations over Dask arrays, on whichever scheduler is active.

Each function takes an expression or a compiled kernel, and operands by name. Chunks run where they
are, so those that CuPy holds run on the GPU.
"""

import builtins
import dataclasses
import math
import operator
import re
import uuid
from collections.abc import Iterator
from typing import Any

import dask.array
import numpy
from dask.array.utils import meta_from_array
from dask.base import compute, get_scheduler
from dask.delayed import delayed
from dask.system import CPU_COUNT

from . import _core
from ._errors import ArgumentError, ShapeError
from ._kernel import Kernel, Operation
from ._results import for_each_array
from ._types import Fixed

__all__ = ["all", "any", "count", "find", "find_last", "map", "sum"]

Operands = dict[str, Any]

_OPTIONS = ("axis", "compile", "dtype", "filter", "math")


@dataclasses.dataclass(frozen=True)
class _Task:
    """The work on one chunk of each array."""

    operation: Operation
    source: str | Kernel
    formats: dict[str, str | None]  # For each array, in order: its fixed-point format, if any.
    scalars: Operands
    options: Operands

    def __call__(self, *chunks: Any) -> Any:
        operands = dict(self.scalars)
        for (name, format), chunk in zip(self.formats.items(), chunks, strict=True):
            # Dask gives a NumPy scalar for some chunks of rank 0.
            array = _as_array(chunk)
            operands[name] = Fixed(array, format) if format else array
        if isinstance(self.source, Kernel):
            return getattr(self.source, self.operation)(**operands, **self.options)
        return getattr(_core, self.operation)(self.source, operands, **self.options)


def _raw(value: Any) -> Any:
    return value.raw if isinstance(value, Fixed) else value


def _as_array(value: Any) -> Any:
    return numpy.asarray(value) if isinstance(value, int | numpy.generic) else value


def _plan(
    operation: Operation, source: str | Kernel, operands: Operands | None, named: Operands
) -> tuple[_Task, list[Any], Any]:
    """The task, its arrays with one shape and one chunking, and its result on empty chunks."""
    for text in (
        (source.expression, source.filter)
        if isinstance(source, Kernel)
        else (source, named.get("filter"))
    ):
        if isinstance(text, str) and re.search(
            r"\bindex\s*\(", re.sub(r"(?s)/\*.*?\*/", " ", text)
        ):
            raise ArgumentError("index() would restart in each chunk; pass a dask.array.arange()")
    if "out" in named:
        raise ArgumentError("Dask arrays cannot be written in place; use the returned array")

    options = {name: named.pop(name) for name in _OPTIONS if name in named}
    formats, arrays, scalars = {}, [], {}
    for name, value in {**(operands or {}), **named}.items():
        raw = _raw(value)
        if not isinstance(raw, dask.array.Array) and not getattr(raw, "ndim", 0):
            scalars[name] = value
            continue
        formats[name] = value.format if isinstance(value, Fixed) else None
        arrays.append(dask.array.asanyarray(raw))
        if math.isnan(arrays[-1].size):
            raise ShapeError(f"{name!r} has chunks of unknown size; call compute_chunk_sizes()")
    if not arrays:
        raise ArgumentError("none of the operands is an array")

    try:
        arrays = list(dask.array.broadcast_arrays(*arrays))
    except ValueError:
        shapes = ", ".join(f"{name} {x.shape}" for name, x in zip(formats, arrays, strict=True))
        raise ShapeError(f"these shapes do not broadcast: {shapes}") from None

    # A trial here reports a faulty expression at once, and not from inside a worker.
    task = _Task(operation, source, formats, scalars, options)
    return task, arrays, task(*(array._meta for array in arrays))


def _thread_count() -> int:
    client = getattr(get_scheduler(), "__self__", None)
    return max(1, builtins.sum(client.nthreads().values())) if client else CPU_COUNT


class _Search:
    """Runs a search on chunks in waves. Each is twice the last, so a long search takes few."""

    def __init__(
        self, operation: Operation, source: str | Kernel, operands: Operands | None, named: Operands
    ) -> None:
        if named.get("axis") is not None:
            raise ArgumentError(f"over Dask arrays, {operation} takes no axis; count and sum do")
        self._task, arrays, _ = _plan(operation, source, operands, named)
        self._chunks = [array.to_delayed() for array in arrays]
        self._shape = arrays[0].shape
        self._edges = [numpy.cumsum((0, *sizes)) for sizes in arrays[0].chunks]
        self.pending = [b for b in numpy.ndindex(arrays[0].numblocks) if self.size(b) > 0]

    def _extents(self, block: tuple[int, ...]) -> list[int]:
        return [int(edges[i + 1] - edges[i]) for edges, i in zip(self._edges, block, strict=True)]

    def size(self, block: tuple[int, ...]) -> int:
        return math.prod(self._extents(block))

    def position(self, block: tuple[int, ...], index: int) -> int:
        """A row-major index within a chunk, as one within the whole."""
        position = 0
        for axis, offset in enumerate(numpy.unravel_index(index, self._extents(block))):
            start = self._edges[axis][block[axis]]
            position = position * self._shape[axis] + int(start + offset)
        return position

    def waves(self) -> Iterator[dict[tuple[int, ...], Any]]:
        """Each wave's answers by chunk. Between waves, the caller may shorten `pending`."""
        task = delayed(self._task, name=f"kernlet-{self._task.operation}-{uuid.uuid4().hex}")
        width = _thread_count()
        while self.pending:
            wave, self.pending = self.pending[:width], self.pending[width:]
            answers = compute(*(task(*(chunks[b] for chunks in self._chunks)) for b in wave))
            yield dict(zip(wave, answers, strict=True))
            width *= 2


def find(source: str | Kernel, operands: Operands | None = None, /, **named: Any) -> int | None:
    """The first row-major index where the expression holds, or None."""
    search = _Search("find", source, operands, named)
    hits: list[int] = []
    for answers in search.waves():
        hits += (search.position(b, index) for b, index in answers.items() if index is not None)
        if hits:
            # With several axes, a chunk beside the one that hit may still hold an earlier match.
            first = min(hits)
            search.pending = [b for b in search.pending if search.position(b, 0) < first]
    return min(hits, default=None)


def find_last(
    source: str | Kernel, operands: Operands | None = None, /, **named: Any
) -> int | None:
    """The last row-major index where the expression holds, or None."""
    search = _Search("find_last", source, operands, named)
    search.pending.reverse()
    hits: list[int] = []
    for answers in search.waves():
        hits += (search.position(b, index) for b, index in answers.items() if index is not None)
        if hits:
            last = max(hits)
            search.pending = [
                b for b in search.pending if search.position(b, search.size(b) - 1) > last
            ]
    return max(hits, default=None)


def any(source: str | Kernel, operands: Operands | None = None, /, **named: Any) -> bool:
    """Whether the expression holds somewhere."""
    waves = _Search("any", source, operands, named).waves()
    return builtins.any(True in answers.values() for answers in waves)


def all(source: str | Kernel, operands: Operands | None = None, /, **named: Any) -> bool:
    """Whether the expression holds everywhere."""
    waves = _Search("all", source, operands, named).waves()
    return not builtins.any(False in answers.values() for answers in waves)


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _raw_results(task: _Task, *chunks: Any) -> tuple[Any, ...]:
    return tuple(_raw(result) for result in _as_tuple(task(*chunks)))


def _separate(together: Any, samples: Any) -> Any:
    """Turns an array whose chunks are tuples into results like the empty `samples`."""
    results = []
    for position, sample in enumerate(_as_tuple(samples)):
        array = together.map_blocks(operator.getitem, position, meta=_raw(sample))
        results.append(Fixed(array, sample.format) if isinstance(sample, Fixed) else array)
    return tuple(results) if isinstance(samples, tuple) else results[0]


def map(source: str | Kernel, operands: Operands | None = None, /, **named: Any) -> Any:
    """The expression's values as a lazy Dask array, or a tuple of them for several results."""
    task, arrays, samples = _plan("map", source, operands, named)
    meta = _raw(_as_tuple(samples)[0])
    together = dask.array.map_blocks(_raw_results, task, *arrays, meta=meta, token="kernlet-map")
    return _separate(together, samples)


def _subtotals(task: _Task, axes: tuple[int, ...], *chunks: Any) -> tuple[Any, ...]:
    """The totals of one chunk, with an extent of 1 on each of the summed axes."""
    shape = [1 if axis in axes else extent for axis, extent in enumerate(chunks[0].shape)]
    return tuple(_as_array(total).reshape(shape) for total in _raw_results(task, *chunks))


def _add_up(
    operation: Operation, source: str | Kernel, operands: Operands | None, named: Operands
) -> Any:
    """kernlet adds up each chunk, and Dask adds those subtotals in a tree."""
    task, arrays, trial = _plan(operation, source, operands, named)
    rank, axis = arrays[0].ndim, task.options.get("axis")
    axes = tuple(range(rank)) if axis is None else (axis % rank,)
    chunks = [(1,) * len(sizes) if i in axes else sizes for i, sizes in enumerate(arrays[0].chunks)]

    samples = for_each_array(lambda total: meta_from_array(_as_array(total), rank), trial)
    meta = _as_tuple(samples)[0]
    together = dask.array.map_blocks(
        _subtotals, task, axes, *arrays, chunks=chunks, meta=meta, token=f"kernlet-{operation}"
    )
    return for_each_array(lambda subtotals: subtotals.sum(axes), _separate(together, samples))


def count(source: str | Kernel, operands: Operands | None = None, /, **named: Any) -> Any:
    """At how many elements the expression holds: an int, or with `axis` a lazy Dask array."""
    is_whole = named.get("axis") is None
    counts = _add_up("count", source, operands, named)
    return int(counts.compute()) if is_whole else counts


def sum(source: str | Kernel, operands: Operands | None = None, /, **named: Any) -> Any:
    """The sum as a lazy Dask array, or a tuple of them for several results."""
    return _add_up("sum", source, operands, named)
