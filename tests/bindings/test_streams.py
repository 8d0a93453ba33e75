"""Work that is still queued on a non-blocking stream when kernlet is called.

Each test runs twice: compiling and loading code would hide a missing wait the first time.
"""

import functools
import types

import numpy as np
import pytest

import kernlet
import libraries

pytestmark = pytest.mark.gpu

LENGTH = 2**16
DELAY_CYCLES = 100_000_000
ZEROS = np.zeros(LENGTH, np.float32)


@functools.cache
def cupy_delay(cupy):
    source = """extern "C" __global__ void delay(long long cycles)
                { for (long long start = clock64(); clock64() - start < cycles;); }"""
    return cupy.RawKernel(source, "delay")


class Side:
    """A non-blocking stream of CuPy or PyTorch."""

    def __init__(self, name):
        self.library = libraries.load(name)
        self.cuda = self.library.module.cuda
        self.is_cupy = name == "cupy-cuda"
        self.stream = self.cuda.Stream(non_blocking=True) if self.is_cupy else self.cuda.Stream()
        self.handle = self.stream.ptr if self.is_cupy else self.stream.cuda_stream

    def current(self):
        return self.stream if self.is_cupy else self.cuda.stream(self.stream)

    def zeros(self):
        with self.current():
            array = self.library.array(ZEROS)
        self.stream.synchronize()
        return array

    def slow_ones(self):
        """An array that holds zeros until the stream has got past a long delay."""
        array = self.zeros()
        with self.current():
            if self.is_cupy:
                cupy_delay(self.library.module)((1,), (1,), (np.int64(DELAY_CYCLES),))
            else:
                self.cuda._sleep(DELAY_CYCLES)
            array += 1
        return array

    def values(self, array):
        with self.current():
            return set(self.library.numpy(array).tolist())


@pytest.fixture(params=["cupy-cuda", "torch-cuda"])
def side(request):
    return Side(request.param)


def test_calls_run_on_the_current_stream(side):
    for _ in range(2):
        with side.current():
            assert kernlet.all("x == 1", x=side.slow_ones())
            assert side.values(kernlet.map("x + 1", x=side.slow_ones())) == {2}
            assert kernlet.sum("x", x=side.slow_ones()).item() == LENGTH
            few = kernlet.select("x", x=side.slow_ones(), filter="index() < 9")
            assert side.values(few) == {1}


@pytest.mark.parametrize("order", [("cupy-cuda", "torch-cuda"), ("torch-cuda", "cupy-cuda")])
def test_two_libraries_on_two_streams(order):
    first, second = map(Side, order)
    for _ in range(2):
        with first.current(), second.current():
            assert kernlet.all("a + b == 1", a=first.zeros(), b=second.slow_ones())
            out = second.zeros()
            kernlet.map("x + 1", x=first.slow_ones(), out=out)
            assert second.values(out) == {2}


def test_stream_named_by_the_cuda_array_interface(side):
    for _ in range(2):
        out = side.zeros()
        x = side.slow_ones()
        interface = x.__cuda_array_interface__ | {"version": 3, "stream": side.handle}
        kernlet.map("x + 1", x=types.SimpleNamespace(__cuda_array_interface__=interface), out=out)
        assert set(side.library.numpy(out).tolist()) == {2}


def test_dlpack_producer_on_its_own_stream(side):
    class Producer:
        def __init__(self):
            self.array = side.slow_ones()
            self.__dlpack_device__ = self.array.__dlpack_device__

        def __dlpack__(self, **options):
            with side.current():
                return self.array.__dlpack__(**options)

    for _ in range(2):
        assert kernlet.all("x == 1", x=Producer())


def test_jax_array_beside_one_of_another_library(side):
    jax = libraries.load("jax-cuda")
    for _ in range(2):
        with side.current():
            result = kernlet.map("a + b", a=jax.array(ZEROS + 1), b=side.slow_ones())
        assert set(jax.numpy(result).tolist()) == {2}


def test_function_keeps_its_stream(side):
    all_ones = kernlet.compile("float x[]", "x == 1").function("all", stream=side.handle)
    for _ in range(2):
        x = side.slow_ones()
        assert all_ones(x.__cuda_array_interface__["data"][0], LENGTH) == 1


def test_prepared_map_replays_in_a_graph():
    library = libraries.load("torch-cuda")
    torch = library.module
    kernel = kernlet.compile("float x[]", "x + 1")
    kernel.prepare("map")
    x = library.array(ZEROS)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel.map(x, out=x)
    for _ in range(3):
        graph.replay()
    assert set(library.numpy(x).tolist()) == {3}
