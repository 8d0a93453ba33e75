"""Map and load against the copy rate, CUB, CuPy and PyTorch, in device time."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from harness import frameworks
from harness.errors import WrongAnswer
from harness.gpu import Gpu, cccl
from harness.library import Runner
from harness.operands import Array, Problem, View, dense, evaluate, shape_label
from harness.results import FLOOR, Row, Target, goal, must
from harness.session import Case, ReadyKernelCase, Trial

LAYOUTS = "map a + b, device time"
LAYOUT_COUNT = 12
MEAN = "geometric mean"
FRAMEWORK_MEANS = (must(3.5, "CuPy"), must(1.8, "PyTorch"), must(1.1, "torch.compile"))
VALUES = (1, 60)  # Positive, so that nothing cancels, and small enough for every format.
CHECKED_AT_EACH_END, CHECKED_BETWEEN = 2**11, 2**15

# (expression, input types, result type)
CONVERSIONS = (
    ("a", "f32", "f16"),
    ("a", "f16", "f32"),
    ("a", "f32", "bf16"),
    ("a", "bf16", "f32"),
    ("a", "f64", "f16"),
    ("a * b + a", "f16 f16", "f16"),
    ("a * b + a", "bf16 bf16", "bf16"),
    ("a", "u8", "f32"),
    ("a", "f32", "u8"),
    ("a + b", "u8 f32", "f32"),
    ("a + b", "f16 f32", "f32"),
    ("a + b", "i8 i64", "i64"),
    ("a + b", "f32 f64", "f64"),
)
FIXED_POINT = (
    ("a", "f32", "q24f7"),
    ("a", "f32", "q7f8"),
    ("a", "q15f16", "f32"),
    ("a", "q24f7", "q15f16"),
    ("a", "q15f16", "q7f8"),
    ("a + b", "q7f8 q7f8", "q7f8"),
    ("a + b", "q15f16 q15f16", "q15f16"),
    ("a * b", "q15f16 q15f16", "q15f16"),
    ("a * 0.3 + b", "q15f16 q15f16", "q15f16"),
    ("a / b", "q15f16 q15f16", "q15f16"),
    ("sqrt(a*a + b*b)", "q24f7 q24f7", "q24f7"),
)


def sampled_indices(count: int) -> Array:
    """Those at both ends, and random ones between."""
    end = np.arange(min(CHECKED_AT_EACH_END, count))
    between = np.random.default_rng(0).integers(count, size=CHECKED_BETWEEN)
    return np.concatenate([end, count - 1 - end, between])


class Checker:
    """Compares an output with NumPy's at both ends and at random places between."""

    def __init__(self, gpu: Gpu, problem: Problem) -> None:
        assert problem.output
        self._gpu, self._output = gpu, problem.output
        self._indices = sampled_indices(problem.count)
        self._coordinates = np.unravel_index(self._indices, problem.shape)
        values = {
            name: view.element.decode(self._gather(buffer, view))
            for (name, view), buffer in zip(problem.arrays.items(), gpu.inputs, strict=False)
        }
        self._exact = evaluate(problem.expression, values | dict(problem.scalars))

    def _gather(self, buffer: int, view: View) -> Array:
        return self._gpu.gather(buffer, view.element, view.offsets(self._coordinates))

    def checked(self, time: Callable[[], float]) -> float:
        """Runs `time`, which is to write the whole output, and passes on what it returns."""
        self._gpu.poison_output(self._output.extent.stop)
        elapsed = time()
        element, stored = self._output.element, self._gather(self._gpu.output, self._output)
        wrong = np.flatnonzero(element.differs(stored, self._exact))
        if len(wrong):
            at = wrong[self._indices[wrong].argmin()]
            raise WrongAnswer(
                f"{len(wrong)} of {len(stored)} checked elements are wrong; element"
                f" {self._indices[at]} is {element.decode(stored)[at]}, not {self._exact[at]}"
            )
        return elapsed


def fill_inputs(gpu: Gpu, problem: Problem) -> Checker:
    for seed, (view, buffer) in enumerate(zip(problem.arrays.values(), gpu.inputs, strict=False)):
        if view.element.is_integer:
            gpu.fill_bytes(buffer, view, seed)
        else:
            gpu.fill(buffer, view, VALUES, seed)
    return Checker(gpu, problem)


