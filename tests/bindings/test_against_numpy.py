"""Random types, shapes and views, in every library, against NumPy."""

import dataclasses
import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import strategies as st

import kernlet
from cases import (
    FLOATS,
    TYPES,
    common_type,
    draw_view,
    for_random_cases,
    partner_types,
    result_type,
    shapes,
)
from libraries import ALL, GPU, assert_same

each_type = pytest.mark.parametrize("dtype", TYPES, ids=str)

# On a GPU each type costs many compilations, and the C tests cover them all.
FEW_TYPES = [*map(np.dtype, ["i1", "u8", ml_dtypes.bfloat16, "f4"])]
each_type_or_on_a_gpu_a_few = pytest.mark.parametrize(
    ("library", "dtype"),
    [
        pytest.param(name, dtype, marks=[pytest.mark.gpu] * (name in GPU), id=f"{name}-{dtype}")
        for name in ALL
        for dtype in (FEW_TYPES if name in GPU else TYPES)
    ],
    indirect=["library"],
)


@each_type
@for_random_cases
def test_map(library, dtype, data):
    other = data.draw(partner_types(library, dtype), label="second type")
    shape = data.draw(shapes(), label="shape")
    a, b = (draw_view(data, library, t, shape) for t in (dtype, other))
    with np.errstate(all="ignore"):
        common = common_type(dtype, other)
        total = np.asarray(a.numpy.astype(common) + b.numpy.astype(common))
        expected = total.astype(result_type(dtype, other))

    assert_same(library.numpy(kernlet.map("a + b", a=a.array, b=b.array)), expected)

    if library.is_mutable:
        out = draw_view(data, library, expected.dtype, shape, may_broadcast=False)
        assert kernlet.map("a + b", a=a.array, b=b.array, out=out.array) is out.array
        out.numpy[...] = expected
        assert_same(library.numpy(out.base), out.numpy_base)


@each_type
@for_random_cases
def test_searches(library, dtype, data):
    other = data.draw(partner_types(library, dtype), label="second type")
    shape = data.draw(shapes(), label="shape")
    a, b = (draw_view(data, library, t, shape) for t in (dtype, other))
    # Integers compare by value, as Python's do.
    common = common_type(dtype, other) if dtype in FLOATS or other in FLOATS else object
    is_equal = np.asarray(a.numpy.astype(common) == b.numpy.astype(common), bool)

    for flip in (False, True):
        holds = is_equal != flip
        hits = np.flatnonzero(holds).tolist()
        operands = {"a": a.array, "b": b.array, "flip": np.bool_(flip)}
        assert kernlet.find("(a == b) != flip", operands) == (hits[0] if hits else None)
        assert kernlet.find_last("(a == b) != flip", operands) == (hits[-1] if hits else None)
        assert kernlet.any("(a == b) != flip", operands) is bool(holds.any())
        assert kernlet.all("(a == b) != flip", operands) is bool(holds.all())


@each_type
@for_random_cases
def test_load(library, dtype, data):
    x = draw_view(data, library, dtype, data.draw(shapes(), label="shape"), may_broadcast=False)
    dense = library.numpy(kernlet.load(x=x.array))
    assert dense.flags.c_contiguous
    assert_same(dense, x.numpy)


@dataclasses.dataclass
class Filtered:
    """An array `x` and a mask `keep`: as operands, and broadcast in NumPy."""

    operands: dict
    values: np.ndarray
    kept: np.ndarray
    axis: int | None


def draw_filtered(data, library, dtype):
    shape = data.draw(shapes(), label="shape")
    x, keep = (draw_view(data, library, t, shape) for t in (dtype, np.dtype(bool)))
    values, kept = np.broadcast_arrays(x.numpy, keep.numpy)
    axis = data.draw(st.sampled_from([None, *range(-values.ndim, values.ndim)]), label="axis")
    return Filtered({"x": x.array, "keep": keep.array}, values, kept, axis)


def by_line(case, function, dtype):
    """Applies `function(values, positions)` to what each line keeps; with no axis, all is one."""
    values, kept = (
        array.ravel() if case.axis is None else np.moveaxis(array, case.axis, -1)
        for array in (case.values, case.kept)
    )
    lines = np.ndindex(values.shape[:-1])
    answers = [function(values[at][kept[at]], np.flatnonzero(kept[at])) for at in lines]
    return np.array(answers, dtype).reshape(values.shape[:-1])


