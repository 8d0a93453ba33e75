"""The Python package on GPU arrays, against what CuPy and PyTorch users would write."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from harness import frameworks, native
from harness.clocks import repeated, wall_time
from harness.errors import require_equal
from harness.operands import Problem, View, dense, size_label
from harness.results import KERNLET, goal, must
from harness.session import Case, Trial

from . import find
from .maps import add_into, fill_inputs, framework_operands

PEERS = ("CuPy", "PyTorch", "torch.compile")
BARE_LAUNCH = "bare launch"
AS_MINIMUM = "torch.compile min"
ARRAY_KINDS: dict[str, Callable[[int, View], Any]] = {
    "PyTorch": frameworks.torch_tensor,
    "CuPy": frameworks.cupy_array,
}
CALLS_IN_A_ROW = 200


def _package() -> Any:
    """The package of this checkout's build, or else an installed one."""
    built = str(native.ROOT / "build" / "python")
    if built not in sys.path:
        sys.path.insert(0, built)
    return frameworks.module("kernlet")


def _import_ahead(array_kind: str) -> None:
    """So that a slow import does not pass for a hang in kernlet."""
    frameworks.module({"PyTorch": "torch", "CuPy": "cupy"}[array_kind])


def _least_index(torch: Any) -> Callable[[Any, float], Any]:
    """Less obvious than argmax, but torch.compile can spread it over the whole GPU."""

    def formula(x: Any, limit: float) -> Any:
        indices = torch.arange(x.shape[0], dtype=torch.int32, device=x.device)
        return torch.where(x > limit, indices, x.shape[0]).min()

    return formula


@dataclass(frozen=True, kw_only=True)
class MapCall(Case):
    """The time per call in a run of calls, with one wait at its end."""

    problem: Problem
    array_kind: str

    def measure(self, trial: Trial) -> None:
        gpu, problem = trial.session.gpu, self.problem
        checker = fill_inputs(gpu, problem)
        _import_ahead(self.array_kind)

        def time_per_call(call: Callable[[], object]) -> float:
            def run() -> None:
                for _ in range(CALLS_IN_A_ROW):
                    call()
                gpu.wait()

            return trial.session.median(repeated(lambda: wall_time(run))) / CALLS_IN_A_ROW

        def time(add: Callable[..., object], array_kind: str) -> float:
            a, b, out = framework_operands(gpu, problem, ARRAY_KINDS[array_kind])
            return checker.checked(lambda: time_per_call(lambda: add(a, b, out=out)))

        def time_kernlet() -> float:
            kernel = _package().compile(problem.parameters, problem.expression)
            return time(kernel.map, self.array_kind)

        trial.measure(KERNLET, time_kernlet)
        trial.measure(BARE_LAUNCH, lambda: time_per_call(gpu.bare_launch))
        trial.measure("CuPy", lambda: time(frameworks.module("cupy").add, "CuPy"))
        trial.measure("PyTorch", lambda: time(frameworks.torch().add, "PyTorch"))
        trial.measure("torch.compile", lambda: time(frameworks.torch_compiled(add_into), "PyTorch"))


@dataclass(frozen=True, kw_only=True)
class FindCall(Case):
    """The peers are spared telling "nowhere" from "at 0", which would cost them more."""

    search: find.Search
    array_kind: str

    def measure(self, trial: Trial) -> None:
        gpu, problem, expected = trial.session.gpu, self.search.problem, self.search.answer
        limit = float(problem.scalars["t"])
        self.search.plant(gpu)
        _import_ahead(self.array_kind)

        def time(first_above: Callable[[Any], Any], array_kind: str) -> float:
            x = ARRAY_KINDS[array_kind](gpu.inputs[0], problem.first)

            def answer() -> None:
                require_equal(int(first_above(x)), expected)

            return trial.session.median(repeated(lambda: wall_time(answer)))

        def time_kernlet() -> float:
            kernlet, text = _package(), f"x > {limit}"
            return time(lambda x: kernlet.find(text, x=x), self.array_kind)

        def time_compiled(formula: Callable[[Any, float], Any]) -> float:
            compiled = frameworks.torch_compiled(formula)
            return time(lambda x: compiled(x, limit), "PyTorch")

        def time_torch() -> float:
            uint8 = frameworks.torch().uint8
            return time(lambda x: (x > limit).view(uint8).argmax(), "PyTorch")

        trial.measure(KERNLET, time_kernlet)
        trial.measure("CuPy", lambda: time(lambda x: (x > limit).argmax(), "CuPy"))
        trial.measure("PyTorch", time_torch)
        trial.measure("torch.compile", lambda: time_compiled(lambda x, t: (x > t).byte().argmax()))
        trial.measure(AS_MINIMUM, lambda: time_compiled(_least_index(frameworks.torch())))


def cases(random: Random | None) -> list[Case]:
    def about(count: int) -> int:
        return random.randint(count * 3 // 4, count) if random else count

    x = dense("f32", about(1024))
    found: list[Case] = [
        MapCall(
            section="from Python, one map call",
            name=f"f32 {size_label(x.count)}, {kind} arrays",
            targets=(must(1, *PEERS), goal(1 / 1.15, BARE_LAUNCH)),
            problem=Problem("map", "a + b", {"a": x, "b": x}, result="f32"),
            array_kind=kind,
        )
        for kind in ARRAY_KINDS
    ]
    for count, speed in ((about(2**16), 3), (about(2**28), 4)):
        found += [
            FindCall(
                section="from Python, find",
                name=f"f32 {size_label(count)} half, {kind} arrays",
                targets=(must(speed, *PEERS), goal(1, AS_MINIMUM)),
                search=find.Search(find.over(dense("f32", count)), find.HALFWAY),
                array_kind=kind,
            )
            for kind in ARRAY_KINDS
        ]
    return found
