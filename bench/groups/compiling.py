"""How long a call takes that waits for the compiler, or that finds its code on disk."""

import functools
import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from harness.clocks import wall_time
from harness.errors import Missing
from harness.library import OPS, Context
from harness.operands import Problem, dense
from harness.results import goal, must
from harness.session import Case, Session, Trial

from . import first_answer
from .first_answer import problem_for, unseen

COUNT = 2**16
PROBLEMS = {op: problem_for(op, COUNT) for op in OPS} | {
    f"sum along axis {axis}": replace(
        problem_for("sum", COUNT), arrays={"x": dense("f32", 256, 256)}, axis=axis
    )
    for axis in (0, 1)
}
LIMIT = "3 s"


@functools.cache
def _context_for(session: Session, library: Path, counter: str) -> Context:
    """One for each counter, already started on the GPU."""
    context = session.new_context(library, "cuda")
    first_answer.time_from_c(session.gpu, context, unseen(PROBLEMS["find"]))
    return context


@functools.cache
def _kernlet_times(session: Session, library: Path, name: str) -> dict[str, float]:
    """One context compiles each expression; a second then finds it on disk."""

    def time(problem: Problem, counter: str) -> float:
        context = _context_for(session, library, counter)
        before = getattr(context.stats(), counter)
        elapsed = first_answer.time_from_c(session.gpu, context, problem)
        if getattr(context.stats(), counter) == before:
            raise RuntimeError(f"the call added nothing to the context's {counter}")
        return elapsed

    problems = [unseen(PROBLEMS[name]) for _ in range(first_answer.RUNS)]
    return {
        counter: statistics.median(time(problem, counter) for problem in problems)
        for counter in ("compiles", "disk_hits")
    }


@dataclass(frozen=True, kw_only=True)
class FirstAnswer(Case):
    counter: str  # The statistic that shows the code to have come from where it should.

    def measure(self, trial: Trial) -> None:
        session = trial.session
        trial.measure_builds(lambda path: _kernlet_times(session, path, self.name)[self.counter])
        first_answer.measure_cupy(trial, COUNT)
        if self.name == "sum":
            first_answer.measure_cupy_sum(trial, COUNT)
        first_answer.measure_jiterator(trial, COUNT)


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
            return wall_time(lambda: context.precompile(unseen(self.problem), "sm_90"))

        trial.measure_builds(time, None)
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
            FirstAnswer(section=title, name=name, targets=targets, counter=counter)
            for title, counter, targets in sources
            for name in PROBLEMS
        ),
        *(
            CompileOnly(
                section=section, name=f"{op} {PROBLEMS[op].expression}", problem=PROBLEMS[op]
            )
            for op in ("find", "map")
        ),
        CompileOnly(section=section, name="find 2,000 || tests", targets=in_time, problem=chain),
        CompileOnly(section=section, name="map 64 pow terms, u8", targets=in_time, problem=powers),
    ]
