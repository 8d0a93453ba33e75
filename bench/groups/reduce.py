"""Counts, sums and extremes, whole and along an axis, against a plain read, CUB and the rest."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from harness import frameworks
from harness.errors import WrongAnswer
from harness.gpu import Gpu, cccl
from harness.library import Runner
from harness.operands import Problem, View, about, dense, shape_label, size_label
from harness.results import FLOOR, goal, must
from harness.session import Case, ReadyKernelCase, Trial

from . import nbody
from .maps import sampled_indices

VALUES = (0, 100)
MOST_CHECKED_LINES = 2**12
# Of a floating sum, relative to it. The peers do not promise to add pairwise.
TOLERANCE, PEER_TOLERANCE = 2**-20, 2**-10


def over(op: str, x: View, axis: int | None = None, percent: float = 10) -> Problem:
    """A count or a selection is of `x > t`, which holds for `percent` of the elements."""
    if op not in ("count", "where", "select"):
        return Problem(op, "x", {"x": x}, axis=axis)
    limit = {"t": float(x.element.dtype.type(VALUES[1] - percent - x.element.is_integer))}
    if op == "select":
        return Problem(op, "x", {"x": x}, limit, filter="x > t")
    return Problem(op, "x > t", {"x": x}, limit, axis=axis)


def fill(gpu: Gpu, problem: Problem) -> None:
    gpu.fill(gpu.inputs[0], problem.first, VALUES, seed=3)


def count_matches(gpu: Gpu, problem: Problem, stop: int | None = None) -> int:
    """How many of a vector's elements before `stop` pass the test."""
    exact = gpu.summarize(problem.first[:stop], np.zeros(1), problem.scalars["t"])
    return int(exact["count"][0])


