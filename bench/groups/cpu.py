"""The CPU back end against NumPy, numexpr and Numba, in wall time, on f32."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from harness import frameworks
from harness.clocks import repeated, wall_time
from harness.errors import WrongAnswer, require_equal
from harness.library import Call
from harness.operands import Array, Problem, dense, evaluate, size_label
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
)
IN_C = {
    "where(x > y, x - y, a*y)": "x > y ? x - y : a*y",
    "a * x**y": "a * pow(x, y)",
    "arctan2(y, x) * a": "atan2(y, x) * a",
}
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
            return trial.session.median(repeated(lambda: wall_time(find)))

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
            return trial.session.median(repeated(lambda: wall_time(work)))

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
    ]
