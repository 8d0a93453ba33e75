"""The CPU back end against NumPy, numexpr and Numba, in wall time, on f32."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import sleep
from typing import Any

import numpy as np

from harness import frameworks
from harness.clocks import repeated, wall_time
from harness.errors import WrongAnswer, require_equal
from harness.library import Call
from harness.operands import Array, Problem, dense, evaluate, shape_label, size_label
from harness.results import goal, must
from harness.session import Case, Trial

SECTION = "cpu, wall time"
# Constants are scalars, since numexpr and Numba would take a literal for a double.
SCALARS = {"a": 2.5, "b": 0.75}
AXPY = "a*x + y"
EXPRESSIONS = (
    AXPY,
    "(x + y) / (x*y + a)",
    "((a*x + b)*x + a)*x + y",
    "sqrt(x*x + y*y)",
    "where(x > y, x - y, a*y)",
    "exp(-x*x) * y",
    "a*log(x + a) + y",
    "sin(x) + cos(y)",
    "tanh(a*x) + b",
    "a * x**y",
    "arctan2(y, x) * a",
    "abs(x - y) + b",
    "x / (a + exp(-y))",
    "log1p(x) * arctan(y)",
)
IN_C = {
    "where(x > y, x - y, a*y)": "x > y ? x - y : a*y",
    "a * x**y": "a * pow(x, y)",
    "arctan2(y, x) * a": "atan2(y, x) * a",
    "log1p(x) * arctan(y)": "log1p(x) * atan(y)",
}
# Of each operation: kernlet's expression and filter, and NumPy's quickest way.
REDUCTIONS = (
    ("count", "x > b", None, "count_nonzero(x > b, axis)"),
    ("sum", "x", None, "x.sum(axis)"),
    ("sum", "(x - y) * (x - y)", None, "square(x - y).sum(axis)"),
    ("max", "x", None, "x.max(axis)"),
    ("argmin", "abs(x - y)", None, "abs(x - y).argmin(axis)"),
)
SELECTIONS = (
    ("where", "x > b", None, "flatnonzero(x > b)"),
    ("select", "x", "x > 1.15f", "x[x > float32(1.15)]"),
)
SETTLING_SECONDS = 0.03  # For the previous contender's threads to stop spinning.
SHORT_AXIS = 3
SUM_TOLERANCE = 2**-20
# The loops that Numba compiles. Its own where() would make an array of each scalar.
MAP_LOOP = """
def loop(xs, ys, a, b, out):
    for i in prange(len(out)):
        x, y = xs[i], ys[i]
        out[i] = {}
