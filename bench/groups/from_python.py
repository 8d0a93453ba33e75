"""The Python package on GPU arrays, against what CuPy and PyTorch users would write."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from harness import frameworks
from harness.clocks import repeated, wall_time
from harness.errors import require_equal, require_path
from harness.operands import Problem, View, about, dense, size_label
from harness.results import KERNLET, Target, goal, must
from harness.session import Case, Timer, Trial

from . import find, nbody, reduce, select
from .maps import add_into, fill_inputs, framework_operands

PEERS = ("CuPy", "PyTorch", "torch.compile")
BARE_LAUNCH = "bare launch"
AS_MINIMUM = "torch.compile min"
CALLS_IN_A_ROW = 200

Wrap = Callable[[int, View], Any]
Formula = Callable[[Any], Any]
ARRAY_KINDS: dict[str, Wrap] = {"PyTorch": frameworks.torch_tensor, "CuPy": frameworks.cupy_array}


@dataclass(frozen=True, kw_only=True)
class PythonCase(Case):
    """Each problem has a row for each kind of array."""

    problem: Problem
    array_kind: str

    @abstractmethod
    def compare(self, trial: Trial) -> None: ...

    def measure(self, trial: Trial) -> None:
        # So that a slow import does not pass for a hang in kernlet.
        frameworks.module({"PyTorch": "torch", "CuPy": "cupy"}[self.array_kind])
        self.compare(trial)

    def on_compiled_code(self, elapsed: float) -> float:
        require_path(frameworks.kernlet().last_path(), "compiled")
        return elapsed

    def take_turns(
        self,
        trial: Trial,
        ours: Callable[[Any, Wrap], Timer],
        peers: dict[str, Callable[[], Timer]],
    ) -> None:
        """`ours` is given the package, and this row's kind of array."""

        def kernlet_timer() -> Timer:
            time = ours(frameworks.kernlet(), ARRAY_KINDS[self.array_kind])
            return lambda: self.on_compiled_code(time())

        trial.measure_in_turn({KERNLET: kernlet_timer, **peers})


class MapCall(PythonCase):
    """The time per call in a run of calls, with one wait at its end."""

    def compare(self, trial: Trial) -> None:
        gpu, problem = trial.session.gpu, self.problem
        checker = fill_inputs(gpu, problem)

        def per_call(call: Callable[[], object]) -> Timer:
            def run() -> None:
                for _ in range(CALLS_IN_A_ROW):
                    call()
                gpu.wait()

            return lambda: wall_time(run) / CALLS_IN_A_ROW

        def timer(add: Callable[..., object], wrap: Wrap = frameworks.torch_tensor) -> Timer:
            """On arrays from the framework's own allocator, as its users' are."""
            views = framework_operands(gpu, problem, wrap)
            a, b, out = (view + 0 for view in views)
            time = per_call(lambda: add(a, b, out=out))

            def time_and_store() -> float:
                out[...] = views[-1]
                elapsed = time()
                views[-1][...] = out
                return elapsed

            checker.checked(time_and_store)
            return time

        def ours(kernlet: Any, wrap: Wrap) -> Timer:
            kernel = kernlet.compile(problem.parameters, problem.expression, compile="wait")
            return timer(kernel.map, wrap)

        peers: dict[str, Callable[[], Timer]] = {
            BARE_LAUNCH: lambda: per_call(gpu.bare_launch),
            "CuPy": lambda: timer(frameworks.module("cupy").add, frameworks.cupy_array),
            "PyTorch": lambda: timer(frameworks.torch().add),
            "torch.compile": lambda: timer(frameworks.torch_compiled(add_into)),
        }
        self.take_turns(trial, ours, peers)


class Question(PythonCase):
    """A find or a count of `x > limit`, until the host has the number."""

    @property
    def limit(self) -> float:
        return float(self.problem.scalars["t"])

    @abstractmethod
    def plant(self, trial: Trial) -> int:
        """Fills x, and gives the answer."""

    @abstractmethod
    def formulas(self) -> dict[str, Formula]: ...

    def compare(self, trial: Trial) -> None:
        gpu, expected = trial.session.gpu, self.plant(trial)

        def timer(formula: Formula, wrap: Wrap) -> Timer:
            x = wrap(gpu.inputs[0], self.problem.first)

            def answer() -> None:
                require_equal(int(formula(x)), expected)

            return lambda: trial.session.median(repeated(lambda: wall_time(answer)))

        def ours(kernlet: Any, wrap: Wrap) -> Timer:
            ask, text = getattr(kernlet, self.problem.op), f"x > {self.limit}"
            return timer(lambda x: ask(text, x=x, compile="wait"), wrap)

        def peer(name: str, formula: Formula) -> Callable[[], Timer]:
            if name in ARRAY_KINDS:
                return lambda: timer(formula, ARRAY_KINDS[name])
            return lambda: timer(frameworks.torch_compiled(formula), frameworks.torch_tensor)

        peers = {name: peer(name, formula) for name, formula in self.formulas().items()}
        self.take_turns(trial, ours, peers)


