"""kernlet.dask, on a cluster of worker processes on loopback."""

import numpy as np
import pytest

import kernlet
from libraries import assert_same

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
kernlet_dask = pytest.importorskip("kernlet.dask")

WORKERS = 2


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as workers,
        distributed.Client(workers),
    ):
        yield


@pytest.mark.parametrize("seed", range(4))
def test_searches_follow_row_major_order_across_chunks(seed):
    random = np.random.default_rng(seed)
    values, row = random.integers(0, 30, (6, 5, 8)), random.integers(0, 30, 8)
    operands = {"x": da.from_array(values, chunks=(4, 3, (3, 0, 5))), "row": da.from_array(row, 2)}
    hits = np.flatnonzero(values == row)
    assert kernlet_dask.find("x == row", operands) == hits[0]
    assert kernlet_dask.find_last("x == row", operands) == hits[-1]


def test_earlier_match_in_a_later_wave():
    values = np.zeros((2, 8), np.int8)
    values[1, 0] = values[0, 7] = 1
    x = da.from_array(values, chunks=(2, 1))
    assert kernlet_dask.find("x", x=x) == 7
    assert kernlet_dask.find_last("x", x=x) == 8


def test_truths_and_misses():
    x = da.arange(100, chunks=20)
    assert kernlet_dask.any("x == k", x=x, k=99) is True
    assert kernlet_dask.any("x == k", x=x, k=100) is False
    assert kernlet_dask.all("x < k", x=x, k=100) is True
    assert kernlet_dask.all("x < k", x=x, k=99) is False
    assert kernlet_dask.find("x < 0", x=x) is None
    assert kernlet_dask.find("x", x=x[:0]) is None
    assert kernlet_dask.find("x == 4950", x=x.sum()) == 0


@pytest.mark.parametrize(
    ("search", "text", "answer"),
    [("find", "x == 35", 35), ("any", "x == 35", True), ("all", "x != 35", False)],
)
def test_chunks_after_a_hit_are_not_computed(tmp_path, search, text, answer):
    def record(chunk):
        (tmp_path / str(chunk[0] // 10)).touch()
        return chunk

    x = da.arange(1000, chunks=10).map_blocks(record, meta=np.array([], int))
    assert getattr(kernlet_dask, search)(text, x=x) == answer
    assert {int(path.name) for path in tmp_path.iterdir()} == set(range(WORKERS + 2 * WORKERS))


def test_map_broadcasts_and_takes_a_compiled_kernel():
    values = np.arange(24, dtype=np.float32).reshape(4, 6)
    x = da.from_array(values, chunks=(2, 4))
    result = kernlet_dask.map("a*x + y", a=2.0, x=x, y=values[0], dtype="f16")
    assert (result.dtype, result.chunks) == (np.float16, x.chunks)
    assert_same(result.compute(), (2 * values + values[0]).astype(np.float16))

    kernel = kernlet.compile("float x[], float t", "{x - t, x > t}", dtype="q7f8, bool")
    fixed, is_large = kernlet_dask.map(kernel, x=x, t=3)
    assert_same(is_large.compute(), values > 3)
    assert_same(fixed.raw.compute(), ((values - 3) * 256).astype(np.int16))
    assert kernlet_dask.find("q > 0.5", q=fixed) == 4
    assert kernlet_dask.find(kernlet.compile("float x[], float t", "x > t"), x=x, t=20) == 21


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_count_and_sum(axis):
    values = np.arange(60, dtype=np.int16).reshape(3, 4, 5) * 500
    operands = {"x": da.from_array(values, chunks=(2, 3, (2, 0, 3))), "row": values[0, 0]}
    counts = kernlet_dask.count("x > 9 * row", operands, axis=axis)
    assert isinstance(counts, int if axis is None else da.Array)
    assert_same(np.asarray(counts), np.asarray((values > 9 * values[0, 0]).sum(axis)))

    whole, quarters = kernlet_dask.sum("{x, x / 4.0f}", operands, filter="x > row", axis=axis)
    expected = np.asarray(values.sum(axis, where=values > values[0, 0]))
    assert (whole.dtype, whole.shape) == (expected.dtype, expected.shape)
    assert_same(np.asarray(whole.compute()), expected)
    assert_same(np.asarray(quarters.compute()), (expected / 4).astype(np.float32))


def test_count_and_sum_of_one_axis_and_of_none():
    x = da.arange(100, chunks=7)
    assert (
        kernlet_dask.sum(kernlet.compile("i64 x[]", filter="x < 10"), x=x, axis=0).compute() == 45
    )
    assert kernlet_dask.count("x == 4950", x=x.sum()) == 1
    assert kernlet_dask.count("x", x=x[:0]) == 0


def test_faults_are_reported_before_any_work():
    x = da.arange(10, chunks=5)
    for error, message, call in [
        (kernlet.ExpressionError, "'y'", lambda: kernlet_dask.map("y", x=x)),
        (kernlet.ArgumentError, "restart", lambda: kernlet_dask.map("index/**/ (0)", x=x)),
        (kernlet.ArgumentError, "restart", lambda: kernlet_dask.sum("x", x=x, filter="index()")),
        (kernlet.ArgumentError, "no axis", lambda: kernlet_dask.any("x", x=x, axis=0)),
        (kernlet.ShapeError, "axis 1", lambda: kernlet_dask.sum("x", x=x, axis=1)),
        (kernlet.ArgumentError, "in place", lambda: kernlet_dask.map("x", x=x, out=x)),
        (kernlet.ArgumentError, "is an array", lambda: kernlet_dask.any("k", k=1)),
        (kernlet.ShapeError, r"y \(3,\)", lambda: kernlet_dask.any("x + y", x=x, y=x[:3])),
        (kernlet.ShapeError, "unknown size", lambda: kernlet_dask.find("x", x=x[x > 3])),
        (kernlet.ArgumentError, "kernlet.dask", lambda: kernlet.find("x", x=x)),
    ]:
        with pytest.raises(error, match=message):
            call()