def framework_operands(gpu: Gpu, problem: Problem, wrap: Callable[[int, View], Any]) -> list[Any]:
    """The inputs and then the output, as a framework's arrays."""
    assert problem.output
    return [*map(wrap, gpu.inputs, problem.arrays.values()), wrap(gpu.output, problem.output)]


def add_into(a: Any, b: Any, out: Any) -> None:
    out.copy_(a + b)


@dataclass(frozen=True, kw_only=True)
class Map(ReadyKernelCase):
    with_cub: bool = False
    with_frameworks: bool = False

    def measure(self, trial: Trial) -> None:
        session, gpu, problem = trial.session, trial.session.gpu, self.problem
        call = gpu.call(problem)
        checker = fill_inputs(gpu, problem)

        def time(queue_work: Callable[[], object]) -> float:
            return checker.checked(lambda: gpu.device_time(queue_work))

        def time_cupy() -> float:
            add = frameworks.module("cupy").add
            operands = framework_operands(gpu, problem, frameworks.cupy_array)
            return time(lambda: add(*operands))

        def time_torch(add: Callable[..., object]) -> float:
            a, b, out = framework_operands(gpu, problem, frameworks.torch_tensor)
            return time(lambda: add(a, b, out=out))

        trial.measure_builds(lambda path: time(self.runner(session, path).bound(call)))
        trial.measure(FLOOR, lambda: problem.traffic / gpu.copy_rate)
        if self.with_cub:
            trial.measure("CUB", lambda: time(Runner(cccl("cub_transform")).bound(call)))
        if self.with_frameworks:
            trial.measure("CuPy", time_cupy)
            trial.measure("PyTorch", lambda: time_torch(frameworks.torch().add))
            trial.measure("torch.compile", lambda: time_torch(frameworks.torch_compiled(add_into)))


def geometric_mean(rows: list[Row]) -> list[Row]:
    """The row that sums up the layouts, if all of them were run."""
    layouts = [row.times for row in rows if row.section == LAYOUTS]
    if len(layouts) != LAYOUT_COUNT:
        return []
    names = [name for name in layouts[0] if all(name in times for times in layouts)]
    means = {name: statistics.geometric_mean(times[name] for times in layouts) for name in names}
    return [Row(LAYOUTS, MEAN, FRAMEWORK_MEANS, means)]


def _sum_case(a: View, b: View, remark: str = "") -> Case:
    is_flat = a.is_vector and b.is_vector
    is_contiguous = is_flat and not a.offset and not b.offset
    shapes = shape_label(a) if a.shape == b.shape else f"{shape_label(a)}+{shape_label(b)}"
    peers = ("CuPy", "PyTorch", "torch.compile", *(["CUB"] if is_flat else []))
    return Map(
        section=LAYOUTS,
        name=f"{a.element.name} {shapes} {remark}".strip(),
        targets=(must(0.95 if is_contiguous else 0.85, FLOOR), goal(1, *peers)),
        problem=Problem("map", "a + b", {"a": a, "b": b}, result=a.element.name),
        with_cub=is_flat,
        with_frameworks=True,
    )


def _flat(t: str, count: int, a_skip: int = 0, b_skip: int = 0) -> Case:
    remark = f"offsets {a_skip}, {b_skip}" if a_skip or b_skip else ""
    return _sum_case(dense(t, count, skip=a_skip), dense(t, count, skip=b_skip), remark)


def _broadcast(t: str, a: tuple[int, ...], b: tuple[int, ...]) -> Case:
    return _sum_case(dense(t, *a), dense(t, *b))


def _transposed(t: str, rows: int, columns: int) -> Case:
    return _sum_case(dense(t, rows, columns), dense(t, columns, rows).permuted(1, 0), "transposed")


def _channels_last(t: str, n: int, h: int, w: int, c: int) -> Case:
    return _sum_case(dense(t, n, h, w, c).permuted(0, 3, 1, 2), dense(t, n, c, h, w), "from NHWC")


def _interior(t: str, rows: int, columns: int) -> Case:
    inside = dense(t, rows + 2, columns + 2)[1:-1, 1:-1]
    return _sum_case(inside, dense(t, rows, columns), "interior")