def run_filtered(library, name, expression, case):
    """The answer as a NumPy array, whether it came as a number or in the library's own kind."""
    answer = getattr(kernlet, name)(expression, case.operands, filter="keep", axis=case.axis)
    if case.axis is None and name not in ("sum", "min", "max"):
        assert type(answer) in (int, bool, type(None))
        return np.array(-1 if answer is None else answer)
    return library.total(answer)


@each_type_or_on_a_gpu_a_few
@for_random_cases
def test_filtered_searches_and_count(library, dtype, data):
    case = draw_filtered(data, library, dtype)
    for name, function, answer_type in [
        ("count", lambda x, _: np.count_nonzero(x > 0), np.int64),
        ("any", lambda x, _: (x > 0).any(), bool),
        ("all", lambda x, _: (x > 0).all(), bool),
        ("find", lambda x, at: [*at[x > 0], -1][0], np.int64),
        ("find_last", lambda x, at: [-1, *at[x > 0]][-1], np.int64),
    ]:
        with np.errstate(invalid="ignore"):
            expected = by_line(case, function, answer_type)
        assert_same(run_filtered(library, name, "x > 0", case), expected)


@each_type_or_on_a_gpu_a_few
@for_random_cases
def test_where_and_select(library, dtype, data):
    case = draw_filtered(data, library, dtype)
    assert_same(library.numpy(kernlet.where("keep", case.operands)), np.flatnonzero(case.kept))
    values, positions = kernlet.select("{x, index()}", case.operands, filter="keep")
    assert_same(library.numpy(values), case.values[case.kept])
    assert_same(library.numpy(positions), np.flatnonzero(case.kept))


@each_type_or_on_a_gpu_a_few
@for_random_cases
def test_sum(library, dtype, data):
    case = draw_filtered(data, library, dtype)
    total = run_filtered(library, "sum", "x", case)
    if dtype not in FLOATS:
        wide = np.uint64 if dtype.kind == "u" else np.int64
        assert_same(total, by_line(case, lambda x, _: x.sum(dtype=wide), wide))
        return

    with np.errstate(invalid="ignore"):
        exact = by_line(case, lambda x, _: x.astype(np.float64).sum(), np.float64)
    magnitude = by_line(case, lambda x, _: np.abs(x.astype(np.float64)).sum(), np.float64)
    assert (total.dtype, total.shape) == (common_type(dtype, dtype), exact.shape)
    is_finite = np.isfinite(exact)
    np.testing.assert_array_equal(total[~is_finite], exact[~is_finite])
    pairwise_bound = np.finfo(total.dtype).eps * math.log2(2 + case.values.size) * magnitude
    assert (np.abs(total[is_finite] - exact[is_finite]) <= pairwise_bound[is_finite]).all()


@each_type_or_on_a_gpu_a_few
@for_random_cases
def test_extremes(library, dtype, data):
    case = draw_filtered(data, library, dtype)
    has_empty_line = (by_line(case, lambda x, _: x.size, int) == 0).any() or (
        case.axis is not None and case.values.shape[case.axis] == 0
    )
    exact = np.float64 if dtype in FLOATS else dtype
    for name, function, answer_type in [
        ("min", lambda x, _: x.astype(exact).min(), dtype),
        ("max", lambda x, _: x.astype(exact).max(), dtype),
        ("argmin", lambda x, at: at[x.astype(exact).argmin()], np.int64),
        ("argmax", lambda x, at: at[x.astype(exact).argmax()], np.int64),
    ]:
        if has_empty_line:
            with pytest.raises(kernlet.EmptyError):
                run_filtered(library, name, "x", case)
        else:
            assert_same(
                run_filtered(library, name, "x", case), by_line(case, function, answer_type)
            )


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
@pytest.mark.parametrize(
    "text",
    ["abs(a - b)", "abs(a - b) + (a - b)", "abs(a - b) + a", "(a + b) >> 1", "(a >> 2) & b * 3"],
)
def test_the_cpu_keeps_promotion_where_it_fuses_narrow_integers(dtype, text):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(
        limits.min, limits.max, (2, 9, 301), dtype, endpoint=True
    )
    for second in (b, b[:, :1]):
        expected = eval(text, {"a": a.astype("i4"), "b": second.astype("i4")})
        assert_same(kernlet.map(text, a=a, b=second), expected)
        assert_same(kernlet.map(text, a=a, b=second, dtype=a.dtype), expected.astype(dtype))
