"""The programs in examples/ffi, in their real interpreters."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kernlet

EXAMPLES = Path(__file__).parents[2] / "examples" / "ffi"
LIBRARY = Path(kernlet.__file__).parents[2] / "lib" / "libkernlet.so"


@pytest.mark.parametrize(
    ("interpreter", "script"),
    [(sys.executable, "with_ctypes.py"), ("ruby", "with_fiddle.rb"), ("luajit", "with_luajit.lua")],
    ids=["ctypes", "ruby", "luajit"],
)
def test_example(interpreter, script):
    if not shutil.which(interpreter):
        pytest.skip(f"{interpreter} is not installed")
    run = subprocess.run([interpreter, EXAMPLES / script, LIBRARY], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, ""), run.stdout

    device, *answers, failure, fault = run.stdout.split("\n", 6)
    needs_gpu = os.environ.get("KERNLET_REQUIRE_GPU") == "1"
    assert device == "device: gpu" or (device == "device: cpu" and not needs_gpu)
    assert answers == [
        "int64_t f(const float *x, float limit, int64_t n)",
        "first above 4.5: 3",
        "first above 9: -1",
        "2x + 1: 3 9 5 17 11",
    ]
    assert failure.startswith("failed call: ") and "negative" in failure
    assert fault.startswith("bad expression: ") and "&&" in fault
