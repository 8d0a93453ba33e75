"""One way to move NumPy data into and out of each array library."""

import functools
import importlib
import os

import ml_dtypes
import numpy as np
import pytest

HOST = ["numpy", "torch-cpu", "jax-cpu"]
GPU = ["cupy-cuda", "torch-cuda", "jax-cuda"]
ALL = HOST + GPU


class MissingError(Exception):
    pass


class Library:
    is_mutable = True
    has_negative_strides = True

    def __init__(self, module, is_gpu):
        self.module = module
        self.is_gpu = is_gpu

    def transpose(self, array, axes):
        return array.transpose(axes)

    def total(self, result):
        """The result of a reduction, in NumPy."""
        return self.numpy(result)

    def view(self, base, slices, axes):
        """Copies NumPy's `base` into this library; returns that copy and a view of it."""
        copy = self.array(base)
        return copy, self.transpose(copy[(*slices, ...)], axes)


class NumPy(Library):
    def array(self, values):
        return np.array(values)

    def numpy(self, array):
        assert type(array) is np.ndarray
        return array

    def total(self, result):
        assert isinstance(result, np.ndarray if result.ndim else np.generic)
        return np.asarray(result)


class CuPy(Library):
    def __init__(self, module, is_gpu):
        super().__init__(module, is_gpu)
        if not module.is_available():
            raise MissingError("CuPy sees no GPU")

    def array(self, values):
        """CuPy would compile a kernel to upload an array of rank 0."""
        return self.module.asarray(np.ravel(values)).reshape(np.shape(values))

    def numpy(self, array):
        assert type(array) is self.module.ndarray
        return array.get()


class PyTorch(Library):
    has_negative_strides = False

    def __init__(self, module, is_gpu):
        super().__init__(module, is_gpu)
        self.device = "cuda" if is_gpu else "cpu"
        if is_gpu and not module.cuda.is_available():
            raise MissingError("PyTorch sees no GPU")

    def array(self, values):
        values = np.array(values)
        if values.dtype == ml_dtypes.bfloat16:
            return self.array(values.view(np.int16)).view(self.module.bfloat16)
        return self.module.from_numpy(values).to(self.device)

    def numpy(self, array):
        assert type(array) is self.module.Tensor
        assert array.device.type == self.device
        if array.dtype == self.module.bfloat16:
            return self.numpy(array.view(self.module.int16)).view(ml_dtypes.bfloat16)
        return array.detach().cpu().numpy()

    def transpose(self, array, axes):
        return array.permute(axes)


class Jax(Library):
    is_mutable = False

    def __init__(self, module, is_gpu):
        super().__init__(module, is_gpu)
        module.config.update("jax_enable_x64", True)
        try:
            self.device = module.devices("gpu" if is_gpu else "cpu")[0]
        except RuntimeError as error:
            raise MissingError(f"JAX sees no GPU: {error}") from None

    def array(self, values):
        return self.module.device_put(np.array(values), self.device)

    def numpy(self, array):
        assert isinstance(array, self.module.Array)
        assert array.devices() == {self.device}
        return np.asarray(array)

    def view(self, base, slices, axes):
        """JAX has no views."""
        return None, self.array(base[(*slices, ...)].transpose(axes))


@functools.cache
def _load(name):
    module, _, device = name.partition("-")
    kind = {"numpy": NumPy, "cupy": CuPy, "torch": PyTorch, "jax": Jax}[module]
    try:
        return kind(importlib.import_module(module), is_gpu=device == "cuda")
    except (ImportError, MissingError) as error:
        return str(error)


def load(name):
    """The library; without it, the test is skipped."""
    library = _load(name)
    if isinstance(library, Library):
        return library
    if name in GPU and os.environ.get("KERNLET_REQUIRE_GPU") == "1":
        pytest.fail(library)
    pytest.skip(library)


def parameters(names):
    return [pytest.param(name, marks=[pytest.mark.gpu] * (name in GPU)) for name in names]


def only(*names):
    """Narrows a test's `library` fixture."""
    return pytest.mark.parametrize("library", parameters(names), indirect=True)


def assert_same(actual, expected):
    """NumPy arrays of one type, shape and value, where NaN equals NaN."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype == ml_dtypes.bfloat16:
        actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)
