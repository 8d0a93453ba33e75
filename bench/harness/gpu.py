"""The GPU's buffers, clocks and floors, over the libraries in cuda/."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import byref, c_double, c_int64, c_void_p
from typing import Any

import numpy as np

from . import native
from .clocks import Sampler, median_time, repeated
from .errors import Missing, require_equal
from .library import Call, Runner, bind, type_code
from .operands import Array, Element, Problem, View

GIB = 1 << 30
SLACK = 16 << 20  # Past a round size: for offsets, borders, and the read floor's last tile.
INPUT_BYTES = (2 * GIB + SLACK, GIB + SLACK)
OUTPUT_BYTES = GIB + SLACK
SUMMARY = np.dtype([(name, float) for name in ("count", "sum", "min", "max", "argmin", "argmax")])
SUMMARY_THREADS = 2**16


@functools.cache
def _load(name: str) -> ctypes.CDLL:
    if not native.library_path(name).exists():
        raise Missing(f"bench/cuda/{name}.cu is not built; that needs nvcc")
    return ctypes.CDLL(str(native.library_path(name)))


def cccl(function: str) -> Any:
    for library in map(_load, native.CCCL_NAMES):
        if hasattr(library, f"bench_{function}"):
            return library[f"bench_{function}"]
    raise Missing("needs CCCL 3.3: install nvidia-cuda-cccl, then use --build")


def cccl_version() -> str:
    version = c_int64()
    bind(cccl("cccl_version"), byref(version))()
    return f"{version.value // 1_000_000}.{version.value // 1000 % 1000}"


class Gpu:
    """Every case lays its views over the same few buffers."""

    def __init__(self, effort: int) -> None:
        self._c = _load("harness")
        self._effort = effort
        self.inputs = [self._allocate(size) for size in INPUT_BYTES]
        self.output = self._allocate(OUTPUT_BYTES)
        self._offsets, self._gathered = self._allocate(SLACK), self._allocate(SLACK)
        self._answer = self._allocate(8)
        self.wait = bind(self._c.bench_wait)
        self.bare_launch = bind(self._c.bench_bare_launch)
        self.polled_launch = Runner(self._c.bench_polled_launch)
        self.read_time = functools.cache(self._read_time)
        self.copy_rate = self._copy_rate()

    def call(self, problem: Problem) -> Call:
        """One or two arrays have a buffer each. More than that share the first."""
        count = len(problem.arrays)
        homes = range(count) if count <= len(self.inputs) else [0] * count
        sizes = [*(INPUT_BYTES[home] for home in homes), *(OUTPUT_BYTES for _ in problem.outputs)]
        for view, size in zip((*problem.arrays.values(), *problem.outputs), sizes, strict=True):
            if view.extent.stop > size:
                raise ValueError(f"{view} does not fit its buffer")
        return Call(problem, [self.inputs[home] for home in homes], self.output)

    def fill(self, buffer: int, view: View, values: tuple[float, float], seed: int) -> None:
        """Fills the view, and the gaps in it, with uniform random values."""
        scale = 2.0 ** (view.element.fraction_bits or 0)
        start, count = buffer + view.extent.start, len(view.extent) // view.element.size
        bounds = (c_double(value * scale) for value in values)
        where = c_void_p(start), type_code(view.element), c_int64(count)
        bind(self._c.bench_fill, *where, *bounds, c_int64(seed))()

    def fill_bytes(self, buffer: int, view: View, seed: int) -> None:
        words = View(Element("u32"), (-(-view.extent.stop // 4),), (4,))
        self.fill(buffer, words, (0, 2**32 - 1), seed)

    def poison_output(self, size: int) -> None:
        """Sets bytes that make a NaN of every floating type."""
        bind(self._c.bench_set_bytes, c_void_p(self.output), 0xFF, c_int64(size))()
        self.wait()

    def upload(self, address: int, values: Array) -> None:
        self._copy(address, values.ctypes.data, values.nbytes)

    def download(self, address: int, dtype: np.dtype[Any], count: int) -> Array:
        values = np.empty(count, dtype)
        self._copy(values.ctypes.data, address, values.nbytes)
        return values

    def gather(self, buffer: int, element: Element, offsets: Array) -> Array:
        self.upload(self._offsets, offsets.astype(np.int64))
        addresses = map(c_void_p, (self._gathered, buffer, self._offsets))
        bind(self._c.bench_gather, *addresses, c_int64(len(offsets)), element.size)()
        return self.download(self._gathered, element.dtype, len(offsets))

    def summarize(self, line: View, offsets: Array, limit: float) -> dict[str, Array]:
        """Reduces a line of the first input, moved by each offset. "count" is of `x > limit`."""
        lanes = min(line.count, SUMMARY_THREADS // len(offsets))
        self.upload(self._offsets, offsets.astype(np.int64))
        addresses = map(c_void_p, (self._gathered, self.inputs[0] + line.offset, self._offsets))
        sizes = map(c_int64, (len(offsets), lanes, line.count, line.strides[0]))
        rest = type_code(line.element), c_double(limit)
        bind(self._c.bench_summarize, *addresses, *sizes, *rest)()

        parts = self.download(self._gathered, SUMMARY, len(offsets) * lanes).reshape(-1, lanes)
        exact = {op: parts[op].sum(1) for op in ("count", "sum")}
        for op, extremes in (("min", parts["min"].min(1)), ("max", parts["max"].max(1))):
            places = np.where(parts[op] == extremes[:, None], parts[f"arg{op}"], np.inf)
            exact |= {op: extremes, f"arg{op}": places.min(1)}
        return exact

    def floor(self, read: int, written: int) -> float:
        """No pass is faster than a plain read of its input, or than its traffic in a copy."""
        return max(self.read_time(read), (read + written) / self.copy_rate)

    def device_answer_time(self, runner: Runner, problem: Problem, expected: int) -> float:
        """The device time of a call that leaves its answer in GPU memory, which is checked."""
        call = self.call(problem)
        call.answer_on_device(self._answer)
        # No answer, and with a clear upper half, which CUB's find does not write.
        self.upload(self._answer, np.array([2**32 - 1], np.int64))
        elapsed = self.device_time(runner.bound(call))
        require_equal(self.download(self._answer, np.dtype(np.int64), 1)[0], expected)
        return elapsed

    def device_time(self, queue_work: Callable[[], object]) -> float:
        """The time between events, from a flushed L2, with no wait for the host between them."""
        elapsed = c_double()
        start = bind(self._c.bench_start_device_clock)
        stop = bind(self._c.bench_stop_device_clock, byref(elapsed))

        def time_once() -> float:
            start()
            queue_work()
            stop()
            return elapsed.value

        queue_work()  # Anything that compiles, loads or tunes does so outside the clock.
        return median_time(repeated(time_once), self._effort)

    def answer_sampler(self, runner: Runner, call: Call, expected: int) -> Sampler:
        """Times calls from C, until the host has the answer, and checks each answer."""

        def sample(runs: int) -> Sequence[float]:
            times, answers = (c_double * runs)(), (c_int64 * runs)()
            contender = runner.function, runner.kernel, byref(call)
            bind(self._c.bench_time_answers, *contender, c_int64(runs), times, answers)()
            for answer in set(answers):
                require_equal(answer, expected)
            return list(times)

        return sample

    def _allocate(self, size: int) -> int:
        memory = c_void_p()
        bind(self._c.bench_allocate, c_int64(size), byref(memory))()
        return memory.value or 0

    def _copy(self, to: int, source: int, size: int) -> None:
        bind(self._c.bench_copy, c_void_p(to), c_void_p(source), c_int64(size))()

    def _read_time(self, size: int) -> float:
        """The faster of two plain reads of `size` bytes."""
        read = self._c.bench_plain_read, c_void_p(self.inputs[0]), c_int64(size)
        return min(self.device_time(bind(*read, resident)) for resident in (0, 1))

    def _copy_rate(self) -> float:
        """Bytes read and written per microsecond, by the driver's copy or a plain one."""
        self.fill_bytes(self.inputs[0], View(Element("u8"), (INPUT_BYTES[0],), (1,)), seed=0)
        operands = c_void_p(self.output), c_void_p(self.inputs[0]), c_int64(GIB)
        copies = [bind(copy, *operands) for copy in (self._c.bench_copy, self._c.bench_plain_copy)]
        for _ in range(100):  # Brings an idle GPU up to its working clock.
            copies[0]()
        return 2 * GIB / min(map(self.device_time, copies))
