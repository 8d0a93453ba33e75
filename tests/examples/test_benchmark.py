"""The benchmark still fits the library. No time is judged here."""

import json
import os
import subprocess
import sys
from pathlib import Path

RUN = [sys.executable, Path(__file__).parents[2] / "bench" / "run.py"]


def measured_rows(folder, group, cases):
    library = Path(os.environ["KERNLET_BUILD"], "lib", "libkernlet.so")
    options = ["--library", library, "--output", folder, "--without", "frameworks"]
    subprocess.run([*RUN, group, "-k", cases, *options], check=True)
    return json.loads((folder / "results.json").read_text())["rows"]


def test_a_case_runs_with_its_answer_checked(tmp_path):
    (row,) = measured_rows(tmp_path, "cpu", "a*x + y, 100000")
    assert (row["times"].keys(), row["failures"]) == ({"kernlet", "NumPy"}, {})


def test_every_interface_gives_the_answer_of_every_operation(tmp_path):
    rows = measured_rows(tmp_path, "interfaces", "CPU, small")
    assert len(rows) == 14
    for row in rows:
        assert row["times"].keys() >= {"kernlet", "closure", "Python", "command"}, row


def test_no_two_cases_share_a_name():
    """Runs are merged by name."""
    names = subprocess.check_output([*RUN, "--list"], text=True).splitlines()
    assert len(set(names)) == len(names) > 0
