"""What kernlet knows of each array library. It imports none that the program has not.

The extension asks `library_for` once for each type. It reads NumPy, CuPy and PyTorch arrays itself,
and comes back here only for other libraries' arrays and to allocate results.
"""

import functools
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy

from . import _core
from ._errors import ArgumentError
from ._types import Fixed, numpy_dtype

Shape = tuple[int, ...]

_DLPACK_GPU_DEVICES = (2, 13)  # CUDA, and its managed memory.
_PROTOCOL_LEGACY_STREAM = 1  # CUDA itself, and so the C library, also calls this stream 0.
_UPLOAD_OVERHEAD_BYTES = 2**19
_BYTES_UPLOADED_IN_A_COMPILE = 2**28


class GpuMemory(NamedTuple):
    """What the extension needs from a CUDA Array Interface."""

    ptr: int
    is_read_only: bool
    dtype: numpy.dtype[Any]
    shape: Shape
    strides: Shape | None


class Library:
    """A library that kernlet knows only through the protocols that its arrays speak."""

    is_immutable = False
    is_stream_ordered = False  # If so, a map on the GPU need not wait before it returns.
    has_autograd = False
    can_trim = False  # If so, a slice of a vector is a view, and copy() works.

    # The extension calls these on every operation, so they are the library's own functions.
    current_stream: Callable[[int], Any] | None = None
    is_negated: Callable[[Any], bool] | None = None
    mark_written: Callable[[tuple[Any]], None] | None = None

    def __init__(self, way: int) -> None:
        self.way = way

    def export(self, array: Any) -> tuple[object, int]:
        """A DLPack capsule, GpuMemory or a NumPy view, and the stream on which it is ready."""
        if hasattr(array, "__dlpack__"):
            return _export_dlpack(array), 0
        if hasattr(array, "__cuda_array_interface__"):
            return _export_interface(array.__cuda_array_interface__)
        try:
            view = memoryview(array)
        except TypeError:
            raise ArgumentError(
                f"a {type(array).__name__} is neither a number nor an array with DLPack, the CUDA "
                "Array Interface or the buffer protocol; numpy.asarray() may convert it"
            ) from None
        return numpy.asarray(view), 0

    def empty(self, model: Any, shape: Shape, dtype: str) -> Any:
        """A new row-major array on the device of `model`."""
        if hasattr(model, "__array_namespace__"):
            namespace = model.__array_namespace__()
            return namespace.empty(shape, dtype=getattr(namespace, dtype), device=model.device)
        if _is_on_gpu(model):
            raise ArgumentError(f"kernlet cannot allocate a {type(model).__name__}; pass out=")
        return numpy.empty(shape, numpy_dtype(dtype))

    def copy(self, vector: Any) -> Any:
        return vector.copy()


def _is_on_gpu(array: Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in _DLPACK_GPU_DEVICES
    return hasattr(array, "__cuda_array_interface__")


def _export_dlpack(array: Any) -> object:
    stream = _PROTOCOL_LEGACY_STREAM if _is_on_gpu(array) else None
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        return array.__dlpack__(stream=stream)


def _export_interface(interface: dict[str, Any]) -> tuple[GpuMemory, int]:
    if interface.get("mask") is not None:
        raise ArgumentError("masked arrays are not supported; pass the data and the mask apart")
    address, is_read_only = interface["data"]
    strides = interface.get("strides")
    memory = GpuMemory(
        ptr=address or 0,
        is_read_only=is_read_only,
        dtype=numpy.dtype(interface["typestr"]),
        shape=tuple(interface["shape"]),
        strides=None if strides is None else tuple(strides),
    )
    return memory, interface.get("stream") or 0


class NumPy(Library):
    can_trim = True

    def empty(self, model: Any, shape: Shape, dtype: str) -> Any:
        return numpy.empty(shape, numpy_dtype(dtype))


class CuPy(Library):
    can_trim = True
    is_stream_ordered = True

    def __init__(self, cupy: Any) -> None:
        super().__init__(_core.CUPY)
        self._cupy = cupy
        self.current_stream = cupy.cuda.get_current_stream

    def empty(self, model: Any, shape: Shape, dtype: str) -> Any:
        with model.device:
            return self._cupy.empty(shape, numpy_dtype(dtype))

    def copy(self, vector: Any) -> Any:
        """The array's own copy() may compile a kernel."""
        with vector.device:
            copy = self._cupy.empty(vector.shape, vector.dtype)
            copy.data.copy_from_device_async(vector.data, vector.nbytes)
        return copy


class PyTorch(Library):
    can_trim = True
    is_stream_ordered = True
    has_autograd = True

    def __init__(self, torch: Any) -> None:
        super().__init__(_protocol_way(torch.Tensor))
        self._torch = torch
        self.is_negated = torch.Tensor.is_neg
        increment_version = torch.autograd.graph.increment_version
        self.mark_written = (
            torch._C._increment_version  # What the public function wraps, at half the cost.
            if self.way == _core.EXCHANGE
            else lambda tensors: increment_version(*tensors)
        )

    def export(self, array: Any) -> tuple[object, int]:
        """For versions with no exchange table. Their __dlpack__ refuses tensors with gradients."""
        stream = self._torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else 0
        return self._torch.to_dlpack(array.detach()), stream

    def empty(self, model: Any, shape: Shape, dtype: str) -> Any:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=model.device)

    def copy(self, vector: Any) -> Any:
        return vector.clone()

    def check_gradients(self) -> None:
        """Called before an operation that reads or writes a tensor which requires gradients."""
        if self._torch.is_grad_enabled():
            raise ArgumentError(
                "the tensor requires gradients, and autograd cannot follow kernlet; "
                "pass tensor.detach(), or call under torch.no_grad()"
            )