class Checker:
    """Compares an output with a plain kernel's, on lines at both ends and at random between."""

    def __init__(self, gpu: Gpu, problem: Problem) -> None:
        self._gpu, self._problem = gpu, problem
        self.output = problem.output or dense("i64", 1)
        self._is_rounded = problem.op == "sum" and not self.output.element.is_integer
        x, axis = problem.first, problem.axis or 0
        lines = np.unique(sampled_indices(self.output.count))
        self._lines = np.union1d(lines[:: len(lines) // MOST_CHECKED_LINES + 1], lines[-1:])
        starts = np.unravel_index(self._lines, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        line = View(x.element, (x.shape[axis],), (x.strides[axis],))
        limit = problem.scalars.get("t", 0)
        self.exact = gpu.summarize(line, x.offsets(starts), limit)[problem.op]

    def checked(self, time: Callable[[], float], tolerance: float) -> float:
        """Runs `time`, which is to write the whole output, and passes on what it returns."""
        self._gpu.poison_output(self.output.extent.stop)
        elapsed = time()
        element = self.output.element
        stored = self._gpu.gather(self._gpu.output, element, self._lines * element.size)
        allowed = tolerance * self.exact if self._is_rounded else 0
        wrong = np.flatnonzero(~(abs(element.decode(stored) - self.exact) <= allowed))
        if len(wrong):
            raise WrongAnswer(
                f"{len(wrong)} of {len(stored)} checked lines are wrong; line"
                f" {self._lines[wrong[0]]} gives {stored[wrong[0]]}, not {self.exact[wrong[0]]}"
            )
        return elapsed

    def time(self, runner: Runner, tolerance: float = TOLERANCE) -> float:
        gpu, problem = self._gpu, self._problem
        if problem.has_answer:
            return gpu.device_answer_time(runner, problem, int(self.exact[0]))
        queue_work = runner.bound(gpu.call(problem))
        return self.checked(lambda: gpu.device_time(queue_work), tolerance)


def _suits_cub(problem: Problem) -> bool:
    return problem.axis is None or (problem.axis == 1 and len(problem.shape) == 2)


def _formula(problem: Problem, x: Any, out: Any) -> Callable[[], Any]:
    """As users of CuPy and PyTorch would write it."""
    axis, limit = problem.axis, int(problem.scalars.get("t", 0))
    axes = () if axis is None else (axis,)
    return {
        "count": lambda: (x > limit).sum(*axes),
        "sum": lambda: x.sum(*axes, dtype=out.dtype),
        # Along an axis, a tensor's min() would find the indices too.
        "min": lambda: (x.amin if hasattr(x, "amin") else x.min)(*axes),
        "argmax": lambda: x.argmax(*axes),
    }[problem.op]


class DeviceTime(ReadyKernelCase):
    def measure(self, trial: Trial) -> None:
        session, gpu, problem = trial.session, trial.session.gpu, self.problem
        fill(gpu, problem)
        checker = Checker(gpu, problem)

        def time_framework(wrap: Callable[[int, View], Any]) -> float:
            out = wrap(gpu.output, checker.output)
            formula = _formula(problem, wrap(gpu.inputs[0], problem.first), out)

            def time_and_store() -> float:
                elapsed = gpu.device_time(formula)
                out[...] = formula()
                return elapsed

            return checker.checked(time_and_store, PEER_TOLERANCE)

        trial.measure_builds(lambda path: checker.time(self.runner(session, path)))
        trial.measure(FLOOR, lambda: gpu.floor(problem.first.traffic, checker.output.traffic))
        if _suits_cub(problem):
            trial.measure("CUB", lambda: checker.time(Runner(cccl("cub_reduce")), PEER_TOLERANCE))
        trial.measure("CuPy", lambda: time_framework(frameworks.cupy_array))
        trial.measure("PyTorch", lambda: time_framework(frameworks.torch_tensor))


class AnswerTime(ReadyKernelCase):
    def measure(self, trial: Trial) -> None:
        session, gpu, problem = trial.session, trial.session.gpu, self.problem
        fill(gpu, problem)
        count = count_matches(gpu, problem)

        def time(runner: Runner, expected: int) -> float:
            return session.median(gpu.answer_sampler(runner, gpu.call(problem), expected))

        trial.measure_builds(lambda path: time(self.runner(session, path), count))
        trial.measure(
            FLOOR, lambda: max(time(gpu.polled_launch, 0), gpu.read_time(problem.traffic))
        )
        trial.measure("Thrust", lambda: time(Runner(cccl("thrust_count")), count))


def _device_case(op: str, x: View, axis: int | None = None) -> Case:
    problem = over(op, x, axis)
    peers = (*(["CUB"] if _suits_cub(problem) else []), "CuPy", "PyTorch")
    words = [op, x.element.name, shape_label(x)]
    if x.offset:
        words.append(f"offset {x.offset // x.element.size}")
    if axis is not None:
        words.append(f"axis {axis}")
    return DeviceTime(
        section=f"reduce {'everything' if axis is None else 'along an axis'}, device time",
        name=" ".join(words),
        targets=(must(0.85, FLOOR, or_ahead_of=peers), goal(1, *peers)),
        problem=problem,
    )


def cases(random: Random | None) -> list[Case]:
    def matrix(type_name: str, length: int, axis: int) -> View:
        """512 MB, with one axis of about this length."""
        length = about(length, random)
        other = 2**29 // dense(type_name, length).traffic
        return dense(type_name, *((other, length) if axis else (length, other)))

    types = {
        "count": ("i8", "f16", "f32"),
        "sum": ("i8", "f16", "i32", "f32", "f64"),
        "min": ("i8", "f32"),
        "argmax": ("i8", "f16", "f32"),
    }
    found = [
        _device_case(op, dense(t, about(2**28, random), skip=random.randrange(4) if random else 0))
        for op in types
        for t in types[op]
    ]
    found.append(_device_case("sum", dense("f32", about(2**28, random), skip=1)))

    for axis in (1, 0):
        lengths = (3, 16, 128, 1000, 2**14, 2**20, 2**27 // 3)
        found += [_device_case("sum", matrix("f32", n, axis), axis) for n in lengths]
        found += [
            _device_case(op, matrix(t, length, axis), axis)
            for op, t, length in (
                ("sum", "f16", 2**14),
                ("count", "i8", 2**14),
                ("min", "f32", 2**14),
                ("argmax", "f32", 2**14),
                ("argmax", "f32", 16),
            )
        ]
    found.append(_device_case("sum", dense("f32", *(about(512, random) for _ in range(3))), 1))

    found += [
        AnswerTime(
            section="count, answer time",
            name=f"f32 {size_label(count)}",
            targets=(must(1, "Thrust"),),
            problem=over("count", dense("f32", count)),
        )
        for count in (about(2**power, random) for power in (16, 20, 24, 28))
    ]
    return [*found, *nbody.cases_from_c(about(nbody.BODIES, random))]
