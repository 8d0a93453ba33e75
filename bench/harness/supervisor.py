"""Measures in a second process. After a crash, a hang or a GPU fault, a new one carries on."""

import contextlib
import faulthandler
import functools
import itertools
import multiprocessing
import operator
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from .errors import Missing
from .gpu import cccl_version
from .library import INFO
from .results import KERNLET, Results, Row
from .session import Case, Options, ReadyKernelCase, Session, Trial

SETUP = "setup"
DEATHS_PER_SECTION = 3


@dataclass(frozen=True)
class _Progress:
    row: Row
    running: str | None  # None once the row is complete.
    setting: dict[str, str] = field(default_factory=dict)

    @property
    def patience(self) -> int:
        """Seconds to wait for the next message. Peers may import and compile for long."""
        return 30 if (self.running or KERNLET).startswith(KERNLET) else 120


def _compile_ahead(session: Session, cases: Sequence[Case]) -> None:
    """Makes each call once, on every core. What fails here fails again in its own case."""
    calls_by_code = defaultdict(list)
    for case, library in itertools.product(cases, session.options.libraries):
        if isinstance(case, ReadyKernelCase):
            with contextlib.suppress(Exception):
                call, runner = session.gpu.call(case.problem), case.runner(session, library)
                code = id(runner.kernel), case.problem.op, case.problem.axis
                calls_by_code[code].append(runner.bound(call))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for calls in calls_by_code.values():
            pool.submit(list, map(operator.call, calls))


@functools.cache
def _describe_machine(session: Session) -> dict[str, str]:
    setting = {}
    for topic in INFO:
        with contextlib.suppress(RuntimeError, OSError):
            text = session.context(session.options.libraries[0], "auto").info(topic)
            setting[topic] = text.split()[0].rstrip(",") if topic == "nvrtc" else text
    return setting


def _describe(session: Session) -> dict[str, str]:
    setting = dict(_describe_machine(session))
    if session.started_gpu:
        setting["copy rate"] = f"{session.gpu.copy_rate / 1e6:.3f} TB/s"
        with contextlib.suppress(Missing):
            setting["CCCL"] = cccl_version()
    for name in ("numpy", "numexpr", "numba", "cupy", "torch"):
        if name in sys.modules:
            setting[name] = str(sys.modules[name].__version__)
    return setting


def _run_case(pipe: Connection, session: Session, case: Case) -> None:
    row = case.empty_row()
    trial = Trial(session, row, lambda name: pipe.send(_Progress(row, name)))
    trial.attempt(SETUP, lambda: case.measure(trial))
    pipe.send(_Progress(row, None, _describe(session)))


def _work(pipe: Connection, options: Options, cases: Sequence[Case], is_first: bool) -> None:
    faulthandler.enable()
    session = Session(options)
    if is_first:
        _compile_ahead(session, cases)
    for case in cases:
        if not session.can_go_on():
            return
        _run_case(pipe, session, case)


def _rows_of_one_process(
    options: Options, cases: Sequence[Case], is_first: bool, setting: dict[str, str]
) -> Iterator[Row]:
    spawn = multiprocessing.get_context("spawn")
    pipe, far_end = spawn.Pipe(duplex=False)
    process = spawn.Process(target=_work, args=(far_end, options, cases, is_first))
    process.start()
    far_end.close()
    latest = _Progress(cases[0].empty_row(), None if is_first else SETUP)
    try:
        while pipe.poll(latest.patience):
            latest = pipe.recv()
            setting |= latest.setting
            if not latest.running:
                yield latest.row
        cause = "no progress; stopped"
    except EOFError:
        process.join(latest.patience)
        cause = f"the process ended with status {process.exitcode}"
    finally:
        process.kill()
        process.join()
    if latest.running:
        latest.row.failures[latest.running] = cause
        yield latest.row


def measure(
    options: Options, cases: Sequence[Case], results: Results, after_section: Callable[[str], None]
) -> None:
    """Adds a row to `results` for each case."""
    pending = list(cases)
    deaths: Counter[str] = Counter()
    is_first = True
    while pending:
        done = 0
        for row in _rows_of_one_process(options, tuple(pending), is_first, results.setting):
            results.rows.append(row)
            done += 1
            pending.pop(0)
            if not pending or pending[0].section != row.section:
                after_section(row.section)
        is_first = False
        if not done:
            print(
                "FAILED: a crash, hang or GPU fault while calling from several threads", flush=True
            )
            continue
        section = results.rows[-1].section
        deaths[section] += 1
        while deaths[section] >= DEATHS_PER_SECTION and pending and pending[0].section == section:
            results.rows.append(pending.pop(0).empty_row())
            results.rows[-1].missing[KERNLET] = "not run, after repeated failures in its section"
