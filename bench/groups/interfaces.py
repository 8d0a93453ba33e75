"""Each operation through C, a closure, Python and the command, in wall time to the answer."""

import functools
import json
import subprocess
from collections.abc import Callable
from ctypes import c_float, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np

from harness import frameworks
from harness.clocks import repeated, wall_time
from harness.errors import WrongAnswer, require_equal, require_path
from harness.library import Call, last_path
from harness.operands import SELECTIONS, Array, Element, Problem, about, dense, evaluate
from harness.session import Case, ReadyKernelCase, Trial
from harness.staging import GpuStage, Stage

SMALL, LARGE = 1_001, 12_345_679
# kernlet's expression, t, and the answer by NumPy. x lies below 1, but for a 3 halfway along.
OPERATIONS = {
    "find": ("x > t", 2, "flatnonzero(x > t)[0]"),
    "find_last": ("x > t", 2, "flatnonzero(x > t)[-1]"),
    "any": ("x > t", 2, "any(x > t)"),
    "all": ("x < t", 4, "all(x < t)"),
    "count": ("x > t", 0.875, "count_nonzero(x > t)"),
    "where": ("x > t", 0.875, "flatnonzero(x > t)"),
    "select": ("x", 0.875, "x[x > t]"),
    **{op: ("t*x", 2, f"{op}(t*x)") for op in ("sum", "min", "max", "argmin", "argmax")},
    "map": ("t*x + y", 2, "t*x + y"),
    "load": ("t*x", 2, "t*x"),
}


@functools.lru_cache(maxsize=1)
def _inputs(count: int) -> dict[str, Array]:
    x, y = (np.random.default_rng(seed).random(count, np.float32) for seed in (0, 1))
    x[count // 2] = 3
    return {"x": x, "y": y}


class Ways:
    """The ways to run one problem. Each gives its time, once it has checked the answer."""

    def __init__(self, trial: Trial, problem: Problem, stage: Stage) -> None:
        self.session, self.problem, self.stage = trial.session, problem, stage
        self.library = self.session.options.libraries[0]
        wide = {name: values.astype(float) for name, values in stage.values.items()}
        self.exact = evaluate(OPERATIONS[problem.op][2], wide | dict(problem.scalars)).ravel()

    def _check(self, result: Any) -> None:
        element = self.problem.output.element if self.problem.output else Element("i64")
        require_equal(np.size(result), self.exact.size)
        if wrong := element.differs(np.ravel(result), self.exact).sum():
            raise WrongAnswer(f"{wrong} values differ from NumPy's")

    def _time(self, work: Callable[[], Any], result_of: Callable[[Any], Any]) -> float:
        def finish() -> None:
            work()
            self.stage.wait()

        self.stage.poison_output()
        self._check(result_of(work()))
        timed = finish if self.stage.has_vector else work
        return self.session.median(repeated(lambda: wall_time(timed)))

    def from_c(self, library: Path) -> float:
        call = Call(self.problem, self.stage.inputs, self.stage.output)
        run = self.session.context(library, self.stage.device).runner(self.problem).bound(call)
        return self._time(run, lambda _: self.stage.result(call.host_answer.value))

    def from_closure(self) -> float:
        problem, stage = self.problem, self.stage
        gives_index = problem.op.startswith("arg")
        outputs = [c_void_p(stage.output)] if problem.output and not gives_index else []
        lengths = [c_int64(problem.count)] * (2 if problem.op in SELECTIONS else 1)
        operands = *map(c_void_p, stage.inputs), *map(c_float, problem.scalars.values())
        function = self.session.context(self.library, stage.device).closure(problem)
        call = functools.partial(function, *operands, *outputs, *lengths)
        elapsed = self._time(call, int if gives_index else stage.result)
        require_path(last_path(self.library), stage.path)
        return elapsed

    def from_python(self, with_out: bool) -> float:
        problem, stage, kernlet = self.problem, self.stage, frameworks.kernlet()
        keywords = stage.arrays() | {name: np.float32(v) for name, v in problem.scalars.items()}
        keywords |= {"filter": problem.filter} if problem.filter else {}
        keywords |= {"out": stage.output_array()} if with_out else {}
        operation = getattr(kernlet, problem.op)
        call = functools.partial(operation, problem.expression, compile="wait", **keywords)
        if stage.has_vector:
            elapsed = self._time(call, stage.result if with_out else stage.to_host)
        else:
            elapsed = self._time(lambda: float(call()), float)
        require_path(kernlet.last_path(), stage.path)
        return elapsed

    def from_command(self) -> float:
        """A whole process. It writes a new file, since replacing one waits for the disk."""
        problem, printed = self.problem, []
        words = [str(self.library.parents[1] / "bin" / "kernlet"), problem.op, problem.expression]
        words += [f"{name}={name}.npy" for name in problem.arrays]
        words += [f"{name}:f32={value}" for name, value in problem.scalars.items()]
        words += ["--filter", problem.filter] if problem.filter else []
        words += ["-o", "out.npy"] if problem.output else []
        words += ["--device", self.stage.device, "--json"]
        with TemporaryDirectory() as folder:
            for name, values in self.stage.values.items():
                np.save(Path(folder, name), values)
            output = Path(folder, "out.npy")

            def run() -> None:
                printed.append(subprocess.check_output(words, cwd=folder))

            elapsed = wall_time(run)
            if self.stage.device == "cpu" or json.loads(printed[0])["compiles"]:
                output.unlink(missing_ok=True)
                elapsed = min(elapsed, wall_time(run))
            report = json.loads(printed[-1])
            answers = [report[key] for key in ("index", "answer", "count") if key in report]
            self._check(np.load(output) if problem.output else answers)
        require_path(report["path"], self.stage.path)
        return elapsed


@dataclass(frozen=True, kw_only=True)
class OnCpu(Case):
    stage_kind: ClassVar[type[Stage]] = Stage
    problem: Problem

    def measure(self, trial: Trial) -> None:
        stage = self.stage_kind(trial.session, self.problem, _inputs(self.problem.count))
        ways = Ways(trial, self.problem, stage)
        trial.measure_builds(ways.from_c, stage.path)
        trial.measure("closure", ways.from_closure)
        trial.measure("Python", lambda: ways.from_python(with_out=False))
        if stage.has_vector:
            trial.measure("Python out=", lambda: ways.from_python(with_out=True))
        # On a small file, the command would only time the start of CUDA again.
        if stage.device == "cpu" or self.problem.count > SMALL:
            trial.measure("command", ways.from_command)


class OnGpu(OnCpu, ReadyKernelCase):
    stage_kind = GpuStage


def _problem(op: str, count: int) -> Problem:
    expression, t, _ = OPERATIONS[op]
    arrays = dict.fromkeys("xy" if op == "map" else "x", dense("f32", count))
    return Problem(op, expression, arrays, {"t": t}, filter="x > t" if op == "select" else None)


def cases(random: Random | None) -> list[Case]:
    counts = {"small": about(SMALL, random) | 1, "large": about(LARGE, random) | 1}
    return [
        kind(
            section=f"interfaces on the {device}, {size}",
            name=f"{op}, f32 {count}",
            problem=_problem(op, count),
        )
        for device, kind in (("CPU", OnCpu), ("GPU", OnGpu))
        for size, count in counts.items()
        for op in OPERATIONS
    ]
