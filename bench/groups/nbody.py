"""The forces between all pairs of bodies, as one broadcast sum, against torch.compile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness import frameworks
from harness.errors import WrongAnswer
from harness.gpu import Gpu
from harness.operands import Problem, View, dense
from harness.results import must
from harness.session import Case, ReadyKernelCase, Trial

BODIES = 32_768
SOFTENING = 1e-3
EXPRESSION = f"""
    float dx = xj - xi, dy = yj - yi, dz = zj - zi;
    float r = rsqrt(dx*dx + dy*dy + dz*dz + {SOFTENING});
    float pull = m * r*r*r;
    {{pull * dx, pull * dy, pull * dz}}"""
AS_FAST_AS_TORCH = (must(1, "torch.compile"),)
CHECKED_BODIES = 16
TOLERANCE = 1e-4  # Of the largest force.


def _forces(rsqrt: Callable[[Any], Any], targets: Any, sources: Any, m: Any) -> tuple[Any, ...]:
    """The same sum, for NumPy or PyTorch. A position is three vectors."""
    dx, dy, dz = (j[None, :] - i[:, None] for i, j in zip(targets, sources, strict=True))
    r = rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING)
    pull = m[None, :] * r * r * r
    return (pull * dx).sum(1), (pull * dy).sum(1), (pull * dz).sum(1)


def _table(bodies: int) -> View:
    """Its rows hold x, y, z and the mass."""
    return dense("f32", 4, bodies)


def problem_for(bodies: int, math: str) -> Problem:
    rows = [dense("f32", bodies, skip=row * bodies) for row in range(4)]
    columns = [dense("f32", bodies, 1, skip=row * bodies) for row in range(3)]
    arrays = dict(zip(("xi", "yi", "zi", "xj", "yj", "zj", "m"), columns + rows, strict=True))
    return Problem("sum", EXPRESSION, arrays, result_count=3, axis=1, math=math)


class Bodies:
    """Makes them, and checks the forces on a few against double."""

    def __init__(self, gpu: Gpu, problem: Problem) -> None:
        self._gpu, self._problem, count = gpu, problem, problem.shape[0]
        self._table = _table(count)
        gpu.fill(gpu.inputs[0], self._table, (0, 1), seed=4)
        table = gpu.download(gpu.inputs[0], np.dtype(np.float32), 4 * count).reshape(4, count)
        self._checked = np.linspace(0, count - 1, CHECKED_BODIES).astype(int)
        positions, masses = table[:3].astype(float), table[3]
        targets = positions[:, self._checked]
        self._exact = np.array(_forces(lambda r2: r2**-0.5, targets, positions, masses))

    def checked(self, time: Callable[[], float]) -> float:
        """Runs `time`, which is to write the three outputs, and passes on what it returns."""
        count = self._problem.shape[0]
        self._gpu.poison_output(self._problem.outputs[-1].extent.stop)
        elapsed = time()
        forces = self._gpu.download(self._gpu.output, np.dtype(np.float32), 3 * count)
        errors = abs(forces.reshape(3, count)[:, self._checked] - self._exact)
        if not (error := errors.max() / abs(self._exact).max()) <= TOLERANCE:
            raise WrongAnswer(f"a force is off by {error:.2g} of the largest")
        return elapsed

    def measure_torch(self, trial: Trial) -> None:
        def time() -> float:
            gpu, rsqrt = self._gpu, frameworks.torch().rsqrt
            table = frameworks.torch_tensor(gpu.inputs[0], self._table)
            rows = [row.clone() for row in table]
            step = frameworks.torch_compiled(
                lambda x, y, z, m: _forces(rsqrt, (x, y, z), (x, y, z), m)
            )
            elapsed = gpu.device_time(lambda: step(*rows))
            for view, force in zip(self._problem.outputs, step(*rows), strict=True):
                frameworks.torch_tensor(gpu.output, view).copy_(force)
            return elapsed

        trial.measure_shared(f"n-body {self._table}", "torch.compile", lambda: self.checked(time))


class FromC(ReadyKernelCase):
    def measure(self, trial: Trial) -> None:
        session, gpu = trial.session, trial.session.gpu
        bodies, call = Bodies(gpu, self.problem), gpu.call(self.problem)
        trial.measure_builds(
            lambda path: bodies.checked(
                lambda: gpu.device_time(self.runner(session, path).bound(call))
            )
        )
        bodies.measure_torch(trial)


def cases_from_c(bodies: int) -> list[Case]:
    return [
        FromC(
            section="n-body forces, device time",
            name=f"{bodies} bodies, {math}",
            targets=AS_FAST_AS_TORCH if math == "fast" else (),
            problem=problem_for(bodies, math),
        )
        for math in ("fast", "ieee")
    ]
