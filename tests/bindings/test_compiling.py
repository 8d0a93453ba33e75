"""Waiting for the compiler, or not."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import pytest

import kernlet
from libraries import only

X = np.array([1, 4, 2, 8, 5], np.float32)


@pytest.fixture(scope="module")
def nvrtc():
    doctor = subprocess.run(
        [sys.executable, "-m", "kernlet", "doctor", "--json"], capture_output=True
    )
    if json.loads(doctor.stdout)["nvrtc"]["state"] != "ok":
        pytest.skip("no NVRTC")


def unseen_text():
    """`x > 3`, in a form that is in no cache."""
    return f"x > 3 && index() != {uuid.uuid4().int % 2**60 + 9}"


def wait_for_the_evaluator(x):
    """Where it was not installed, the first new expression has it compiled in the background."""
    deadline = time.monotonic() + 120
    while kernlet.count(unseen_text(), x=x) and kernlet.last_path() != "evaluator":
        assert time.monotonic() < deadline


def test_last_path_on_the_cpu():
    assert kernlet.find("x > 3", x=X, compile="never") == 1
    assert kernlet.last_path() == "cpu"
    assert kernlet.find("x > 3", x=X[:0]) is None
    assert kernlet.last_path() is None


@only("cupy-cuda")
def test_a_new_expression_runs_on_the_evaluator_unless_asked_to_wait(library):
    x = library.array(X)
    wait_for_the_evaluator(x)
    for policy, path in ((None, "evaluator"), ("never", "evaluator"), ("wait", "compiled")):
        assert kernlet.count(unseen_text(), x=x, compile=policy) == 3
        assert kernlet.last_path() == path


@pytest.mark.usefixtures("nvrtc")
def test_precompile_skips_what_is_there(tmp_path):
    kernel = kernlet.compile("float x[]", "x > 2")
    compiled = kernel.precompile("find", arch="compute_80", into=tmp_path)
    assert compiled == len(list(tmp_path.rglob("*.kernlet"))) > 0
    assert kernel.precompile("find", arch="compute_80", into=tmp_path) == 0


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


@pytest.mark.usefixtures("nvrtc")
def test_ctrl_c_during_a_compile_raises_keyboard_interrupt(tmp_path):
    script = f"""if True:
        import kernlet, numpy, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A test runner may ignore it.
        terms = (f"pow(x, {{k}}.5) * sin(x + {{k}})" for k in range(500))
        slow = kernlet.compile("double x[]", " + ".join(terms))
        print("ready", flush=True)
        try:
            slow.precompile("map", arch="sm_80", into={str(tmp_path)!r})
        except KeyboardInterrupt as interrupt:
            print("interrupted", interrupt.__context__, kernlet.find("x > 2", x=numpy.arange(5)))
    """
    command = sys.executable, "-c", script
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.stdout.readline() == "ready\n"
        while not children_of(process):
            time.sleep(0.005)
        time.sleep(0.1)  # By now NVRTC has put its own handler in the worker.
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        assert process.stdout.read() == "interrupted None 3\n"
    assert process.returncode == 0
    assert not list(tmp_path.rglob("*.kernlet"))


def test_one_off_expressions_leave_memory_flat():
    def resident_bytes_after(limits):
        for limit in limits:
            assert kernlet.count(f"x > 3 && x < {limit}", x=X) == 3
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    settled = resident_bytes_after(range(10, 1000))
    assert resident_bytes_after(range(1000, 11_000)) - settled < 2**20
