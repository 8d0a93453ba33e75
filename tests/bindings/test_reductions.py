"""What Python makes of reductions and selections. Their values are tested against NumPy."""

import numpy as np
import pytest

import kernlet
from libraries import ALL, assert_same, only

X = np.array([[1, 4, 2], [8, 5, 0]], np.float32)

mutable = only(*(name for name in ALL if "jax" not in name))


def bytes_held(array):
    if hasattr(array, "untyped_storage"):
        return array.untyped_storage().nbytes()
    base = getattr(array, "base", None)
    return array.nbytes if base is None else base.nbytes


def test_kernel_with_a_filter(library):
    kernel = kernlet.compile("float x[], float t", "x - t", filter="x > t")
    x = library.array(X)
    assert (kernel.count(x, 3), kernel.argmin(x, t=3)) == (3, 1)
    assert library.total(kernel.sum(x, 3, axis=-1)).tolist() == [1, 7]
    assert library.numpy(kernel.select(x, 3)).tolist() == [1, 5, 2]


def test_a_sum_of_several_results_in_named_types(library):
    total, large = kernlet.sum("{x, x > 3}", x=library.array(X), dtype=["f64", "u8"])
    assert_same(library.total(total), np.array(20.0))
    assert_same(library.total(large), np.array(3, np.uint64))


def test_fixed_point_stays_fixed_except_in_a_sum():
    q = kernlet.map("x / 4", x=X, dtype="q7f8")
    greatest, kept = kernlet.max("q", q=q), kernlet.select("q", q=q, filter="q > 1")
    assert (greatest.format, greatest.raw) == ("q7f8", 512)
    assert (kept.format, kept.raw.tolist()) == ("q7f8", [512, 320])
    assert_same(kernlet.sum("q", q=q), np.array(5.0))


@mutable
def test_reductions_write_to_out(library):
    x = library.array(X)
    for operation, axis, expected in [
        (kernlet.sum, None, np.array(20.0)),
        (kernlet.max, 0, X.max(0)),
        (kernlet.argmax, None, np.array(3)),
        (kernlet.all, 1, X.all(1)),
    ]:
        out = library.array(np.zeros_like(expected))
        assert operation("x", x=x, axis=axis, out=out) is out
        assert_same(library.numpy(out), expected)


@mutable
def test_selection_into_out_returns_the_full_count(library):
    x, out = library.array(X), library.array(np.full(4, -1))
    assert kernlet.where("x > 3", x=x, out=out[:2]) == 3
    assert library.numpy(out).tolist() == [1, 3, -1, -1]
    assert kernlet.select("x", x=x, filter="x > 3", out=out) == 3
    assert library.numpy(out).tolist() == [4, 8, 5, -1]


def test_selection_is_right_and_small_however_its_share_changes(library):
    values = np.arange(2**19, dtype=np.int32)
    x = library.array(values)
    kernel = kernlet.compile("int x[], int step", "x", filter="x % step == 0")
    for step in (1000, 1, 1, 3, 3, 2**19, 2):
        kept = kernel.select(x, step)
        assert_same(library.numpy(kept), values[::step])
        assert bytes_held(kept) <= 2 * values[::step].nbytes


def test_selection_from_a_vast_broadcast_needs_no_vast_buffer(monkeypatch):
    lengths, empty = [], np.empty
    monkeypatch.setattr(
        np, "empty", lambda shape, dtype: lengths.append(*shape) or empty(shape, dtype)
    )
    a = np.arange(4096, dtype=np.int16)
    assert_same(kernlet.where("a == b", a=a, b=a[:, None]), np.arange(4096) * 4097)
    assert max(lengths) < 2**17


def test_selection_counts_first_when_memory_is_short(monkeypatch):
    def scarce(shape, dtype, empty=np.empty):
        if shape[0] > 10:
            raise MemoryError
        return empty(shape, dtype)

    x = np.arange(1000)
    monkeypatch.setattr(np, "empty", scarce)
    assert kernlet.where("x < k", x=x, k=3).tolist() == [0, 1, 2]
    with pytest.raises(MemoryError):
        kernlet.where("x < k", x=x, k=11)


def test_buffers_and_plain_numbers():
    assert kernlet.where("c == 10", c=b"a\nb\n").tolist() == [1, 3]
    assert kernlet.sum("c", c=b"\1\2") == 3
    assert kernlet.select("k", k=7, filter="k > 0").tolist() == [7]


def test_a_fault_in_the_filter_says_so():
    with pytest.raises(kernlet.ExpressionError, match="in the filter"):
        kernlet.sum("x", x=X, filter="x >")
