"""The benchmark still fits the library. No time is judged here."""

import json
import os
import subprocess
import sys
from pathlib import Path

RUN = [sys.executable, Path(__file__).parents[2] / "bench" / "run.py"]


def test_a_case_runs_with_its_answer_checked(tmp_path):
    library = Path(os.environ["KERNLET_BUILD"], "lib", "libkernlet.so")
    options = ["--library", library, "--output", tmp_path, "--without", "frameworks"]
    subprocess.run([*RUN, "cpu", "-k", "a*x + y, 100000", *options], check=True)
    (row,) = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert (row["times"].keys(), row["failures"]) == ({"kernlet", "NumPy"}, {})


def test_no_two_cases_share_a_name():
    """Runs are merged by name."""
    names = subprocess.check_output([*RUN, "--list"], text=True).splitlines()
    assert len(set(names)) == len(names) > 0
