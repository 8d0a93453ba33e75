"""Builds the libraries in cuda/. They do not link kernlet, so they outlast its rebuilds."""

import hashlib
import importlib.metadata
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "bench" / "cuda"
BUILD = ROOT / "build" / "bench"
CCCL_NAMES = ("cccl_find", "cccl_reduce")
NAMES = ("harness", *CCCL_NAMES)


def library_path(name: str) -> Path:
    """Named by the sources' hash, since file times do not survive a copy to another machine."""
    sources = [SOURCES / f"{name}.cu", *sorted(SOURCES.glob("*.cuh"))]
    text = b"".join(source.read_bytes() for source in sources)
    return BUILD / f"{name}-{hashlib.sha256(text).hexdigest()[:12]}.so"


def _cccl_flags() -> list[str]:
    """Prefers NVIDIA's Python package to the toolkit's CCCL, which may lack cub::DeviceFind."""
    try:
        files = importlib.metadata.files("nvidia-cuda-cccl") or []
    except importlib.metadata.PackageNotFoundError:
        return []
    return [f"-I{Path(file.locate()).parents[1]}" for file in files if file.match("cub/cub.cuh")]


def build(name: str, architecture: str) -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    for outdated in BUILD.glob(f"{name}-*.so"):
        outdated.unlink()
    flags = "-std=c++17 -O3 -shared -cudart=static -Xcompiler=-fPIC,-fvisibility=hidden"
    flags += f" -Xlinker=-s,--exclude-libs=ALL -DNDEBUG -DCCCL_DISABLE_NVTX -arch={architecture}"
    includes = [*_cccl_flags(), f"-I{ROOT / 'include'}"]
    files = [str(SOURCES / f"{name}.cu"), "-o", str(library_path(name))]
    subprocess.run(["nvcc", *flags.split(), *includes, *files], check=True)