class FindCall(Question):
    """The peers are spared telling "nowhere" from "at 0", which would cost them more."""

    def plant(self, trial: Trial) -> int:
        search = find.Search(self.problem, find.HALFWAY)
        search.plant(trial.session.gpu)
        return search.answer

    def formulas(self) -> dict[str, Formula]:
        limit, torch = self.limit, frameworks.module("torch")

        def least_index(x: Any) -> Any:
            """Less obvious than argmax, but torch.compile can spread it over the whole GPU."""
            indices = torch.arange(x.shape[0], dtype=torch.int32, device=x.device)
            return torch.where(x > limit, indices, x.shape[0]).min()

        return {
            "CuPy": lambda x: (x > limit).argmax(),
            "PyTorch": lambda x: (x > limit).view(torch.uint8).argmax(),
            "torch.compile": lambda x: (x > limit).byte().argmax(),
            AS_MINIMUM: least_index,
        }


class CountCall(Question):
    def plant(self, trial: Trial) -> int:
        reduce.fill(trial.session.gpu, self.problem)
        return reduce.count_matches(trial.session.gpu, self.problem)

    def formulas(self) -> dict[str, Formula]:
        limit = self.limit
        return {
            "CuPy": lambda x: frameworks.module("cupy").count_nonzero(x > limit),
            "PyTorch": lambda x: (x > limit).count_nonzero(),
            "torch.compile": lambda x: (x > limit).sum(),
        }


class SelectCall(PythonCase):
    """Until a new array of the right length is complete."""

    def formula(self, kernlet: Any, condition: str) -> Formula:
        return lambda x: kernlet.select("x", x=x, filter=condition, compile="wait")

    def compare(self, trial: Trial) -> None:
        gpu, limit = trial.session.gpu, float(self.problem.scalars["t"])
        reduce.fill(gpu, self.problem)
        checker = select.Checker(gpu, self.problem)

        def timer(formula: Formula, wrap: Wrap) -> Timer:
            x = wrap(gpu.inputs[0], self.problem.first)

            def answer() -> None:
                require_equal(len(formula(x)), checker.count)
                gpu.wait()

            def store() -> None:
                wrap(gpu.output, checker.output)[...] = formula(x)

            checker.checked(lambda: wall_time(store))
            return lambda: trial.session.median(repeated(lambda: wall_time(answer)))

        def ours(kernlet: Any, wrap: Wrap) -> Timer:
            return timer(self.formula(kernlet, f"x > {limit}"), wrap)

        def peer(wrap: Wrap) -> Callable[[], Timer]:
            return lambda: timer(lambda x: x[x > limit], wrap)

        peers = {name: peer(wrap) for name, wrap in ARRAY_KINDS.items()}
        self.take_turns(trial, ours, peers)


class FirstSelectCall(SelectCall):
    """A new kernel each time, which has no earlier call to size its output by."""

    def formula(self, kernlet: Any, condition: str) -> Formula:
        return lambda x: kernlet.compile("f32 x[]", filter=condition, compile="wait").select(x)


class ForcesCall(PythonCase):
    def compare(self, trial: Trial) -> None:
        gpu, problem = trial.session.gpu, self.problem
        bodies = nbody.Bodies(gpu, problem)

        def time_kernlet() -> float:
            kernlet, wrap = frameworks.kernlet(), ARRAY_KINDS[self.array_kind]
            arrays = {name: wrap(gpu.inputs[0], view) for name, view in problem.arrays.items()}
            out = tuple(wrap(gpu.output, view) for view in problem.outputs)
            options = {"axis": problem.axis, "out": out, "math": problem.math, "compile": "wait"}
            return bodies.checked(
                lambda: gpu.device_time(lambda: kernlet.sum(problem.expression, arrays, **options))
            )

        trial.measure(KERNLET, lambda: self.on_compiled_code(time_kernlet()))
        bodies.measure_torch(trial)


def cases(random: Random | None) -> list[Case]:
    def vector(count: int) -> View:
        return dense("f32", about(count, random))

    def rows(
        kind: type[PythonCase], title: str, problem: Problem, remark: str, *targets: Target
    ) -> list[Case]:
        return [
            kind(
                section=f"from Python, {title}",
                name=f"f32 {size_label(problem.first.count)}{remark}, {array_kind} arrays",
                targets=targets,
                problem=problem,
                array_kind=array_kind,
            )
            for array_kind in ARRAY_KINDS
        ]

    addition = Problem("map", "a + b", dict.fromkeys("ab", vector(1024)), result="f32")
    found = rows(
        MapCall, "one map call", addition, "", must(1, *PEERS), goal(1 / 1.15, BARE_LAUNCH)
    )
    large = vector(2**28)
    for x, speed in ((vector(2**16), 3), (large, 4)):
        targets = must(speed, *PEERS), goal(1, AS_MINIMUM)
        found += rows(FindCall, "find", find.over(x), " half", *targets)
    found += rows(CountCall, "count", reduce.over("count", large), "", must(1.2, *PEERS))
    tenth = reduce.over("select", large)
    found += rows(SelectCall, "select", tenth, " 10%", must(3, *ARRAY_KINDS))
    found += rows(FirstSelectCall, "select", tenth, " 10%, first call", goal(3, *ARRAY_KINDS))
    forces = nbody.problem_for(vector(nbody.BODIES).count, "fast")
    return found + rows(ForcesCall, "n-body forces", forces, " fast", *nbody.AS_FAST_AS_TORCH)
