"""Arrays of libraries that kernlet does not know, through each protocol."""

import array
import ctypes
import mmap
import types
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

import kernlet
from libraries import assert_same, only

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
Deleter = ctypes.PYFUNCTYPE(None, c_void_p)
Exporter = ctypes.PYFUNCTYPE(c_int32, ctypes.py_object, POINTER(c_void_p))


class Managed(ctypes.Structure):
    """DLManagedTensorVersioned, whose DLTensor begins at `data`."""

    _fields_ = (
        *[("major", c_uint32), ("minor", c_uint32), ("manager", c_void_p), ("deleter", Deleter)],
        *[("flags", c_uint64), ("data", c_void_p), ("device", c_int32), ("device_id", c_int32)],
        *[("rank", c_int32), ("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)],
        *[("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)],
    )


class Producer:
    """The last 8 of the i32 values 0 to 15, with a byte offset and no strides."""

    def __init__(self, **fields):
        self.values = np.arange(16, dtype=np.int32)
        self.deletions = []
        defaults = {
            "major": 1,
            "deleter": Deleter(self.deletions.append),
            "data": self.values.ctypes.data,
            "device": 1,
            "rank": 1,
            "bits": 32,
            "lanes": 1,
            "shape": (c_int64 * 1)(8),
            "byte_offset": 32,
        }
        self.managed = Managed(**defaults | fields)

    def __dlpack_device__(self):
        return self.managed.device, 0


class Versioned(Producer):
    def __dlpack__(self, *, stream, max_version):
        return new_capsule(ctypes.addressof(self.managed), b"dltensor_versioned", None)


class Legacy(Producer):
    def __dlpack__(self, stream):
        return new_capsule(ctypes.addressof(self.managed) + Managed.data.offset, b"dltensor", None)


@Exporter
def export_managed(producer, out):
    out[0] = ctypes.addressof(producer.managed)
    return 0


class WithTable(Producer):
    table = (c_void_p * 7)(1, None, None, ctypes.cast(export_managed, c_void_p))
    name = b"dlpack_exchange_api"  # A capsule only borrows its name.
    __dlpack_c_exchange_api__ = new_capsule(ctypes.addressof(table), name, None)


@pytest.mark.parametrize("kind", [Versioned, Legacy, WithTable])
def test_dlpack_offset_and_null_strides(kind):
    x = kind()
    assert kernlet.find("x == 8", x=x) == 0
    assert_same(kernlet.map("-x", x=x), -x.values[8:])
    kernlet.map("0", out=x)
    assert x.values.tolist() == [*range(8), *[0] * 8]


@only("cupy-cuda")
def test_dlpack_offset_and_null_strides_on_a_gpu(library):
    values = library.array(np.arange(16, dtype=np.int32))
    x = Versioned(data=values.data.ptr, device=2)
    assert kernlet.find("x == 8", x=x) == 0
    with pytest.raises(kernlet.ArgumentError, match="pass out="):
        kernlet.map("x", x=x)


@pytest.mark.parametrize("kind", [Versioned, WithTable])
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"major": 2}, "DLPack 2"),
        ({"device": 10}, "device type 10"),
        ({"code": 5, "bits": 64}, "complex"),
        ({"code": 10, "bits": 8}, "type 10 with 8 bits"),
        ({"bits": 4}, "4 bits"),
        ({"lanes": 4}, "4 lanes"),
        ({"rank": 33}, "rank 33"),
        ({"strides": (c_int64 * 1)(2**62 - 1)}, "overflows"),
        ({"flags": 1}, "read-only"),
        ({"flags": 2}, "read-only"),
    ],
)
def test_dlpack_refusals(kind, fields, message):
    out = kind(**fields)
    with pytest.raises(kernlet.ArgumentError, match=f"'out': .*{message}"):
        kernlet.map("0", out=out)
    assert out.values.tolist() == list(range(16))
    # A capsule would call the deleter itself; the table hands that duty over.
    assert len(out.deletions) == (kind is WithTable)


def test_results_come_from_the_array_namespace():
    class Standard(Versioned):
        device = "home"

        def __array_namespace__(self):
            return types.SimpleNamespace(empty=empty, int32="its int32")

    def empty(shape, dtype, device):
        assert (shape, dtype, device) == ((8,), "its int32", "home")
        return Standard()

    assert kernlet.map("-x", x=Standard()).values[8:].tolist() == list(range(-8, -16, -1))


def with_interface(values, **changes):
    """Host memory stands in for a GPU's: the work runs wherever the address turns out to be."""
    interface = values.__array_interface__ | changes
    return types.SimpleNamespace(__cuda_array_interface__=interface, owner=values)


def test_cuda_array_interface():
    values = np.arange(12, dtype=np.int16).reshape(3, 4)
    out = np.zeros((4, 3), np.float32)
    assert kernlet.find("x == 1", x=with_interface(values.T)) == 3
    kernlet.map("x", x=with_interface(values.T), out=with_interface(out))
    assert_same(out, values.T.astype(np.float32))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": object()}, "masked"),
        ({"typestr": ">i4"}, "byte-swapped"),
        ({"strides": (4, 4)}, "differ in length"),
        ({"data": (4096, True)}, "read-only"),
    ],
)
def test_cuda_array_interface_refusals(changes, message):
    with pytest.raises(kernlet.ArgumentError, match=message):
        kernlet.map("0", out=with_interface(np.ones(3, np.int32), **changes))


def test_buffers():
    assert kernlet.find("c == 10", c=b"ab\ncd") == 2
    assert kernlet.find("x < 3", x=memoryview(array.array("h", range(10)))[::-1]) == 7
    assert_same(kernlet.map("x / 2", x=(ctypes.c_double * 2)(1, 3)), np.array([0.5, 1.5]))

    with mmap.mmap(-1, 3) as memory:  # Closing would fail if the buffer were still held.
        kernlet.map("c - 32", c=b"abc", out=memory)
        assert memory[:] == b"ABC"

    with pytest.raises(kernlet.ArgumentError, match="read-only"):
        kernlet.map("0", out=b"abc")
    with pytest.raises(kernlet.ArgumentError, match="byte-swapped"):
        kernlet.any("x", x=(c_int32.__ctype_be__ * 2)())


def test_more_types_of_array_than_are_remembered():
    for length in [*range(1, 40)] * 2:
        assert kernlet.find_last("!x", x=(c_int32 * length)()) == length - 1