"""


def _find_loop(x: Array, t: float) -> int:
    for i in range(len(x)):
        if x[i] > t:
            return i
    return -1


@functools.cache
def _numba_loop(expression: str, parallel: bool) -> Any:
    numba = frameworks.module("numba")
    where = numba.njit(lambda condition, yes, no: yes if condition else no)
    names = vars(np) | {"prange": numba.prange, "where": where}
    exec(MAP_LOOP.format(expression), names)
    return numba.njit(names["loop"], parallel=parallel, error_model="numpy")


def _numexpr_call(expression: str, values: dict[str, Any], out: Array) -> Callable[[], Any]:
    numexpr = frameworks.module("numexpr")
    numexpr.evaluate(expression, local_dict=values, out=out)
    return lambda: numexpr.re_evaluate(local_dict=values)


def _median(trial: Trial, work: Callable[[], object]) -> float:
    sleep(SETTLING_SECONDS)
    return trial.session.median(repeated(lambda: wall_time(work)))


def _random_values(count: int, seed: int) -> Array:
    return np.random.default_rng(seed).random(count, np.float32) + np.float32(0.25)


@dataclass(frozen=True, kw_only=True)
class CpuFind(Case):
    count: int

    def measure(self, trial: Trial) -> None:
        x, t, expected = _random_values(self.count, 0), np.float32(2), self.count // 2
        x[expected] = 3
        problem = Problem("find", "x > t", {"x": dense("f32", self.count)}, {"t": float(t)})
        mask = np.empty(self.count, bool)

        def time(find: Callable[[], object]) -> float:
            require_equal(find(), expected)
            return _median(trial, find)

        def time_kernlet(library: Path) -> float:
            call = Call(problem, [x.ctypes.data], 0)
            run = trial.session.context(library, "cpu").runner(problem).bound(call)

            def find() -> int:
                run()
                return call.host_answer.value

            return time(find)

        def time_numexpr() -> float:
            compare = _numexpr_call(problem.expression, {"x": x, "t": t}, mask)
            return time(lambda: compare().argmax())

        def time_numba() -> float:
            return time(functools.partial(frameworks.module("numba").njit(_find_loop), x, t))

        trial.measure_builds(time_kernlet, "cpu")
        trial.measure("NumPy", lambda: time(lambda: np.greater(x, t, out=mask).argmax()))
        trial.measure("numexpr", time_numexpr)
        trial.measure("Numba", time_numba)


@dataclass(frozen=True, kw_only=True)
class CpuMap(Case):
    expression: str
    count: int

    def measure(self, trial: Trial) -> None:
        x, y = _random_values(self.count, 0), _random_values(self.count, 1)
        a, b = map(np.float32, SCALARS.values())
        values = {"x": x, "y": y, "a": a, "b": b}
        exact = evaluate(self.expression, values | {"x": x.astype(float), "y": y.astype(float)})
        out, view = np.empty_like(x), dense("f32", self.count)
        text = IN_C.get(self.expression, self.expression)
        problem = Problem("map", text, {"x": view, "y": view}, SCALARS, "f32")

        def time(work: Callable[[], Array | None]) -> float:
            """`work` returns its result or writes it to `out`."""
            out.fill(np.nan)
            result = work()
            if wrong := view.element.differs(out if result is None else result, exact).sum():
                raise WrongAnswer(f"{wrong} elements are wrong")
            return _median(trial, work)

        def time_kernlet(library: Path) -> float:
            call = Call(problem, [x.ctypes.data, y.ctypes.data], out.ctypes.data)
            return time(trial.session.context(library, "cpu").runner(problem).bound(call))

        def time_numpy() -> float:
            if self.expression == AXPY:
                return time(lambda: np.add(np.multiply(a, x, out), y, out))
            code, names = compile(self.expression, "<case>", "eval"), vars(np) | values
            return time(lambda: eval(code, names))

        def time_numba(parallel: bool) -> float:
            return time(functools.partial(_numba_loop(self.expression, parallel), x, y, a, b, out))

        trial.measure_builds(time_kernlet, "cpu")
        trial.measure("NumPy", time_numpy)
        trial.measure("numexpr", lambda: time(_numexpr_call(self.expression, values, out)))
        trial.measure("Numba", lambda: time_numba(False), lambda: time_numba(True))


@dataclass(frozen=True, kw_only=True)
class CpuReduction(Case):
    problem: Problem
    in_numpy: str

    def measure(self, trial: Trial) -> None:
        problem, output = self.problem, self.problem.output or dense("i64", 1)
        x, y = (_random_values(problem.count, seed).reshape(problem.shape) for seed in (0, 1))
        values = {"x": x, "y": y, "b": np.float32(SCALARS["b"]), "axis": problem.axis}
        wide = {"x": x.astype(float)} if problem.op == "sum" else {}
        exact = evaluate(self.in_numpy, values | wide).ravel()

        def time_kernlet(library: Path) -> float:
            out = np.full(output.count, -1, output.element.dtype)
            call = Call(problem, [x.ctypes.data, y.ctypes.data], out.ctypes.data)
            run = trial.session.context(library, "cpu").runner(problem).bound(call)
            run()
            if problem.has_answer:
                answer = call.host_answer.value
                out = out[:answer] if problem.output else np.array([answer])
            require_equal(out.shape, exact.shape)
            if (abs(out - exact) > exact * (SUM_TOLERANCE if wide else 0)).any():
                raise WrongAnswer("it differs from NumPy's")
            return _median(trial, run)

        code, names = compile(self.in_numpy, "<case>", "eval"), vars(np) | values
        trial.measure_builds(time_kernlet, "cpu")
        trial.measure("NumPy", lambda: _median(trial, lambda: eval(code, names)))


def _reduction_cases(count: int, is_large: bool) -> Iterator[Case]:
    side, long = math.isqrt(count), count // SHORT_AXIS
    tables = ((side, side), (long, SHORT_AXIS)) if is_large else ()
    layouts: list[tuple[tuple[int, ...], int | None]] = [((count,), None)]
    layouts += itertools.product(tables, (0, 1))
    for shape, axis in layouts:
        view = dense("f32", *shape)
        for op, text, keep, in_numpy in REDUCTIONS + (SELECTIONS if axis is None else ()):
            name = f"{op} {keep or text}, {shape_label(view)}"
            yield CpuReduction(
                section=f"{SECTION}, reductions",
                name=name if axis is None else f"{name}, axis {axis}",
                targets=(goal(1, "NumPy"),),
                problem=Problem(op, text, {"x": view, "y": view}, SCALARS, filter=keep, axis=axis),
                in_numpy=in_numpy,
            )


def cases(random: Random | None) -> list[Case]:
    def about(count: int) -> int:
        return random.randint(count, 2 * count) if random else count

    def map_case(expression: str, count: int, speed: float) -> Case:
        return CpuMap(
            section=SECTION,
            name=f"{IN_C.get(expression, expression)}, {size_label(count)}",
            targets=(must(speed, "NumPy", "numexpr"), goal(1, "Numba")),
            expression=expression,
            count=count,
        )

    large = about(2**25)
    headline = map_case(AXPY, large, 2)
    name = f"first x > t, {size_label(large)} half"
    return [
        CpuFind(section=SECTION, name=name, targets=headline.targets, count=large),
        headline,
        *(map_case(e, about(count), 1) for e in EXPRESSIONS for count in (10**4, 10**5, 2 * 10**6)),
        *_reduction_cases(about(10**5), is_large=False),
        *_reduction_cases(about(2**23), is_large=True),
    ]
