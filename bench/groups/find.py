"""Find, called from C, against CUB, Thrust, an empty launch and a plain read."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from harness.gpu import Gpu, cccl
from harness.library import Runner
from harness.operands import Problem, View, about, dense, size_label
from harness.results import FLOOR, Target, goal, must
from harness.session import Case, ReadyKernelCase, Session, Trial

# The data lies in MISSES, but for the hits; every predicate tells the two apart.
MISSES, LIMITS, HITS = (0, 100), (101, 110), (115, 125)
ABOVE, DIFFERENT, ABOVE_ARRAY = "x > t", "x != y", "x > y"
PREDICATES = (ABOVE, "x > t && x < 126", "abs(x - 120) < 9", "x * x > t * t", "x + x > 225")
TYPES = ("i8", "i16", "f16", "i32", "f32", "f64")
SMALL, LARGE = 2**20, 2**28


@dataclass(frozen=True)
class Hit:
    """Where the matches are: at one fraction of the length, from there on, or nowhere."""

    name: str
    fraction: float | None
    to_the_end: bool = False

    def indices(self, count: int) -> range:
        if self.fraction is None:
            return range(0)
        first = min(int(self.fraction * count), count - 1)
        return range(first, count if self.to_the_end else first + 1)


FIRST, HALFWAY, LAST, NOWHERE = Hit("first", 0), Hit("half", 0.5), Hit("last", 1), Hit("none", None)
HITS_OF_GRID = (FIRST, HALFWAY, LAST, NOWHERE, Hit("1/4 on", 0.25, True), Hit("all", 0, True))


@dataclass(frozen=True)
class Search:
    problem: Problem
    hit: Hit

    @property
    def matches(self) -> range:
        return self.hit.indices(self.problem.count)

    @property
    def answer(self) -> int:
        """A find_last has at most one match, so its answer is the first too."""
        if self.problem.op == "count":
            return len(self.matches)
        return self.matches[0] if self.matches else -1

    @property
    def passed_over(self) -> int:
        """How many elements lie before the match, in the search's direction. CUB answers this."""
        if not self.matches:
            return self.problem.count
        backwards = self.problem.op == "find_last"
        return self.problem.count - 1 - self.answer if backwards else self.answer

    @property
    def suits_cccl(self) -> bool:
        is_compiled_in = self.problem.expression in (ABOVE, DIFFERENT)
        return is_compiled_in and all(view.is_vector for view in self.problem.arrays.values())

    def plant(self, gpu: Gpu) -> None:
        x, buffer = self.problem.first, gpu.inputs[0]
        gpu.fill(buffer, x, MISSES, seed=1)
        if y := self.problem.arrays.get("y"):
            is_twin = self.problem.expression == DIFFERENT
            gpu.fill(gpu.inputs[1], y, MISSES if is_twin else LIMITS, seed=1)
        if len(self.matches) > 1:
            gpu.fill(buffer, x[self.matches[0] :], HITS, seed=2)
        elif self.matches:
            offset = int(x.offsets(np.unravel_index(self.matches[0], x.shape)))
            gpu.upload(buffer + offset, np.array([120], x.element.dtype))


@dataclass(frozen=True, kw_only=True)
class FindCase(ReadyKernelCase):
    hit: Hit

    @property
    def search(self) -> Search:
        return Search(self.problem, self.hit)

    @classmethod
    def of(cls, problem: Problem, hit: Hit, layout: str, *targets: Target) -> Case:
        words = [problem.first.element.name, size_label(problem.count), layout, hit.name]
        if problem.expression != ABOVE:
            words.insert(0, f"{problem.expression},")
        if not Search(problem, hit).suits_cccl:
            targets = tuple(target for target in targets if "CUB" not in target.against)
        name = " ".join(filter(None, words))
        return cls(section=SECTIONS[cls], name=name, targets=targets, problem=problem, hit=hit)


class AnswerTime(FindCase):
    def time(self, session: Session, runner: Runner, expected: int) -> float:
        call = session.gpu.call(self.problem)
        return session.median(session.gpu.answer_sampler(runner, call, expected))

    def measure(self, trial: Trial) -> None:
        session, search = trial.session, self.search
        search.plant(session.gpu)

        def peer(function: str, expected: int) -> Callable[[], float]:
            return lambda: self.time(session, Runner(cccl(function)), expected)

        trial.measure_builds(
            lambda path: self.time(session, self.runner(session, path), search.answer)
        )
        if self.problem.count <= SMALL or search.answer == 0:
            trial.measure(FLOOR, lambda: self.time(session, session.gpu.polled_launch, 0))
        if search.suits_cccl:
            ways = ("cub_find_mapped", "cub_find_copied")
            trial.measure("CUB", *(peer(way, search.passed_over) for way in ways))
            trial.measure("Thrust", peer("thrust_find", search.passed_over))
            trial.measure("Thrust count", peer("thrust_count", len(search.matches)))


class EarlyExit(AnswerTime):
    def measure(self, trial: Trial) -> None:
        session, gpu = trial.session, trial.session.gpu

        def time(search: Search, library: Path) -> float:
            search.plant(gpu)
            return self.time(session, self.runner(session, library), search.answer)

        trial.measure_builds(functools.partial(time, self.search))
        full_scan = Search(self.problem, NOWHERE)
        trial.measure("full scan", lambda: time(full_scan, session.options.libraries[0]))