def _table_layouts() -> list[Case]:
    return [
        _flat("f32", 2**27),
        _flat("u8", 2**27),
        _flat("f16", 2**27, 1, 0),
        _flat("u8", 2**27, 1, 3),
        _broadcast("f32", (16384, 8192), (8192,)),
        _broadcast("f16", (16384, 8191), (16384, 1)),
        _broadcast("u8", (64, 1080, 1920, 3), (3,)),
        _broadcast("f16", (512, 256, 28, 28), (256, 1, 1)),
        _broadcast("f32", (16384, 1), (1, 8192)),
        _transposed("f32", 8192, 8192),
        _channels_last("f16", 256, 56, 56, 128),
        _interior("f32", 8192, 8192),
    ]


def _drawn_layouts(random: Random) -> list[Case]:
    def draw(*axes: tuple[int, int]) -> tuple[str, tuple[int, ...]]:
        """A type, and a shape with axes in these ranges after one that brings it to 200-500 MB."""
        t = random.choice(("u8", "i16", "f16", "i32", "f32", "f64"))
        inner = [random.randint(*bounds) for bounds in axes]
        return t, (random.randint(200 << 20, 500 << 20) // len(dense(t, *inner).extent), *inner)

    cases = []
    for skips in ((0, 0), (0, 0), (random.randint(1, 15), 0), random.sample(range(1, 16), 2)):
        t, (count,) = draw()
        cases.append(_flat(t, count, *skips))
    long, side = (1000, 20_000), (14, 64)
    t, shape = draw(long)
    cases.append(_broadcast(t, shape, shape[1:]))
    t, shape = draw(long)
    cases.append(_broadcast(t, shape, (shape[0], 1)))
    t, shape = draw((200, 800), (200, 800), (2, 7))
    cases.append(_broadcast(t, shape, shape[-1:]))
    t, shape = draw((16, 512), side, side)
    cases.append(_broadcast(t, shape, (shape[1], 1, 1)))
    t, shape = draw(long)
    cases.append(_broadcast(t, (shape[0], 1), (1, shape[1])))
    t, shape = draw(long)
    cases.append(_transposed(t, *shape))
    t, shape = draw(side, side, (16, 256))
    cases.append(_channels_last(t, *shape))
    t, shape = draw(long)
    return [*cases, _interior(t, *shape)]


def _typed_case(section: str, row: tuple[str, str, str], random: Random | None) -> Case:
    expression, inputs, result = row
    count = random.randint(3 * 2**25, 2**27) if random else 2**27
    arrays = {
        name: dense(t, count, skip=random.randrange(4) if random else 0)
        for name, t in zip("ab", inputs.split(), strict=False)
    }
    return Map(
        section=section,
        name=f"{'' if expression == 'a' else expression + ': '}{inputs} to {result}",
        targets=(must(0.85, FLOOR),),
        problem=Problem("map", expression, arrays, result=result),
    )


def map_cases(random: Random | None) -> list[Case]:
    layouts = _drawn_layouts(random) if random else _table_layouts()
    return layouts + [_typed_case("map types, device time", row, random) for row in CONVERSIONS]


def fixed_cases(random: Random | None) -> list[Case]:
    return [_typed_case("fixed point, device time", row, random) for row in FIXED_POINT]


def _load_case(view: View, target: Target) -> Case:
    return Map(
        section="load, device time",
        name=f"{view.element.name} at byte {view.offset}",
        targets=(target,),
        problem=Problem("load", "a", {"a": view}, result=view.element.name),
        with_cub=target.is_must,
    )


def load_cases(random: Random | None) -> list[Case]:
    cases = []
    for type_name, size in (("u8", 1), ("u16", 2), ("u32", 4), ("u64", 8)):
        total = random.randint(2**28, 2**29) if random else 2**29
        view = dense(type_name, total // size)
        for offset in range(0, 16, size):
            target = must(0.9 if offset else 0.95, FLOOR)
            cases.append(_load_case(replace(view, offset=offset), target))
        if size > 1:  # At an address that C would not allow the type.
            cases.append(_load_case(replace(view, offset=1), goal(0.9, FLOOR)))
    return cases
