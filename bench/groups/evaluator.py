"""The evaluator: how soon it answers a new expression, and its share of compiled speed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from harness import frameworks
from harness.errors import require_path
from harness.gpu import Gpu
from harness.library import Runner, last_path
from harness.operands import Problem, about, dense, size_label
from harness.results import FLOOR, KERNLET, goal, must
from harness.session import Case, ReadyKernelCase, Trial

from . import find, first_answer, reduce, select
from .maps import fill_inputs

COMPILED = "compiled"
FIRST_ANSWER_OPS = ("find", "any", "all", "count", "map")
# (expression, type). Each has at most ten operations, and NumPy reads it as C does.
MAPS = (
    ("a + b", "f32"),
    ("2.5*a + b", "f32"),
    ("sqrt(a*a + b*b + 0.5) * a", "f32"),
    ("(((a*0.5 + b)*a + 2)*b + 3)*a + b*b + 1", "f32"),
    ("(a + b) / (a*b + 1)", "f32"),
    ("exp(a * -0.03125) * b + log(a + 2)", "f32"),
    ("a*b + a", "f16"),
    ("sqrt(a*a + b*b + 0.5) * a", "f64"),
    ("(a*3 + b) ^ (a >> 2)", "i32"),
    ("a + b", "u8"),
)
# (operation, predicate, type)
QUESTIONS = (
    ("find", find.ABOVE, "f32"),
    ("find", find.ABOVE, "i8"),
    ("find", "x > t && x < 126", "i32"),
    ("count", "abs(x - 120) < 9", "f32"),
    ("count", "x*x + 2*x > t*t + 200 && x + 1 < 127 && x != 0", "f32"),
)
# (operation, type)
REDUCTIONS = (("sum", "i32"), ("argmax", "f32"), ("select", "f32"))


@dataclass(frozen=True, kw_only=True)
class FromC(Case):
    """Under the default policy, so with the cost of any compile that the call starts."""

    problem: Problem

    def measure(self, trial: Trial) -> None:
        session, gpu = trial.session, trial.session.gpu

        def time_once(library: Path) -> float:
            context = session.context(library, "cuda", "background")
            elapsed = first_answer.time_from_c(gpu, context, first_answer.unseen(self.problem))
            require_path(last_path(library), "evaluator")
            return elapsed

        trial.measure_builds(lambda path: first_answer.median(lambda: time_once(path)), None)
        first_answer.measure_jiterator(trial, self.problem.count)


@dataclass(frozen=True, kw_only=True)
class FromPython(Case):
    problem: Problem

    def measure(self, trial: Trial) -> None:
        gpu, known = trial.session.gpu, self.problem
        arrays = map(frameworks.cupy_array, gpu.inputs, known.arrays.values())
        operands = dict(zip(known.arrays, arrays, strict=True)) | dict(known.scalars)
        if known.output:
            operands["out"] = frameworks.cupy_array(gpu.output, known.output)

        def time_once() -> float:
            kernlet, problem = frameworks.kernlet(), first_answer.unseen(known)
            function, text = getattr(kernlet, problem.op), problem.expression
            elapsed = first_answer.time_checked(gpu, problem, lambda: function(text, **operands))
            require_path(kernlet.last_path(), "evaluator")
            return elapsed

        trial.measure(KERNLET, lambda: first_answer.median(time_once))
        first_answer.measure_jiterator(trial, known.count)


class Speed(ReadyKernelCase):
    def _timer(self, gpu: Gpu) -> Callable[[Runner], float]:
        if self.problem.op in dict(REDUCTIONS):
            reduce.fill(gpu, self.problem)
            if self.problem.filter:
                return select.Checker(gpu, self.problem).time
            return reduce.Checker(gpu, self.problem).time
        if self.problem.has_answer:
            search = find.Search(self.problem, find.LAST)
            search.plant(gpu)
            return lambda runner: gpu.device_answer_time(runner, self.problem, search.answer)
        checker, call = fill_inputs(gpu, self.problem), gpu.call(self.problem)
        return lambda runner: checker.checked(lambda: gpu.device_time(runner.bound(call)))

    def measure(self, trial: Trial) -> None:
        session, gpu, problem = trial.session, trial.session.gpu, self.problem
        time = self._timer(gpu)

        def time_compiled() -> float:
            library = session.options.libraries[0]
            elapsed = time(self.runner(session, library))
            require_path(last_path(library), COMPILED)
            return elapsed

        trial.measure_builds(
            lambda path: time(session.context(path, "cuda", "never").runner(problem)), "evaluator"
        )
        trial.measure(COMPILED, time_compiled)
        written = sum(view.traffic for view in problem.outputs)
        trial.measure(FLOOR, lambda: gpu.floor(problem.traffic - written, written))


def _speed_case(problem: Problem, remark: str = "") -> Case:
    return Speed(
        section="evaluator, device time",
        name=f"{problem.op} {problem.expression}, {problem.first.element.name} {remark}".strip(),
        targets=(must(0.4, COMPILED),),
        problem=problem,
    )


def cases(random: Random | None) -> list[Case]:
    count, columns = about(2**26, random), about(8192, random)
    found = [
        _speed_case(Problem("map", text, dict.fromkeys("ab", dense(t, count)), result=t))
        for text, t in MAPS
    ]
    broadcast = {"a": dense("f32", count // columns, columns), "b": dense("f32", columns)}
    found.append(_speed_case(Problem("map", "2.5*a + b", broadcast, result="f32"), "+ a row"))
    found += [_speed_case(find.over(dense(t, count), text, op)) for op, text, t in QUESTIONS]
    found += [_speed_case(reduce.over(op, dense(t, count))) for op, t in REDUCTIONS]

    count = about(2**24, random)
    return found + [
        kind(
            section="evaluator, new expression to the first answer",
            name=f"{op} f32 {size_label(count)}, from {language}",
            targets=(must(200, "jiterator"), goal(1000, "jiterator")),
            problem=first_answer.problem_for(op, count),
        )
        for language, kind in (("C", FromC), ("Python", FromPython))
        for op in FIRST_ANSWER_OPS
    ]
