"""Runs the real command: $KERNLET_COMMAND, or build/bin/kernlet."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("KERNLET_COMMAND", ROOT / "build/bin/kernlet")).resolve()


class Command:
    """Arguments are words. Keywords are operands, and NumPy saves those that are arrays."""

    def __init__(self, cache):
        self.program = PROGRAM
        self.environment = {**os.environ, "KERNLET_CACHE_DIR": str(cache), "KERNLET_CACHE_PATH": ""}
        self.options = []

    def run(self, *words, status=0, stdin=b"", before=None, **operands):
        line = [str(word) for word in (self.program, *words, *self.options)]
        for name, value in operands.items():
            if isinstance(value, np.ndarray):
                np.save(f"{name}.npy", value)
                value = f"{name}.npy"
            line.append(f"{name}={value}")
        done = subprocess.run(
            line,
            input=stdin,
            capture_output=True,
            env=self.environment,
            preexec_fn=before,
            timeout=300,
            check=False,
        )
        done.stderr = done.stderr.decode(errors="replace")
        assert done.returncode == status, f"{line}\n{done.stdout[:4000]}\n{done.stderr}"
        return done

    def __call__(self, *words, **keywords):
        return self.run(*words, **keywords).stdout.decode().strip()

    def json(self, *words, **keywords):
        return json.loads(self(*words, "--json", **keywords))

    def error(self, *words, **keywords):
        done = self.run(*words, status=2, **keywords)
        assert done.stdout == b""
        return done.stderr

    def map(self, *words, **keywords):
        self.run("map", *words, "-o", "out.npy", **keywords)
        return np.load("out.npy")


@pytest.fixture(scope="session")
def findings(tmp_path_factory):
    done = subprocess.run(
        [PROGRAM, "doctor", "--json"],
        capture_output=True,
        env=Command(tmp_path_factory.mktemp("cache")).environment,
        check=False,
    )
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def kernlet(tmp_path, tmp_path_factory, monkeypatch):
    """The command, in an empty folder and with an empty cache."""
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cpu(kernlet):
    kernlet.options = ["--device", "cpu"]
    return kernlet


@pytest.fixture
def gpu(findings):
    if findings["gpu"]["state"] != "ok":
        pytest.skip("no GPU")


@pytest.fixture
def nvrtc(findings):
    if findings["nvrtc"]["state"] != "ok":
        pytest.skip("no NVRTC")


@pytest.fixture(params=["cpu", "cuda"])
def each_device(request, kernlet):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    kernlet.options = ["--device", request.param]
    return kernlet
