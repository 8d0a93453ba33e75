"""The operations' answers, on each device."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.array([1, 5, 2, 7, 3], dtype=np.float32)


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("op", "limit", "answer", "status"),
    [
        ("find", 3, "1", 0),
        ("find", 7, "none", 1),
        ("find_last", 3, "3", 0),
        ("any", 6.5, "true", 0),
        ("any", 7, "false", 1),
        ("all", 0, "true", 0),
        ("all", 1, "false", 1),
    ],
)
def test_search(each_device, op, limit, answer, status):
    assert each_device(op, "x > limit", x=X, limit=limit, status=status) == answer


def test_json_gives_row_major_coordinates_and_the_device(each_device):
    x = np.zeros((30, 40, 50), dtype=np.int16, order="F")
    x[7, 8, 9] = x[8, 0, 0] = 1
    report = each_device.json("find", "x", x=x)
    assert report["index"] == np.flatnonzero(x)[0]
    assert report["coordinates"] == [7, 8, 9]
    assert report["device"] == each_device.options[1]


def test_map_broadcasts_files_of_either_order(each_device):
    random = np.random.default_rng(1)
    x = np.asfortranarray(random.random((301, 517), dtype=np.float32))
    y = random.random(517, dtype=np.float32).astype(">f4")
    assert_same(each_device.map("a*x + y", a=2.5, x=x, y=y), np.float32(2.5) * x + y)


def test_several_results_take_their_types(each_device):
    report = each_device.json(
        "map", "{x / 4, x > 2}", "-o", "a.npy", "-o", "b.npy", "--type", "f16,u8", x=X
    )
    assert report["outputs"] == [{"file": "a.npy", "type": "f16"}, {"file": "b.npy", "type": "u8"}]
    assert report["shape"] == [5]
    assert_same(np.load("a.npy"), (X / 4).astype(np.float16))
    assert_same(np.load("b.npy"), (X > 2).astype(np.uint8))


def test_load_makes_a_row_major_copy(each_device):
    x = np.arange(35, dtype=np.uint8).reshape(5, 7).T
    each_device("load", "-o", "out.npy", x=x)
    assert np.load("out.npy").flags.c_contiguous
    assert_same(np.load("out.npy"), x)
    each_device("load", "x + k", "-o", "out.npy", "--type", "f64", x=x, k=1)
    assert_same(np.load("out.npy"), x + 1.0)


def test_rank_zero_and_empty(each_device):
    assert_same(each_device.map("x * 2", x=np.array(1.5)), np.array(3.0))
    empty = np.zeros((3, 0, 2))
    assert_same(each_device.map("x * 2", x=empty), empty)
    assert each_device("find", "x", x=empty, status=1) == "none"
    assert each_device("all", "x", x=empty) == "true"


def test_fixed_point_is_saved_raw_and_read_by_name(each_device):
    assert_same(each_device.map("x", "--type", "q24f7", x=X), (X * 128).astype(np.int32))
    assert each_device("find", "q == t", "q:q24f7=out.npy", "t:q24f7=7") == "3"


def test_bf16_is_saved_raw_and_read_by_name(each_device):
    raw = each_device.map("x", "--type", "bf16", x=X)
    assert raw.dtype == np.dtype("V2")
    assert_same(raw.view(np.uint16), (X.view(np.uint32) >> 16).astype(np.uint16))
    assert "h:bf16=out.npy" in each_device.error("find", "h == 7", "h=out.npy")
    np.save("bits.npy", raw.view(np.uint16))
    assert each_device("find", "h + k == 14", "h:bf16=out.npy", "k:bf16=bits.npy") == "3"


def test_shapes_that_do_not_broadcast_write_nothing(each_device):
    message = each_device.error("map", "x + y", "-o", "out.npy", x=X, y=np.zeros(77))
    assert "77" in message
    assert sorted(path.name for path in Path().iterdir()) == ["x.npy", "y.npy"]


def test_auto_prefers_a_gpu(kernlet, findings):
    expected = "cuda" if findings["gpu"]["state"] == "ok" else "cpu"
    assert kernlet.json("any", "x", x=X)["device"] == expected


def test_auto_runs_a_file_too_large_for_a_gpu_on_the_cpu(kernlet, findings):
    length = 2**38  # A sparse file, of which an early hit reads little.
    with open("huge.npy", "wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (length,)}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        file.write(bytes([0, 0, 0, 1]))
        file.truncate(start + length)
    try:
        report = kernlet.json("find", "x", x="huge.npy")
        assert (report["index"], report["device"]) == (3, "cpu")
        if findings["gpu"]["state"] == "ok":
            assert "memory" in kernlet.error("find", "x", "--device", "cuda", x="huge.npy")
    finally:
        Path("huge.npy").unlink()


@pytest.mark.usefixtures("gpu")
def test_a_second_process_does_not_compile(kernlet):
    first = kernlet.json("find", "x > t", x=X, t=2.5)
    second = kernlet.json("find", "x > t", x=X, t=5.5)
    assert (first["index"], first["compiles"], first["cache_hits"]) == (1, 1, 0)
    assert (second["index"], second["compiles"], second["cache_hits"]) == (3, 0, 1)


@pytest.mark.usefixtures("gpu")
def test_auto_without_nvrtc_says_why_it_uses_the_cpu(kernlet):
    kernlet.environment["KERNLET_NVRTC"] = str(Path("absent.so").resolve())
    done = kernlet.run("find", "x > 2", x=X)
    assert done.stdout == b"1\n"
    assert "running on the CPU" in done.stderr


@pytest.mark.usefixtures("gpu")
def test_math_flag_reaches_the_gpu(kernlet):
    x = np.array([0, 2.0**-149, 1], dtype=np.float32)
    assert kernlet("find", "x > 0", "--device", "cuda", x=x) == "1"
    assert kernlet("find", "x > 0", "--device", "cuda", "--math", "ftz", x=x) == "2"