class Jax(Library):
    is_immutable = True

    def __init__(self, jax: Any) -> None:
        super().__init__(_core.EXPORT)
        self._jax = jax

    def export(self, array: Any) -> tuple[object, int]:
        if len(array.devices()) > 1:
            raise ArgumentError("it lies on several devices; pass one of its addressable_shards")
        return super().export(array.block_until_ready())

    def empty(self, model: Any, shape: Shape, dtype: str) -> Any:
        if self._jax.dtypes.canonicalize_dtype(numpy_dtype(dtype)).name != dtype:
            raise ArgumentError(
                f"JAX has no {dtype} arrays without jax_enable_x64; "
                "enable it, or for a map or a select name another type with dtype="
            )
        (device,) = model.devices()
        # An allocator is compiled for one shape, which pays only for a large or a frequent one.
        size = max(math.prod(shape) * numpy_dtype(dtype).itemsize, _UPLOAD_OVERHEAD_BYTES)
        if next(_uses_of(shape, dtype)) * size < _BYTES_UPLOADED_IN_A_COMPILE:
            return self._jax.device_put(numpy.empty(shape, numpy_dtype(dtype)), device)
        return _jax_allocator(self._jax, device)(shape, dtype)


@functools.lru_cache(maxsize=1024)
def _uses_of(shape: Shape, dtype: str) -> Iterator[int]:
    return itertools.count(1)


@functools.cache
def _jax_allocator(jax: Any, device: Any) -> Any:
    """A compiled function, whose result shares its buffer with no other array or constant."""
    sharding = jax.sharding.SingleDeviceSharding(device)
    return jax.jit(jax.numpy.empty, static_argnums=(0, 1), out_shardings=sharding)


def _protocol_way(kind: type) -> int:
    return _core.EXCHANGE if hasattr(kind, "__dlpack_c_exchange_api__") else _core.EXPORT


def _derives(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


@functools.cache
def _framework(library: type[CuPy | PyTorch | Jax], module: str) -> Library:
    """One for all of a library's array types: the extension takes them to share a stream."""
    return library(sys.modules[module])


NUMPY = NumPy(_core.NUMPY)


def library_for(kind: type[Any]) -> Library:
    """How to read objects of a type. Refuses types whose memory does not hold their values."""
    if _derives(kind, "numpy.ma", "MaskedArray"):
        raise ArgumentError("masked arrays are not supported; pass .data and .mask apart")
    if issubclass(kind, numpy.ndarray):
        return NUMPY
    if issubclass(kind, numpy.generic):
        return Library(_core.NUMPY_SCALAR)
    if issubclass(kind, int | float):
        return Library(_core.NUMBER)
    if issubclass(kind, str):
        raise ArgumentError("this operation has no such option, and a str cannot be an operand")
    if issubclass(kind, Fixed):
        return Library(_core.FIXED)
    if _derives(kind, "cupy", "ndarray"):
        return _framework(CuPy, "cupy")
    if _derives(kind, "torch", "Tensor"):
        if kind.__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__:
            raise ArgumentError(f"a {kind.__name__} has its own dispatch; pass a plain tensor")
        return _framework(PyTorch, "torch")
    if _derives(kind, "jax.core", "Tracer"):
        raise ArgumentError("kernlet cannot be traced; call it outside jax.jit, grad and vmap")
    if _derives(kind, "jax", "Array"):
        return _framework(Jax, "jax")
    if _derives(kind, "dask.array", "Array"):
        raise ArgumentError("a Dask array needs the functions of kernlet.dask")
    return Library(_protocol_way(kind))
