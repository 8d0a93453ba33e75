"""Random types, shapes and views, for tests that compare kernlet with NumPy."""

import dataclasses
import os

import hypothesis
import ml_dtypes
import numpy as np
from hypothesis import note
from hypothesis import strategies as st

HALVES = [np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)]
FLOATS = [*HALVES, np.dtype(np.float32), np.dtype(np.float64)]
TYPES = [*map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]), *FLOATS]


def for_random_cases(test):
    """Runs `test(library, dtype, data)` under Hypothesis, from KERNLET_TEST_SEED."""

    def run(library, dtype):
        @hypothesis.seed(int(os.environ.get("KERNLET_TEST_SEED", "1")))
        @hypothesis.settings(
            max_examples=20,
            deadline=None,
            database=None,
            print_blob=True,
            suppress_health_check=list(hypothesis.HealthCheck),
            # Shrinking on a GPU would compile for minutes; the examples are small as they are.
            phases=[hypothesis.Phase.generate],
        )
        @hypothesis.given(data=st.data())
        def run_case(data):
            test(library, dtype, data)

        run_case()

    return run


def partner_types(library, dtype):
    """On a GPU each pair of types costs a compilation, so each type has one partner there."""
    partner = TYPES[(TYPES.index(dtype) * 5 + 2) % len(TYPES)]
    return st.sampled_from([partner] if library.is_gpu else TYPES)


def common_type(a, b):
    """C's usual arithmetic conversions, with the half types computed as float."""
    if a in FLOATS or b in FLOATS:
        return np.dtype(np.float64 if np.float64 in (a, b) else np.float32)
    promoted = [np.dtype(np.int32) if t.itemsize < 4 else t for t in (a, b)]
    return max(promoted, key=lambda t: (t.itemsize, t.kind == "u"))


def result_type(a, b):
    floats = {t for t in (a, b) if t in FLOATS}
    return floats.pop() if len(floats) == 1 else common_type(a, b)


def random_values(random, dtype, shape, rarity):
    if dtype in FLOATS:
        extremes = np.array([np.nan, np.inf, -np.inf, 0.3, -1000.5]).astype(dtype)
    elif dtype.kind == "b":
        extremes = np.array([False, True])
    else:
        extremes = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    small = random.integers(0 if dtype.kind in "ub" else -9, 9, shape).astype(dtype)
    return np.where(random.random(shape) < rarity, random.choice(extremes, shape), small).astype(
        dtype
    )


@st.composite
def shapes(draw):
    """Up to four short axes; sometimes one is empty, or long enough for vectors and tiles."""
    random = draw(st.randoms(use_true_random=True))
    shape = [random.randint(1, 5) for _ in range(random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4]))]
    for extents in ([0] + [1031] * 3 + [2] * 8, [33, 64, 2, 3]):
        if shape and random.random() < 0.7:
            shape[random.randrange(len(shape))] = random.choice(extents)
    return tuple(shape)


@dataclasses.dataclass
class View:
    """A sliced and transposed array, in NumPy and in the library under test."""

    numpy_base: np.ndarray
    numpy: np.ndarray
    base: object
    array: object


def draw_view(data, library, dtype, shape, may_broadcast=True):
    random = np.random.default_rng(data.draw(st.integers(0, 2**32), label="seed"))
    if may_broadcast and random.random() < 0.4:
        kept = shape[random.integers(len(shape) + 1) :]
        shape = tuple(1 if random.random() < 0.3 else extent for extent in kept)

    is_dense = random.random() < 0.3
    axes = tuple(range(len(shape)) if is_dense else random.permutation(len(shape)).tolist())
    steps = [1, 1, 2, -1, -2] if library.has_negative_strides else [1, 1, 2]
    base_shape, slices = [], []
    for axis in range(len(shape)):
        extent = shape[axes.index(axis)]
        start, step = (0, 1) if is_dense else (int(random.integers(3)), int(random.choice(steps)))
        base_shape.append(start + extent * abs(step))
        backward = slice(None, start - 1 if start else None, step)
        slices.append(slice(start, None, step) if step > 0 else backward)

    base = random_values(random, dtype, tuple(base_shape), rarity=random.choice([0, 0.003, 0.1]))
    view = base[(*slices, ...)].transpose(axes)
    assert view.shape == shape
    note(f"{dtype} {shape}: slices {slices} of {base.shape}, transposed by {axes}")
    return View(base, view, *library.view(base, slices, axes))
