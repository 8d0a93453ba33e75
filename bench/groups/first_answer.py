"""Times the way from a new expression to its first answer, in a process that is already running.

Each run puts a new random constant into the expression, which defeats every cache at once.
"""

import secrets
import statistics
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness import frameworks
from harness.clocks import wall_time
from harness.errors import WrongAnswer, require_equal
from harness.gpu import Gpu
from harness.library import Context
from harness.operands import Problem, dense, evaluate
from harness.session import Trial

from .maps import fill_inputs, framework_operands

RUNS = 3
# But for a map's, x lies in VALUES, with a trough first and a peak last: searches read it all.
VALUES, TROUGH, PEAK, LIMIT = (1, 2), -1, 100, 50


def problem_for(op: str, count: int) -> Problem:
    x = dense("f32", count)
    if op == "map":
        return Problem(op, "a*x + y", {"x": x, "y": x}, {"a": 2.0}, "f32")
    if op == "select":
        return Problem(op, "x", {"x": x}, {"t": LIMIT}, filter="x > t")
    if op in ("load", "sum", "min", "max", "argmin", "argmax"):
        return Problem(op, "a*x", {"x": x}, {"a": 2.0}, "f32")
    return Problem(op, "x > t", {"x": x}, {"t": -LIMIT if op == "all" else LIMIT})


def unseen(problem: Problem) -> Problem:
    """Adds to the first term, which holds an array: a sum of scalars would stay on the host."""
    constant = 1 + secrets.randbelow(2**22) / 2**22
    return replace(problem, expression=f"{constant} + {problem.expression}")


def median(time_once: Callable[[], float]) -> float:
    """The first run also starts the compiler's library or the context, so it does not count."""
    time_once()
    return statistics.median(time_once() for _ in range(RUNS))


def _check_output(gpu: Gpu, problem: Problem) -> None:
    assert problem.output
    x = gpu.download(gpu.inputs[0], np.dtype(np.float32), problem.count).astype(float)
    values = evaluate(problem.expression, {"x": x.reshape(problem.shape), **problem.scalars})
    if problem.op == "where":
        exact = np.flatnonzero(values)
    elif problem.op == "select":
        exact = values[-1:]
    else:
        exact = np.ravel(getattr(np, problem.op)(values, problem.axis))
    stored = gpu.download(gpu.output, problem.output.element.dtype, len(exact))
    if problem.output.element.differs(stored, exact).any():
        raise WrongAnswer(f"gave {stored}, not {exact}")


def time_checked(gpu: Gpu, problem: Problem, work: Callable[[], object]) -> float:
    """`work` returns the answer, if the operation has one. Its outputs are waited for."""
    answers = []

    def finish() -> None:
        answers.append(work())
        if not problem.has_answer:
            gpu.wait()

    if problem.op in ("map", "load"):
        return fill_inputs(gpu, problem).checked(lambda: wall_time(finish))

    gpu.fill(gpu.inputs[0], problem.first, VALUES, seed=0)
    for index, value in ((0, TROUGH), (problem.count - 1, PEAK)):
        gpu.upload(gpu.inputs[0] + 4 * index, np.array([value], np.float32))
    gpu.poison_output(problem.output.extent.stop if problem.output else 0)
    elapsed = wall_time(finish)
    if problem.has_answer:
        require_equal(answers[0], problem.count - 1 if "find" in problem.op else 1)
    if problem.output:
        _check_output(gpu, problem)
    return elapsed


def time_from_c(gpu: Gpu, context: Context, problem: Problem) -> float:
    call = gpu.call(problem)
    parse_and_run = context.first_call(problem, call)

    def answer() -> int:
        parse_and_run()
        return call.host_answer.value

    return time_checked(gpu, problem, answer)


def _in_float(problem: Problem) -> str:
    """Keeps the leading constant from making C++ compute in double."""
    return f"(float){problem.expression}"


def measure_cupy(trial: Trial, count: int) -> None:
    gpu, known = trial.session.gpu, problem_for("map", count)

    def time_once() -> float:
        elementwise, problem = frameworks.module("cupy").ElementwiseKernel, unseen(known)
        operands = known.scalars["a"], *framework_operands(gpu, known, frameworks.cupy_array)
        text = "float32 a, float32 x, float32 y", "float32 out", f"out = {_in_float(problem)}"
        return time_checked(gpu, problem, lambda: elementwise(*text)(*operands))

    trial.measure_shared(f"new map {count}", "CuPy", lambda: median(time_once))


def measure_cupy_sum(trial: Trial, count: int) -> None:
    gpu, known = trial.session.gpu, problem_for("sum", count)
    assert known.output
    output = known.output

    def time_once() -> float:
        reduction, problem = frameworks.module("cupy").ReductionKernel, unseen(known)
        x = frameworks.cupy_array(gpu.inputs[0], known.first)
        out = frameworks.cupy_array(gpu.output, output).reshape(())
        term = _in_float(problem).replace("a*", "k*")  # CuPy names the partial sums a and b.
        text = "float32 k, float32 x", "float32 out", term, "a + b", "out = a", "0"
        return time_checked(gpu, problem, lambda: reduction(*text)(known.scalars["a"], x, out))

    trial.measure_shared(f"new sum {count}", "CuPy sum", lambda: median(time_once))


def measure_jiterator(trial: Trial, count: int) -> None:
    gpu, known = trial.session.gpu, problem_for("map", count)

    def time_once() -> float:
        x, y, out = framework_operands(gpu, known, frameworks.torch_tensor)
        create, problem = frameworks.module("torch.cuda.jiterator")._create_jit_fn, unseen(known)
        name = f"f{secrets.token_hex(8)}"  # Its cache in memory goes by the name.
        text = f"template <typename T> T {name}(T x, T y, T a) {{ return {_in_float(problem)}; }}"
        return time_checked(gpu, problem, lambda: out.copy_(create(text, **known.scalars)(x, y)))

    trial.measure_shared(f"new map {count}", "jiterator", lambda: median(time_once))
