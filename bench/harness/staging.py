"""Puts a problem's vectors on either device, as addresses and as a library's arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import frameworks
from .operands import SELECTIONS, Array, Problem, dense
from .session import Session


class Stage:
    """In host memory, as NumPy's arrays."""

    device, path = "cpu", "cpu"

    def __init__(self, session: Session, problem: Problem, values: Mapping[str, Array]) -> None:
        self._problem, self._view = problem, problem.output or dense("i64", 1)
        self._on_host = np.empty(self._view.count, self._view.element.dtype)
        self.has_vector = problem.op in ("map", "load", *SELECTIONS)
        self.values = {name: values[name] for name in problem.arrays}
        self.inputs = [array.ctypes.data for array in self.values.values()]
        self.output = self._on_host.ctypes.data

    def arrays(self) -> dict[str, Any]:
        return dict(self.values)

    def output_array(self) -> Any:
        return self._on_host

    def to_host(self, array: Any) -> Any:
        return array

    def wait(self) -> None:
        pass

    def poison_output(self) -> None:
        self._on_host.view(np.uint8).fill(0xFF)

    def result(self, answer: Any) -> Any:
        """What a call gave: its answer, or its output, of which a selection fills that much."""
        if not self._problem.output:
            return answer
        return self._read_output(answer if self._problem.has_answer else self._view.count)

    def _read_output(self, count: int) -> Array:
        return self._on_host[:count]


class GpuStage(Stage):
    """In the GPU's buffers, as CuPy's arrays. An output of one value stays on the host."""

    device, path = "cuda", "compiled"

    def __init__(self, session: Session, problem: Problem, values: Mapping[str, Array]) -> None:
        self._gpu = session.gpu
        super().__init__(session, problem, values)
        self.inputs = self._gpu.inputs[: len(self.values)]
        for address, array in zip(self.inputs, self.values.values(), strict=True):
            self._gpu.upload(address, array)
        if self.has_vector:
            self.output = self._gpu.output

    def arrays(self) -> dict[str, Any]:
        places = zip(self._problem.arrays.items(), self.inputs, strict=True)
        return {name: frameworks.cupy_array(address, view) for (name, view), address in places}

    def output_array(self) -> Any:
        return frameworks.cupy_array(self.output, self._view)

    def to_host(self, array: Any) -> Any:
        return array.get()

    def wait(self) -> None:
        self._gpu.wait()

    def poison_output(self) -> None:
        if self.has_vector:
            self._gpu.poison_output(self._view.extent.stop)
        else:
            super().poison_output()

    def _read_output(self, count: int) -> Array:
        if self.has_vector:
            return self._gpu.download(self.output, self._view.element.dtype, count)
        return super()._read_output(count)
