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
        ("count", 2.5, "3", 0),
        ("count", 7, "0", 1),
        ("where", 2.5, "1\n3\n4", 0),
        ("where", 7, "", 1),
    ],
)
def test_search(each_device, op, limit, answer, status):
    assert each_device(op, "x > limit", x=X, limit=limit, status=status) == answer


@pytest.mark.parametrize(
    ("op", "answer"), [("sum", "10"), ("min", "2"), ("max", "5"), ("argmin", "2"), ("argmax", "1")]
)
def test_reduction_with_a_filter(each_device, op, answer):
    assert each_device(op, "x", "--filter", "x > 1 && x < limit", x=X, limit=7) == answer


def test_along_an_axis(each_device):
    x = np.asfortranarray(np.random.default_rng(1).integers(-9, 9, (3, 40, 5), dtype=np.int8))
    each_device("sum", "{x, x > 0}", "--axis", "-2", "-o", "a.npy", "-o", "b.npy", x=x)
    assert_same(np.load("a.npy"), x.sum(1))
    assert_same(np.load("b.npy"), (x > 0).sum(1))
    assert each_device("argmax", "x", "--axis=0", x=x).split() == list(map(str, x.argmax(0).flat))
    report = each_device.json("any", "x > 7", "--axis", "1", x=x)
    assert report["shape"] == [3, 5]
    assert report["outputs"] == [{"values": (x > 7).any(1).ravel().tolist(), "type": "bool"}]


def test_select_prints_columns_or_saves_just_the_matches(each_device):
    words = "select", "{index(), x / 4}", "--filter", "x > k"
    assert each_device(*words, x=X, k=2) == "1\t1.25\n3\t1.75\n4\t0.75"
    report = each_device.json(*words, "-o", "i.npy", "-o", "v.npy", x=X, k=2)
    assert (report["count"], report["shape"]) == (3, [3])
    assert_same(np.load("i.npy"), np.flatnonzero(X > 2))
    assert_same(np.load("v.npy"), X[X > 2] / 4)
    each_device(*words, "-o", "i.npy", "-o", "v.npy", x=X, k=9, status=1)
    assert_same(np.load("v.npy"), X[:0])


@pytest.mark.parametrize(
    ("values", "text", "in_json"),
    [
        (
            np.float32([0.1, 2**24 - 1, -np.inf, -np.nan]),
            "0.1 16777215 -inf nan",
            [0.1, 2**24 - 1, "-inf", "nan"],
        ),
        (np.float64([0.1 + 0.2, 1e300]), "0.30000000000000004 1e+300", [0.1 + 0.2, 1e300]),
        (np.float16([0.5, 65504]), "0.5 65504", [0.5, 65504]),
        (np.uint64([2**64 - 1]), "18446744073709551615", ["18446744073709551615"]),
        (np.int64([-(2**63)]), "-9223372036854775808", [-(2**63)]),
        (np.array([True, False]), "true false", [True, False]),
    ],
)
def test_printed_values_keep_their_digits(cpu, values, text, in_json):
    words = "select", "x", "--filter", "true"
    assert cpu(*words, x=values).split() == text.split()
    assert cpu.json(*words, x=values)["outputs"][0]["values"] == in_json


def test_every_printed_float_reads_back_as_itself(cpu):
    x = np.random.default_rng(1).integers(0, 2**32, 20_000, dtype=np.uint32).view(np.float32)
    printed = cpu("select", "x", "--filter", "!isnan(x)", x=x).split()
    assert_same(np.array(printed, np.float32), x[~np.isnan(x)])


def test_a_total_in_json_and_in_fixed_point(cpu):
    assert cpu("max", "x / 4", "--type", "q7f8", x=X) == "1.75"
    assert cpu.json("sum", "x", x=X)["outputs"] == [{"value": 18, "type": "f32"}]
    report = cpu.json("argmax", "x", x=np.eye(2, 3, 2))
    assert (report["index"], report["coordinates"], report["path"]) == (2, [0, 2], "cpu")


def test_the_extreme_of_nothing_is_an_error_and_writes_nothing(each_device):
    assert "no elements" in each_device.error("min", "x", "--filter", "x > 9", "-o", "out.npy", x=X)
    assert [path.name for path in Path().iterdir()] == ["x.npy"]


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


@pytest.mark.parametrize("rows", [2**14 - 1, 2**14])
def test_auto_uses_a_gpu_only_for_large_work(kernlet, findings, rows):
    column, row = np.arange(rows, dtype=np.int16)[:, None], np.arange(2**14, dtype=np.int16)
    report = kernlet.json("count", "a == b", a=column, b=row)
    uses_gpu = findings["gpu"]["state"] == "ok" and rows == 2**14
    assert (report["count"], report["device"]) == (rows, "cuda" if uses_gpu else "cpu")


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
    first = kernlet.json("find", "x > t", "--device", "cuda", x=X, t=2.5)
    second = kernlet.json("find", "x > t", "--device", "cuda", x=X, t=5.5)
    assert (first["index"], first["compiles"], first["cache_hits"]) == (1, 1, 0)
    assert (second["index"], second["compiles"], second["cache_hits"]) == (3, 0, 1)
    assert first["path"] == second["path"] == "compiled"


@pytest.mark.usefixtures("gpu")
def test_the_evaluator_answers_when_the_command_may_not_wait(kernlet):
    """It takes the evaluator that the build put beside the worker."""
    for policy in ("never", "background"):
        report = kernlet.json("count", "x > t", "--compile", policy, x=X, t=2.5)
        assert (report["count"], report["path"], report["compiles"]) == (3, "evaluator", 0)


@pytest.mark.usefixtures("gpu")
def test_without_nvrtc_auto_uses_the_evaluator_or_says_why_it_uses_the_cpu(kernlet):
    kernlet.environment["KERNLET_NVRTC"] = str(Path("absent.so").resolve())
    assert kernlet.json("find", "x > 2", "--math", "ieee", x=X)["path"] == "evaluator"
    done = kernlet.run("find", "x > 2", "--compile", "wait", x=X)
    assert done.stdout == b"1\n"
    assert "running on the CPU" in done.stderr


@pytest.mark.usefixtures("gpu")
def test_math_flag_reaches_the_gpu(kernlet):
    x = np.array([0, 2.0**-149, 1], dtype=np.float32)
    assert kernlet("find", "x > 0", "--device", "cuda", x=x) == "1"
    assert kernlet("find", "x > 0", "--device", "cuda", "--math", "ftz", x=x) == "2"
