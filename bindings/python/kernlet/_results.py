"""New arrays for an operation's results: one array, or a tuple of them for several results."""

import functools
from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._libraries import NUMPY, Library, Shape
from ._types import DTYPE_NAMES, Fixed


def allocate(library: Library | None, model: Any, shape: Shape, types: tuple[int, ...]) -> Any:
    """An array like `model` for each type."""
    if len(types) > 1:
        return tuple(allocate(library, model, shape, (element,)) for element in types)
    (element,) = types
    if element in DTYPE_NAMES:
        return (library or NUMPY).empty(model, shape, DTYPE_NAMES[element])
    raw = allocate(library, model, shape, (_core.type_storage(element),))
    return Fixed(raw, _core.type_name(element))


def for_each_array(change: Callable[[Any], Any], results: Any) -> Any:
    """The same kind of results, around other arrays."""
    if isinstance(results, tuple):
        return tuple(for_each_array(change, result) for result in results)
    if isinstance(results, Fixed):
        return Fixed(change(results.raw), results.format)
    return change(results)


def _as_total(array: Any) -> Any:
    return array[()] if type(array) is numpy.ndarray else array


# A total is what the library's own sum gives: from NumPy a scalar, else an array of rank 0.
as_totals = functools.partial(for_each_array, _as_total)


def trim(library: Library, vectors: Any, count: int) -> Any:
    """The first `count` elements, holding on to at most twice their memory."""

    def head(vector: Any) -> Any:
        view = vector[:count]
        is_wasteful = library.can_trim and 2 * count < vector.shape[0]
        return library.copy(view) if is_wasteful else view

    return for_each_array(head, vectors)
