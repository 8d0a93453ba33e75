"""From a new expression to its first answer, in a process that is already running.

Each run puts a new random constant into the expression, which defeats every cache at once.
"""

import functools
import secrets
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from harness import frameworks
from harness.clocks import wall_time
from harness.errors import Missing, require_equal
from harness.gpu import Gpu
from harness.library import OPS, Context
from harness.operands import Problem, dense
from harness.results import goal, must
from harness.session import Case, Session, Trial

from .maps import fill_inputs, framework_operands

RUNS = 3
X = dense("f32", 2**16)
MAP = Problem("map", "a*x + y", {"x": X, "y": X}, {"a": 2.0}, "f32")
LOAD = Problem("load", "a*x", {"x": X}, {"a": 2.0}, "f32")
SEARCH = Problem("find", "x > t", {"x": X}, {"t": -2})
SEARCH_ANSWERS = {"find": 0, "find_last": X.count - 1, "any": 1, "all": 1}
LIMIT = "3 s"


def _unseen(problem: Problem) -> Problem:
    """Adds to the first term, which holds an array: a sum of scalars would stay on the host."""
    constant = 1 + secrets.randbelow(2**22) / 2**22
    return replace(problem, expression=f"{constant} + {problem.expression}")


def _in_float(unseen: Problem) -> str:
    """Keeps the leading constant from making C++ compute in double."""
    return f"(float){unseen.expression}"


def _median(time_once: Callable[[], float]) -> float:
    """The first run also starts the compiler's library or the context, so it does not count."""
    time_once()
    return statistics.median(time_once() for _ in range(RUNS))


def _time_map(gpu: Gpu, problem: Problem, queue_work: Callable[[], object]) -> float:
    def answer() -> None:
        queue_work()
        gpu.wait()

    return fill_inputs(gpu, problem).checked(lambda: wall_time(answer))


def _time_kernlet(gpu: Gpu, context: Context, problem: Problem, counter: str) -> float:
    """`counter` names the statistic that shows the code to have come from where it should."""
    call, before = gpu.call(problem), getattr(context.stats(), counter)

    def run() -> None:
        context.runner(problem).bound(call)()

    if problem.output:
        time = _time_map(gpu, problem, run)
    else:
        gpu.fill(gpu.inputs[0], X, (1, 2), seed=0)
        gpu.wait()
        time = wall_time(run)
        require_equal(call.host_answer.value, SEARCH_ANSWERS[problem.op])
    if getattr(context.stats(), counter) == before:
        raise RuntimeError(f"the call added nothing to the context's {counter}")
    return time


@functools.cache
def _kernlet_times(session: Session, library: Path, op: str) -> dict[str, float]:
    """One context compiles each expression; a second then finds it on disk."""
    problem = {"map": MAP, "load": LOAD}.get(op, replace(SEARCH, op=op))
    problems = [_unseen(problem) for _ in range(RUNS + 1)]
    times = {}
    for counter in ("compiles", "disk_hits"):
        time = functools.partial(_time_kernlet, session.gpu, session.new_context(library, "cuda"))
        times[counter] = statistics.median([time(each, counter) for each in problems][1:])
    return times


@functools.cache
def _cupy_time(gpu: Gpu) -> float:
    elementwise = frameworks.module("cupy").ElementwiseKernel
    operands = framework_operands(gpu, MAP, frameworks.cupy_array)

    def time_once() -> float:
        problem = _unseen(MAP)
        text = "float32 a, float32 x, float32 y", "float32 out", f"out = {_in_float(problem)}"
        return _time_map(gpu, problem, lambda: elementwise(*text)(MAP.scalars["a"], *operands))

    return _median(time_once)


@functools.cache
def _jiterator_time(gpu: Gpu) -> float:
    x, y, out = framework_operands(gpu, MAP, frameworks.torch_tensor)
    create = frameworks.module("torch.cuda.jiterator")._create_jit_fn

    def time_once() -> float:
        problem = _unseen(MAP)
        name = f"f{secrets.token_hex(8)}"  # Its cache in memory goes by the name.
        text = f"template <typename T> T {name}(T x, T y, T a) {{ return {_in_float(problem)}; }}"
        scalar = MAP.scalars["a"]
        return _time_map(gpu, problem, lambda: out.copy_(create(text, a=scalar)(x, y)))

    return _median(time_once)


@dataclass(frozen=True, kw_only=True)
class FirstAnswer(Case):
    op: str
    counter: str

    def measure(self, trial: Trial) -> None:
        session, gpu = trial.session, trial.session.gpu
        trial.measure_builds(lambda path: _kernlet_times(session, path, self.op)[self.counter])
        trial.measure("CuPy", lambda: _cupy_time(gpu))
        trial.measure("jiterator", lambda: _jiterator_time(gpu))


@dataclass(frozen=True, kw_only=True)
class CompileOnly(Case):
    """From the text to machine code in the cache, which needs no GPU."""

    problem: Problem

    def measure(self, trial: Trial) -> None:
        def time(library: Path) -> float:
            context = trial.session.context(library, "auto")
            try:
                context.info("nvrtc")
            except RuntimeError as error:
                raise Missing(str(error)) from error
            return wall_time(lambda: context.precompile(_unseen(self.problem), "sm_90"))

        trial.measure_builds(time)
        if self.targets:
            trial.measure(LIMIT, lambda: 3e6)


def cases(random: Random | None) -> list[Case]:
    values = random.sample(range(10**6), 2000) if random else range(0, 14_000, 7)
    chain = Problem("find", " || ".join(f"x == {v}" for v in values), {"x": dense("i32", 1)})
    terms = " + ".join(f"pow(x, {1 + k / 128})" for k in range(1, 65))
    powers = Problem("map", terms, {"x": dense("u8", 1)}, result="f64")
    section, in_time = "compile for sm_90, wall time", (must(1, LIMIT),)
    sources = (
        (
            "new expression, to the first answer",
            "compiles",
            (must(1, "CuPy"), goal(1, "jiterator")),
        ),
        ("from the disk cache, to the first answer", "disk_hits", (must(50, "jiterator"),)),
    )
    return [
        *(
            FirstAnswer(section=title, name=op, targets=targets, op=op, counter=counter)
            for title, counter, targets in sources
            for op in OPS
        ),
        CompileOnly(section=section, name=f"find {SEARCH.expression}", problem=SEARCH),
        CompileOnly(section=section, name=f"map {MAP.expression}", problem=MAP),
        CompileOnly(section=section, name="find 2,000 || tests", targets=in_time, problem=chain),
        CompileOnly(section=section, name="map 64 pow terms, u8", targets=in_time, problem=powers),
    ]
