"""pip installs a working package and command from the checkout, a wheel and a git URL."""

import importlib.metadata
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.package

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def shared_build(tmp_path_factory):
    """Options that let two builds from the checkout compile it once."""
    folder = tmp_path_factory.mktemp("build")
    return "--no-build-isolation", f"--config-settings=build-dir={folder}"


def install_and_use(folder, *source):
    site = folder / "site packages"
    run(*PIP, "install", "--no-deps", "--target", site, *source)

    def use(*command):
        return run(*command, cwd=folder, PYTHONPATH=str(site))

    script = "import kernlet; print(kernlet.__file__, kernlet.find('c == 10', c=b'ab\\nc'))"
    assert use(sys.executable, "-c", script) == f"{site}/kernlet/__init__.py 2\n"

    np.save(folder / "x.npy", np.arange(9.0))
    command = site / "bin" / "kernlet"
    assert use(command, "find", "x > limit", "x=x.npy", "limit=3.5") == "4\n"
    doctor = subprocess.run(
        [command, "doctor"], env=os.environ | {"PYTHONPATH": str(site)}, stdout=subprocess.PIPE
    )
    assert str(site / "kernlet" / "lib" / "kernlet-worker") in doctor.stdout.decode()
    return site / "kernlet"


def test_wheel(tmp_path, shared_build):
    """One of the evaluator's architectures stands for all, which would take minutes."""
    build = *PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, *shared_build, ROOT
    run(*build, KERNLET_EVALUATOR_ARCHS="compute_90")
    (wheel,) = tmp_path.glob("kernlet-*-cp311-abi3-*.whl")
    assert {"kernlet/py.typed", "kernlet/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())

    package = install_and_use(tmp_path, wheel)
    (installed,) = importlib.metadata.distributions(name="kernlet", path=[str(package.parent)])
    for extra in ("cu12", "cu13"):
        assert any(
            re.match(rf"nvidia-cuda-nvrtc.*extra == .{extra}", r) for r in installed.requires
        )
    for binary in ("_core.abi3.so", "bin/kernlet", "lib/kernlet-worker"):
        for name, path in re.findall(r"(\S+) => (.*)", run("ldd", package / binary)):
            is_c_runtime = re.match(r"lib(c|m|dl|rt|pthread|gcc_s)\.so", name)
            assert is_c_runtime or path.startswith(str(package)), f"{binary} needs {name}: {path}"

    command = package / "bin" / "kernlet"
    bundled = package / "lib" / "cache"
    entries = json.loads(run(command, "cache", "list", bundled, "--json"))["entries"]
    assert {(entry["op"], entry["arch"]) for entry in entries} == {("evaluator", "compute_90")}
    assert str(bundled) in json.loads(run(command, "doctor", "--json"))["cache_path"]["detail"]


def test_checkout(tmp_path, shared_build):
    install_and_use(tmp_path, *shared_build, ROOT)


def test_git_url(tmp_path):
    """Of the files as they are now, built in isolation and, to save time, without optimising."""
    repository = tmp_path / "kernlet.git"
    git = "git", f"--git-dir={repository}", f"--work-tree={ROOT}"
    run("git", "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Snapshot")
    install_and_use(
        tmp_path, "--config-settings=cmake.build-type=None", f"git+{repository.as_uri()}"
    )
