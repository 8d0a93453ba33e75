"""Where and select at several densities, against the floor and CUB, in device time."""

from collections.abc import Callable
from random import Random

import numpy as np

from harness.errors import WrongAnswer
from harness.gpu import Gpu, cccl
from harness.library import Runner
from harness.operands import Array, Problem, about, dense, size_label
from harness.results import FLOOR, goal, must
from harness.session import Case, ReadyKernelCase, Trial

from . import reduce

WINDOW = 2**16
# (operation, type, elements, percentages kept)
TABLE = (
    ("select", "f32", 2**28, (0.1, 1, 10, 50, 90, 100)),
    ("select", "i8", 2**28, (1, 10, 50)),
    ("select", "f16", 2**28, (10, 50)),
    ("select", "f64", 2**27, (10, 50)),
    ("where", "f32", 2**27, (0.1, 1, 10, 50, 100)),
    ("where", "i8", 2**27, (1, 10, 50)),
)


class Checker:
    """Compares what was kept from three windows of the input: at each end, and in between."""

    def __init__(self, gpu: Gpu, problem: Problem) -> None:
        self._problem = problem
        assert problem.output
        self._gpu, self._element = gpu, problem.output.element
        self.count = reduce.count_matches(gpu, problem)
        self.output = problem.output[: self.count]
        self._runs: dict[int, Array] = {}
        for start in (0, problem.count // 3, problem.count - WINDOW):
            window = problem.first[start : start + WINDOW]
            values = gpu.download(gpu.inputs[0] + window.offset, window.element.dtype, WINDOW)
            kept = np.flatnonzero(values > problem.scalars["t"])
            place = reduce.count_matches(gpu, problem, start) if start else 0
            self._runs[place] = values[kept] if problem.op == "select" else start + kept

    def checked(self, time: Callable[[], float]) -> float:
        """Runs `time`, which is to write all that is kept, and passes on what it returns."""
        self._gpu.poison_output(self.count * self._element.size)
        elapsed = time()
        for place, run in self._runs.items():
            address = self._gpu.output + place * self._element.size
            stored = self._gpu.download(address, self._element.dtype, len(run))
            if len(wrong := np.flatnonzero(stored != run)):
                at = wrong[0]
                raise WrongAnswer(f"output {place + at} is {stored[at]}, not {run[at]}")
        return elapsed

    def time(self, runner: Runner) -> float:
        return self.checked(lambda: self._gpu.device_answer_time(runner, self._problem, self.count))


class DeviceTime(ReadyKernelCase):
    def measure(self, trial: Trial) -> None:
        session, gpu, problem = trial.session, trial.session.gpu, self.problem
        reduce.fill(gpu, problem)
        checker = Checker(gpu, problem)

        trial.measure_builds(lambda path: checker.time(self.runner(session, path)))
        trial.measure(FLOOR, lambda: gpu.floor(problem.first.traffic, checker.output.traffic))
        trial.measure("CUB", lambda: checker.time(Runner(cccl("cub_select"))))


def _case(op: str, type_name: str, count: int, percent: float, random: Random | None) -> Case:
    x = dense(type_name, count)
    if random:
        x = dense(type_name, about(count, random), skip=random.randrange(4))
        percent = random.randint(int(percent) // 2 + 1, int(percent)) if percent > 1 else percent
    return DeviceTime(
        section="select, device time",
        name=f"{op} {type_name} {size_label(x.count)}, {percent}%",
        targets=(must(0.85, FLOOR, or_ahead_of=("CUB",)), goal(1, "CUB")),
        problem=reduce.over(op, x, percent=percent),
    )


def cases(random: Random | None) -> list[Case]:
    return [
        _case(op, type_name, count, percent, random)
        for op, type_name, count, percentages in TABLE
        for percent in percentages
    ]
