"""Measures kernlet beside its floors and its peers, and checks every answer.

Exits with 1 if anything failed. A missed target is reported, and is no failure.
"""

import argparse
import ctypes
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

# Idle BLAS threads spin, and nothing here uses them. This must precede the import of NumPy.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# numexpr would count the machine's cores, and not those that taskset allows.
os.environ.setdefault("NUMEXPR_NUM_THREADS", str(min(len(os.sched_getaffinity(0)), 64)))

from groups import GROUPS
from groups.maps import geometric_mean
from harness import native, report, supervisor
from harness.results import Results, build_name
from harness.session import FRAMEWORKS, PEERS, Case, Options

PEER_SETS = {"peers": PEERS, "frameworks": FRAMEWORKS} | {peer: (peer,) for peer in PEERS}
PRINTED_CHARACTERS = 11_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; default: all")
    add(
        "-k",
        "--case",
        action="append",
        metavar="TEXT",
        help="run only the cases whose 'section: name' holds TEXT; repeatable",
    )
    add(
        "--without",
        action="append",
        default=[],
        choices=PEER_SETS,
        help="leave out a peer, all of them, or all but CUB, Thrust and NumPy; repeatable",
    )
    add("--seed", type=int, help="draw fresh sizes, shapes, types, offsets and predicates")
    add(
        "--library",
        action="append",
        type=Path,
        help="a libkernlet.so; repeat it to compare builds, of which the first is judged",
    )
    add("--effort", type=int, default=1, metavar="N", help="take N times as many samples")
    add(
        "--output",
        type=Path,
        default=native.BUILD,
        metavar="DIR",
        help="for results.json and report.txt",
    )
    add("--list", action="store_true", help="name the chosen cases, and stop")
    add("--build", metavar="ARCH", help="build bench/cuda for a GPU such as sm_90, and stop")
    arguments = parser.parse_args()

    for group in set(arguments.groups) - GROUPS.keys():
        parser.error(f"no group is called '{group}'; choose from {', '.join(GROUPS)}")
    if arguments.effort < 1:
        parser.error("--effort must be 1 or more")
    arguments.library = arguments.library or [native.ROOT / "build/lib/libkernlet.so"]
    try:
        for library in [] if arguments.list or arguments.build else arguments.library:
            ctypes.CDLL(str(library.resolve()))
    except OSError as error:
        parser.error(f"{error}; build kernlet, or name the library with --library")
    return arguments


def choose_cases(arguments: argparse.Namespace) -> list[Case]:
    cases = []
    for name in arguments.groups or GROUPS:
        cases += GROUPS[name](None if arguments.seed is None else Random(f"{name}{arguments.seed}"))
    wanted = arguments.case or [""]
    return [c for c in cases if any(text in f"{c.section}: {c.name}" for text in wanted)]


def build_cuda(names: list[str], architecture: str) -> bool:
    try:
        with ThreadPoolExecutor() as pool:
            for name in names:
                print(f"compiling bench/cuda/{name}.cu", flush=True)
            list(pool.map(lambda name: native.build(name, architecture), names))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"bench/cuda was not built: {error}", file=sys.stderr)
        return False
    return True


def measure(arguments: argparse.Namespace, cases: list[Case]) -> Results:
    results = Results({"command": shlex.join(["./run", "bench", *sys.argv[1:]])})
    libraries = tuple(library.resolve() for library in arguments.library)
    if len(libraries) > 1:
        results.setting |= {build_name(i): str(path) for i, path in enumerate(arguments.library)}
    arguments.output.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()

    def save() -> None:
        complete = Results(results.setting, results.rows + geometric_mean(results.rows))
        complete.save(arguments.output / "results.json")
        (arguments.output / "report.txt").write_text(report.full(complete))

    def after_section(section: str) -> None:
        print(f"{time.monotonic() - start:4.0f} s  {section}", flush=True)
        save()

    with tempfile.TemporaryDirectory(prefix="kernlet-bench-") as folder:
        # Keeps throwaway kernels out of the user's own caches.
        os.environ["KERNLET_CACHE_DIR"] = f"{folder}/kernlet"
        os.environ["CUPY_CACHE_DIR"] = f"{folder}/cupy"
        os.environ["USE_PYTORCH_KERNEL_CACHE"] = "0"
        # One small kernel at a time does not repay starting a pool of compilers.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        without = frozenset(peer for name in arguments.without for peer in PEER_SETS[name])
        options = Options(libraries, without, arguments.effort, Path(folder, "kernlet"))
        supervisor.measure(options, cases, results, after_section)
    save()
    return Results.load(arguments.output / "results.json")


def main() -> int:
    arguments = parse_arguments()
    if arguments.build:
        return 0 if build_cuda(list(native.NAMES), arguments.build) else 1
    cases = choose_cases(arguments)
    if not cases:
        print("no case matches; --list names them", file=sys.stderr)
        return 1
    if arguments.list:
        print(*(f"{case.section}: {case.name}" for case in cases), sep="\n")
        return 0
    if shutil.which("nvidia-smi") and shutil.which("nvcc"):
        build_cuda([n for n in native.NAMES if not native.library_path(n).exists()], "native")
    results = measure(arguments, cases)
    print(report.brief(results, PRINTED_CHARACTERS), end="")
    print(f"Every row is in {arguments.output}/report.txt and results.json")
    return 1 if any(row.failures for row in results.rows) else 0


if __name__ == "__main__":
    sys.exit(main())
