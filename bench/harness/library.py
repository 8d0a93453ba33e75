"""The part of kernlet.h that the benchmark uses, over a libkernlet.so loaded by its path."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .operands import Element, Problem, View


def _codes(names: str) -> dict[str, int]:
    return {name: code for code, name in enumerate(names.split(), 1)}


OPS = _codes("find find_last any all map load count where select sum min max argmin argmax")
TYPES = _codes("bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64")
MATH = _codes("ieee ftz fast")
POLICIES = _codes("wait never background")
PATHS = ("none", "cpu", "compiled", "evaluator")
INFO = {"cpu": 1, "gpu": 2, "driver": 4, "nvrtc": 5}
ARG_SCALAR, ARG_VECTOR, ARG_ARRAY = 1, 2, 3
ANSWER_DEVICE = 1


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Error(ctypes.Structure):
    _fields_ = (*_fields(c_int32, "status line column"), ("message", ctypes.c_char * 1012))


class _Sized(ctypes.Structure):
    _fields_: ClassVar[Sequence[tuple[str, Any]]] = (("size", c_int32),)

    def __init__(self, **fields: object) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)


class _ContextOptions(_Sized):
    _fields_ = (
        *_fields(c_int32, "math compile threads"),
        *_fields(c_char_p, "cache_dir cache_path nvrtc worker"),
        *_fields(c_int64, "disk_cache_bytes memory_cache_bytes compile_timeout_ms"),
    )


class _KernelOptions(_Sized):
    _fields_ = (
        ("math", c_int32),
        *_fields(c_char_p, "results filter"),
        *_fields(c_int32, "compile reserved"),
    )


class Stats(_Sized):
    _fields_ = (
        ("reserved", c_int32),
        *_fields(c_int64, "memory_hits disk_hits misses compiles compile_nanoseconds"),
    )


class _Arg(ctypes.Structure):
    _fields_ = (
        *_fields(c_int32, "kind type"),
        ("data", c_void_p),
        ("length", c_int64),
        *_fields(c_int32, "rank reserved"),
        *_fields(POINTER(c_int64), "shape strides"),
    )


class _Target(_Sized):
    _fields_ = (
        ("op", c_int32),
        *_fields(c_char_p, "variant arch"),
        ("args", c_void_p),
        *_fields(c_int32, "arg_count reserved"),
    )


def type_code(element: Element) -> int:
    return TYPES[element.storage.name]


def _array_arg(view: View, buffer: int) -> _Arg:
    code, data = type_code(view.element), buffer + view.offset
    if view.is_vector:
        return _Arg(ARG_VECTOR, code, data, view.count)
    axes = c_int64 * len(view.shape)
    return _Arg(
        ARG_ARRAY, code, data, 0, len(view.shape), 0, axes(*view.shape), axes(*view.strides)
    )


class Call(_Sized):
    """A kernlet_call, with all that it points to."""

    _fields_ = (
        ("op", c_int32),
        *_fields(POINTER(_Arg), "args outputs"),
        *_fields(c_int32, "arg_count output_count"),
        *_fields(c_void_p, "stream answer"),
        *_fields(c_int32, "answer_place has_axis axis reserved"),
    )

    def __init__(self, problem: Problem, inputs: Sequence[int], output: int) -> None:
        """`inputs` and `output` are the addresses of the buffers that the views lie in."""
        element = problem.first.element
        self.scalars = [np.array(value, element.dtype) for value in problem.scalars.values()]
        args = [_array_arg(*pair) for pair in zip(problem.arrays.values(), inputs, strict=False)]
        args += [_Arg(ARG_SCALAR, type_code(element), value.ctypes.data) for value in self.scalars]
        super().__init__(op=OPS[problem.op], args=(_Arg * len(args))(*args), arg_count=len(args))
        outputs = [_array_arg(view, output) for view in problem.outputs]
        if outputs:
            self.outputs, self.output_count = (_Arg * len(outputs))(*outputs), len(outputs)
        if problem.axis is not None:
            self.has_axis, self.axis = 1, problem.axis
        self.host_answer = c_int64()
        if problem.has_answer:
            self.answer = ctypes.addressof(self.host_answer)

    def answer_on_device(self, address: int) -> None:
        self.answer, self.answer_place = address, ANSWER_DEVICE


def bind(function: Any, *arguments: object) -> Callable[[], None]:
    """Fixes the arguments of a C function that ends in a kernlet_error, and raises its failure."""
    error = Error()
    complete = (*arguments, byref(error))

    def call() -> None:
        if function(*complete):
            raise RuntimeError(error.message.decode(errors="replace"))

    return call


class Runner:
    """A C function with the signature of kernlet_run(), and its first argument."""

    def __init__(self, function: Any, kernel: c_void_p | None = None) -> None:
        self.function, self.kernel = function, kernel

    def bound(self, call: Call) -> Callable[[], None]:
        return bind(self.function, self.kernel, byref(call))


@functools.cache
def _load(library: Path) -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(library))
    loaded.kernlet_variant_name.restype = c_char_p
    loaded.kernlet_closure_address.restype = c_void_p
    return loaded


def last_path(library: Path) -> str:
    return PATHS[int(_load(library).kernlet_last_path())]


def _source(problem: Problem) -> tuple[str | None, ...]:
    return problem.parameters, problem.expression, problem.result, problem.filter, problem.math


class Context:
    """A kernlet context. It and its kernels last as long as the process."""

    def __init__(self, library: Path, device: str, policy: str, cache: bytes) -> None:
        self._c = _load(library)
        self._handle = c_void_p()
        self._kernels: dict[tuple[str | None, ...], c_void_p] = {}
        options = _ContextOptions(compile=POLICIES[policy], cache_dir=cache, cache_path=b"")
        bind(self._c.kernlet_open, device.encode(), byref(options), byref(self._handle))()

    def info(self, topic: str) -> str:
        text = c_char_p()
        bind(self._c.kernlet_info, self._handle, INFO[topic], byref(text))()
        description = (text.value or b"").decode()
        self._c.kernlet_text_free(text)
        return description

    def stats(self) -> Stats:
        stats = Stats()
        bind(self._c.kernlet_get_stats, self._handle, byref(stats))()
        return stats

    def runner(self, problem: Problem) -> Runner:
        if _source(problem) not in self._kernels:
            kernel = c_void_p()
            self._compiler(problem, kernel)()
            self._kernels[_source(problem)] = kernel
        return Runner(self._c.kernlet_run, self._kernels[_source(problem)])

    def closure(self, problem: Problem) -> Callable[..., int]:
        """The operation as a plain function, whose arguments must be ctypes values."""
        kernel, closure = self.runner(problem).kernel, c_void_p()
        bind(self._c.kernlet_function, kernel, OPS[problem.op], None, byref(closure))()
        return ctypes.CFUNCTYPE(c_int64)(self._c.kernlet_closure_address(closure))

    def first_call(self, problem: Problem, call: Call) -> Callable[[], None]:
        """Goes from the text to the call, with all of Python's own work done ahead."""
        kernel = c_void_p()
        parse, run = self._compiler(problem, kernel), bind(self._c.kernlet_run, kernel, byref(call))

        def parse_and_run() -> None:
            parse()
            run()

        return parse_and_run

    def precompile(self, problem: Problem, architecture: str) -> None:
        """Compiles the operation's first variant, which serves contiguous arrays."""
        op = OPS[problem.op]
        variant = self._c.kernlet_variant_name(op, 0)
        target = _Target(op=op, variant=variant, arch=architecture.encode())
        kernel, compiled = self.runner(problem).kernel, c_int32()
        bind(self._c.kernlet_precompile, kernel, byref(target), None, byref(compiled))()
        if not compiled.value:
            raise RuntimeError("the code was already in the cache")

    def _compiler(self, problem: Problem, kernel: c_void_p) -> Callable[[], None]:
        options = _KernelOptions(
            math=MATH[problem.math],
            results=problem.result.encode() if problem.result else None,
            filter=problem.filter.encode() if problem.filter else None,
        )
        text = problem.parameters.encode(), problem.expression.encode()
        return bind(self._c.kernlet_compile, self._handle, *text, byref(options), byref(kernel))
