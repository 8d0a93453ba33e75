"""What a case is, and what it is given to measure with."""

import functools
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .clocks import FEWEST_RUNS, Sampler, median_time
from .errors import Missing, require_path
from .gpu import Gpu
from .library import Context, Runner, last_path
from .operands import Problem
from .results import Row, Target, build_name

FRAMEWORKS = ("CuPy", "PyTorch", "torch.compile", "jiterator", "numexpr", "Numba")
PEERS = ("CUB", "Thrust", "NumPy", *FRAMEWORKS)

Timer = Callable[[], float]
SECONDS_IN_TURN = 1.5


@dataclass(frozen=True)
class Options:
    libraries: tuple[Path, ...]
    without: frozenset[str]
    effort: int
    cache: Path


class Session:
    """The state of the measuring process."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.context = functools.cache(self.new_context)
        self.started_gpu: Gpu | None = None
        self.shared_times: dict[tuple[str, str], float] = {}

    def new_context(self, library: Path, device: str, policy: str = "wait") -> Context:
        """One that never compiles has no cache either, so all its work is the evaluator's."""
        cache = b"" if policy == "never" else bytes(self.options.cache)
        return Context(library, device, policy, cache)

    @property
    def gpu(self) -> Gpu:
        if not self.started_gpu:
            try:
                self.context(self.options.libraries[0], "auto").info("gpu")
            except RuntimeError as error:
                raise Missing(f"no GPU: {error}") from error
            self.started_gpu = Gpu(self.options.effort)
        return self.started_gpu

    def can_go_on(self) -> bool:
        """A GPU fault spoils all later work in the process."""
        try:
            if self.started_gpu:
                self.started_gpu.wait()
        except RuntimeError:
            return False
        return True

    def median(self, sample: Sampler) -> float:
        return median_time(sample, self.options.effort)


class Trial:
    """Fills one row. A contender that fails is noted, and the others go on."""

    def __init__(self, session: Session, row: Row, announce: Callable[[str], None]) -> None:
        self.session, self.row, self._announce = session, row, announce

    def attempt(self, name: str, action: Callable[[], object]) -> None:
        self._announce(name)
        try:
            action()
        except Missing as reason:
            self.row.missing[name] = str(reason)
        except Exception as error:
            self.row.failures[name] = f"{type(error).__name__}: {error}"
            self.row.times.pop(name, None)

    def measure(self, name: str, *ways: Callable[[], float]) -> None:
        """Records the fastest of a contender's ways to do the job."""

        def record() -> None:
            if name.split()[0] in self.session.options.without:
                raise Missing("left out")
            self.row.times[name] = min(way() for way in ways)

        self.attempt(name, record)

    def measure_shared(self, job: str, name: str, *ways: Callable[[], float]) -> None:
        """As measure(), but only once for all the rows in which a peer has the same job."""
        shared = self.session.shared_times
        self.measure(name, *([lambda: shared[job, name]] if (job, name) in shared else ways))
        if name in self.row.times:
            shared[job, name] = self.row.times[name]

    def measure_in_turn(self, contenders: dict[str, Callable[[], Timer]]) -> None:
        """For times that the host sets: its speed drifts by more than the contenders differ."""
        timers: dict[str, Timer] = {}

        def enlist(name: str) -> float:
            timers[name] = contenders[name]()
            return timers[name]()

        for name in contenders:
            self.measure(name, functools.partial(enlist, name))
        rounds: list[dict[str, float]] = []
        end = time.monotonic() + SECONDS_IN_TURN * self.session.options.effort
        while len(rounds) < FEWEST_RUNS or time.monotonic() < end:
            for name in list(self.row.times):
                self.measure(name, timers[name])
            rounds.append(dict(self.row.times))
        for name in self.row.times:
            self.row.times[name] = statistics.median(times[name] for times in rounds)

    def measure_builds(
        self, measure: Callable[[Path], float], path: str | None = "compiled"
    ) -> None:
        """Measures each build of kernlet, and checks which path its last operation took."""

        def measure_on_path(library: Path) -> float:
            elapsed = measure(library)
            if path:
                require_path(last_path(library), path)
            return elapsed

        for index, library in enumerate(self.session.options.libraries):
            self.measure(build_name(index), functools.partial(measure_on_path, library))


@dataclass(frozen=True, kw_only=True)
class Case(ABC):
    section: str
    name: str
    targets: tuple[Target, ...] = ()

    @abstractmethod
    def measure(self, trial: Trial) -> None: ...

    def empty_row(self) -> Row:
        return Row(self.section, self.name, self.targets)


@dataclass(frozen=True, kw_only=True)
class ReadyKernelCase(Case):
    """Times GPU code that is already loaded, so its compile may overlap other cases'."""

    problem: Problem

    def runner(self, session: Session, library: Path) -> Runner:
        return session.context(library, "cuda").runner(self.problem)
