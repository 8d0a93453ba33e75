"""Imports the peers that are Python packages, and shows them the benchmark's GPU buffers."""

import importlib
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from . import native
from .errors import Missing
from .operands import View, dense


def module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise Missing(f"{error.name} is not installed") from error


def kernlet() -> Any:
    """The package of this checkout's build, or else an installed one."""
    built = str(native.ROOT / "build" / "python")
    if built not in sys.path:
        sys.path.insert(0, built)
    return module("kernlet")


def torch() -> Any:
    if not module("torch").cuda.is_available():
        raise Missing("this PyTorch has no GPU")
    return module("torch")


def torch_compiled(function: Callable[..., Any]) -> Any:
    """Specialised to the next call's layout, however many layouts came before."""
    torch().compiler.reset()
    return torch().compile(function, dynamic=False, fullgraph=True)


def _exported(buffer: int, view: View) -> SimpleNamespace:
    interface = {
        "version": 2,
        "data": (buffer + view.offset, False),
        "typestr": view.element.dtype.str,
        "shape": view.shape,
        "strides": view.strides,
    }
    return SimpleNamespace(__cuda_array_interface__=interface)


def cupy_array(buffer: int, view: View) -> Any:
    return module("cupy").asarray(_exported(buffer, view))


def torch_tensor(buffer: int, view: View) -> Any:
    """Has aligned storage, as PyTorch's own do; torch.compile would copy any other."""
    size = view.element.size
    whole = dense(view.element.name, view.extent.stop // size)
    storage = torch().as_tensor(_exported(buffer, whole), device="cuda")
    strides = [stride // size for stride in view.strides]
    return storage.as_strided(view.shape, strides, view.offset // size).detach()