class DeviceTime(FindCase):
    def measure(self, trial: Trial) -> None:
        session, gpu, search = trial.session, trial.session.gpu, self.search
        search.plant(gpu)

        def time(runner: Runner, expected: int) -> float:
            return gpu.device_answer_time(runner, self.problem, expected)

        trial.measure_builds(lambda path: time(self.runner(session, path), search.answer))
        bytes_read = self.problem.traffic * search.passed_over // self.problem.count
        trial.measure(FLOOR, lambda: gpu.read_time(bytes_read))
        if search.suits_cccl:
            trial.measure(
                "CUB", lambda: time(Runner(cccl("cub_find_on_device")), search.passed_over)
            )


SECTIONS = {
    AnswerTime: "find, answer time",
    EarlyExit: "find, early exit",
    DeviceTime: "find, device time",
}


def over(x: View, expression: str = ABOVE, op: str = "find") -> Problem:
    return Problem(op, expression, {"x": x}, {"t": LIMITS[1]})


def over_pair(x: View, y: View, expression: str = DIFFERENT) -> Problem:
    return Problem("find", expression, {"x": x, "y": y})


def _answer_case(problem: Problem, hit: Hit) -> Case:
    targets = [must(1, "CUB")]
    if problem.count <= SMALL:
        targets += [must(1 / 1.25, FLOOR), goal(2, "CUB")]
    elif hit == FIRST and problem.count > LARGE // 2:
        targets = [must(1.3, "CUB"), goal(2, "CUB")]
    return AnswerTime.of(problem, hit, "", *targets)


def _scan_cases(n: int, rows: int, columns: int, skip: int, wide: str) -> list[Case]:
    """`wide` is a 4-byte type, and `skip` is odd."""
    level_with_cub = must(1 / 1.03, "CUB"), goal(0.98, FLOOR)
    near_floor = must(0.9, FLOOR), goal(2, "CUB")
    wide_loads = goal(0.9, FLOOR)
    cases = [
        DeviceTime.of(over(dense(wide, n)), LAST, "", *level_with_cub),
        DeviceTime.of(over(dense(wide, n)), HALFWAY, "", *level_with_cub),
        DeviceTime.of(over(dense(wide, n)), NOWHERE, "", must(0.9, FLOOR)),
        DeviceTime.of(over(dense("f64", n // 2)), LAST, "", *level_with_cub),
        DeviceTime.of(
            over(dense("i8", n)), LAST, "", must(1.3, "CUB"), goal(0.95, FLOOR), *near_floor
        ),
        *(DeviceTime.of(over(dense(t, n)), LAST, "", *near_floor) for t in ("i16", "f16")),
    ]
    for t in ("i8", "f16", wide):
        x, shifted, matrix = dense(t, n), dense(t, n, skip=skip), dense(t, rows, columns)
        cases += [
            DeviceTime.of(over(shifted), LAST, f"offset {skip}", *near_floor),
            DeviceTime.of(over_pair(x, x), LAST, "", *near_floor),
            DeviceTime.of(over_pair(x, shifted), LAST, f"offsets 0, {skip}", *near_floor),
            DeviceTime.of(over(x, op="find_last"), FIRST, "find_last", wide_loads),
        ]
        views = {
            "every 2nd": over(x[::2]),
            "reversed": over(x[::-1]),
            "interior": over(matrix[1:-1, 1:-1]),
            "transposed": over(matrix.permuted(1, 0)),
            "row": over_pair(matrix, dense(t, columns), ABOVE_ARRAY),
            "column": over_pair(matrix, dense(t, rows, 1), ABOVE_ARRAY),
        }
        cases += [DeviceTime.of(view, LAST, name, wide_loads) for name, view in views.items()]
    return cases


def cases(random: Random | None) -> list[Case]:
    if random:
        n, columns = about(LARGE, random), random.randint(1000, 30_000)
        scans = _scan_cases(n, n // columns, columns, random.choice((1, 3, 5, 7)), "f32")
        grid = []
        for _ in range(40):
            x = dense(
                random.choice(TYPES), int(2 ** random.uniform(10, 28)), skip=random.randrange(8)
            )
            predicate = random.choice((ABOVE, random.choice(PREDICATES)))
            fraction = round(random.random(), 2)
            hit = random.choice((*HITS_OF_GRID, Hit(f"at {fraction}", fraction)))
            grid.append(_answer_case(over(x, predicate), hit))
        for predicate in PREDICATES[1:]:
            problem = over(dense(random.choice(TYPES), n), predicate)
            scans.append(DeviceTime.of(problem, LAST, "", goal(0.9, FLOOR)))
    else:
        n = LARGE
        scans = _scan_cases(n, 2**14, 2**14, 1, "i32")
        grid = [
            _answer_case(over(dense(type_name, count)), hit)
            for type_name in ("i8", "f16", "i32", "f64")
            for count in (2**16, 2**20, 2**24, 2**28)
            for hit in HITS_OF_GRID
        ]
    early_exit = EarlyExit.of(over(dense("i32", n)), FIRST, "", must(10, "full scan"))
    return [*grid, early_exit, *scans]
