"""Operands, options, results and errors."""

import concurrent.futures
import ctypes
import enum
import pickle
import sys
import threading
import weakref

import ml_dtypes
import numpy as np
import pytest

import kernlet
from libraries import ALL, GPU, assert_same, only

X = np.array([1, 4, 2, 8, 5], np.float32)

mutable = only(*(name for name in ALL if "jax" not in name))


def test_kernel_takes_operands_by_position_or_name(library):
    kernel = kernlet.compile("float x[], float t, double unused[]", "x > t")
    x = library.array(X)
    assert kernel.find(x, 3.5) == 1
    assert kernel.find_last(x, t=4) == 4
    assert kernel.find(t=8, x=x) is None
    assert kernel.any(x, np.float64(7), None) is True
    assert kernel.all(x, np.array(1.0)) is False
    assert_same(library.numpy(kernel.map(x, 3.5)), X > 3.5)


def test_several_results(library):
    low, is_large = kernlet.map("{x - 1, x > 3}", x=library.array(X), dtype=["f16", np.uint8])
    assert_same(library.numpy(low), (X - 1).astype(np.float16))
    assert_same(library.numpy(is_large), (X > 3).astype(np.uint8))


@mutable
def test_outputs_name_the_result_types(library):
    outputs = library.array(np.zeros(5, np.float16)), library.array(np.zeros(5, np.uint8))
    assert kernlet.map("{x - 1, x > 3}", x=library.array(X), out=outputs) is outputs
    assert_same(library.numpy(outputs[0]), (X - 1).astype(np.float16))
    assert_same(library.numpy(outputs[1]), (X > 3).astype(np.uint8))


@mutable
def test_output_may_overlap_an_input(library):
    x = library.array(X)
    kernlet.map("x", x=x[:-1], out=x[1:])
    assert library.numpy(x).tolist() == [1, 1, 4, 2, 8]


def test_fixed_point(library):
    fixed = kernlet.map("x", x=library.array(X), dtype="Q24f7")
    assert fixed.format == "q24f7"
    assert_same(library.numpy(fixed.raw), (X * 128).astype(np.int32))
    assert kernlet.find("q > t", q=fixed, t=kernlet.Fixed(np.int32(4 * 128), "q24f7")) == 3
    wider = kernlet.map("q", q=fixed, dtype="q15f16")
    assert_same(library.numpy(wider.raw), (X * 65536).astype(np.int32))


@only(*GPU)
def test_host_operands_beside_a_gpu_array(library):
    x = library.array(X)
    assert kernlet.find("x > t", x=x, t=np.array(3.5, np.float32)) == 1
    with pytest.raises(kernlet.ArgumentError, match="'t' is in host memory"):
        kernlet.find("x > t", x=x, t=X)


def test_fast_math_is_accepted(library):
    roots = library.numpy(kernlet.map("1 / sqrt(x)", x=library.array(X), math="fast"))
    np.testing.assert_allclose(roots, 1 / np.sqrt(X), rtol=1e-6)


def test_python_numbers_are_typed_like_literals():
    class Level(enum.IntEnum):
        HIGH = 4

    tenth = np.array([0.1], np.float32)
    assert kernlet.any("x == t", x=tenth, t=0.1)
    assert not kernlet.any("x == t", x=tenth, t=np.float64(0.1))
    assert kernlet.map("a * x", a=2.5, x=X).dtype == np.float32
    assert kernlet.map("a * x", a=2**40, x=np.int8([1])).tolist() == [2**40]
    assert kernlet.find("x == k", x=np.uint64([1, 2**64 - 1]), k=2**64 - 1) == 1
    assert kernlet.all("x > k", x=np.uint8([0, 255]), k=-19)
    assert kernlet.find("x == k", x=X, k=Level.HIGH) == 1
    assert kernlet.map("keep ? x : 0", keep=False, x=X).tolist() == [0] * 5
    assert_same(kernlet.map("a + b", a=1, b=2.5), np.array(3.5))


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.float16, ml_dtypes.bfloat16, np.bool_])
def test_numpy_scalars_keep_their_type(kind):
    assert_same(kernlet.map("k", k=kind(1), x=X), np.ones(5, kind))


def test_dictionary_holds_names_that_clash_with_options():
    result = kernlet.map("out + math * k", {"out": X, "math": 2}, k=3, dtype=float)
    assert_same(result, X.astype(np.float64) + 6)


def test_many_operands():
    columns = {f"c{i}": X + i for i in range(100)}
    assert kernlet.find("c99 - c1 + c0 == 100", columns) == 2


def test_a_field_of_packed_records():
    records = np.zeros(5, [("head", "S18"), ("value", "f4")])
    records["head"] = b"kept"
    kernlet.map("2 * x", x=X, out=records["value"])
    assert records.tolist() == [(b"kept", 2 * value) for value in X]
    assert_same(kernlet.load("v / 2", v=records["value"]), X)


def test_one_text_serves_each_type_and_the_cache_is_bounded():
    for dtype in (np.int8, np.float64, np.int8):
        assert kernlet.load(x=X.astype(dtype)).dtype == dtype
    for limit in range(1000):
        assert kernlet.find(f"index() == {limit % 5} + 0 * {limit}", x=X) == limit % 5
    assert kernlet._kernel.kernel_for.cache_info().currsize < 1000


REFUSED = {
    "'x': masked": lambda: kernlet.any("x", x=np.ma.array([1], mask=[True])),
    "'x': .* complex128 .* real and imaginary": lambda: kernlet.any("x", x=np.array([1j])),
    "'x': .* object ": lambda: kernlet.any("x", x=np.array([None])),
    "'x': .* byte-swapped": lambda: kernlet.any("x", x=X.astype(">f4")),
    "'x': .* datetime64": lambda: kernlet.any("x", x=np.array([0], "M8[s]")),
    "'x': .* float128": lambda: kernlet.any("x", x=X.astype(np.longdouble)),
    "'x': .* each field": lambda: kernlet.any("x", x=np.zeros(1, "i4,i4")),
    "'x': a list is neither": lambda: kernlet.any("x", x=[1, 2]),
    "'k': a complex is neither": lambda: kernlet.any("x > k", x=X, k=1j),
    "'k': .* 64 bits": lambda: kernlet.any("x > k", x=X, k=2**64),
    "'j': .* 64 bits": lambda: kernlet.any("x > j", x=X, j=-(2**63) - 1),
    "'k' must be a scalar, but got nothing": lambda: kernlet.any("x > k", x=X, k=None),
    "'q': q7f8 is stored as i16, not as f32": lambda: kernlet.any("q", q=kernlet.Fixed(X, "q7f8")),
    "not a fixed-point format": lambda: kernlet.Fixed(X, "f32"),
    "Fixed wraps an array": lambda: kernlet.Fixed(3, "q7f8"),
    "'out': .* read-only": lambda: kernlet.map("x", x=X, out=np.frombuffer(bytes(20), "f4")),
    "'out' must be an array": lambda: kernlet.map("x", x=X, out=np.float32(0)),
    "'out' holds no array": lambda: kernlet.map("x", x=X, out=()),
    "array of f16, not of f32": lambda: kernlet.map("x", x=X, out=X.copy(), dtype="f16"),
    "'dtype': .* complex64": lambda: kernlet.map("x", x=X, dtype=np.complex64),
    "'axis' is neither an option": lambda: kernlet.map("x", x=X, axis=0),
    "'keepdims' is neither an option": lambda: kernlet.sum("x", x=X, axis=0, keepdims=True),
    "'filter': .* no such option": lambda: kernlet.map("x", x=X, filter="x > 2"),
    r"'axis' .* not \(0,\)": lambda: kernlet.sum("x", x=X, axis=(0,)),
    "'axis' .* not 4294967296": lambda: kernlet.sum("x", x=X, axis=2**32),
    "axis 1": lambda: kernlet.sum("x", x=X, axis=1),
    "'filter' is an expression": lambda: kernlet.sum("x", x=X, filter=X > 2),
    "select .* filter": lambda: kernlet.select("x", x=X),
    "'filter' is fixed": lambda: kernlet.compile("float x[]").sum(X, filter="x > 2"),
    "compile must be one of": lambda: kernlet.any("x", x=X, compile=True),
    "math must be one of": lambda: kernlet.any("x", x=X, math="quick"),
    "must be an identifier": lambda: kernlet.any("x", {"x[], int y": X}),
    r"find\(\) takes an expression": lambda: kernlet.find("x > 0", X),
    r"map\(\) takes an expression": lambda: kernlet.map(X),
    "load reads one array": lambda: kernlet.load("a + b", a=X, b=X),
    "'x' must be an array of i32, not of f32": lambda: kernlet.compile("int x[]").any(X),
    "'x' must be an array, but got nothing": lambda: kernlet.compile("int x[]").any(),
    "'x' is given twice": lambda: kernlet.compile("float x[]").any(X, x=X),
    "'y' is not among": lambda: kernlet.compile("float x[]").any(y=X),
    "2 operands are too many": lambda: kernlet.compile("float x[]").any(X, X),
    "300": lambda: kernlet.compile("float x[], u8 k", "x > k").any(X, 300),
    "the operation must be one of": lambda: kernlet.compile("float x[]").prepare("sort"),
    "the expression must be a str": lambda: kernlet.compile("float x[]", b"x"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal_names_the_cause(message):
    with pytest.raises(kernlet.ArgumentError, match=message):
        REFUSED[message]()


def test_shapes_that_do_not_broadcast_leave_the_output_alone():
    out = X.copy()
    with pytest.raises(kernlet.ShapeError, match=r"\(5,?\).*\(2,?\)|\(2,?\).*\(5,?\)"):
        kernlet.map("a + b", a=X, b=X[:2], out=out)
    assert_same(out, X)


@pytest.mark.parametrize(
    ("text", "line", "column"), [("x +\n  z", 2, 3), ("x > 0\0 && 0", 1, 6), ("x\n>\udc80", 2, 2)]
)
def test_fault_in_the_text_has_a_place(text, line, column):
    with pytest.raises(kernlet.ExpressionError) as caught:
        kernlet.find(text, x=X)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.line, copy.column, str(copy)) == (line, column, str(caught.value))


def test_limits():
    with pytest.raises(kernlet.LimitError):
        kernlet.any("(" * 300 + "x" + ")" * 300, x=X)


def test_pickling():
    filtered = kernlet.compile("float x[]", filter="x > 4", math="fast", compile="wait")
    assert repr(pickle.loads(pickle.dumps(filtered))) == repr(filtered)
    assert eval(repr(filtered)).sum(X) == 13

    kernel = pickle.loads(pickle.dumps(kernlet.compile("float x[]", "x / 2", dtype="q7f8")))
    assert (kernel.parameters, kernel.expression) == ("float x[]", "x / 2")
    fixed = pickle.loads(pickle.dumps(eval(repr(kernel)).map(X)))
    assert fixed.format == "q7f8"
    assert_same(fixed.raw, (X * 128).astype(np.int16))


def test_calls_keep_no_reference(library):
    x = library.array(X)
    kernel = kernlet.compile("float x[], float t", "x > t")
    before = sys.getrefcount(x), sys.getrefcount(kernel)
    for _ in range(3):
        kernel.find(x, 1)
        result = weakref.ref(kernel.map(x, 1))
        matches = weakref.ref(kernel.where(x, 1))
        with pytest.raises(kernlet.ArgumentError):
            kernel.map(x, "1")
    assert (result(), matches()) == (None, None)
    assert (sys.getrefcount(x), sys.getrefcount(kernel)) == before


def test_threads_share_a_kernel(library):
    x = library.array(np.arange(10_000, dtype=np.float32))
    kernel = kernlet.compile("float x[], float t", "x > t")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda t: kernel.find(x, t), range(200)))
    assert answers == list(range(1, 201))


def test_other_threads_run_during_a_call():
    kernel = kernlet.compile("float x[]", "sin(x) > 2")
    x = np.zeros(2**18, np.float32)
    kernel.any(x)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now the GIL changes hands only where it is released.
    try:
        other.start()
        go.set()
        assert any(kernel.any(x) or ran for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_function_over_raw_pointers():
    kernel = kernlet.compile("float x[], u8 t, bool negate", "negate ? -x : x - t")
    find, apply, where = map(kernel.function, ("find", "map", "where"))
    del kernel
    assert find.prototype == "int64_t f(const float *x, uint8_t t, bool negate, int64_t n)"
    assert find(X.ctypes.data, 1, False, 5) == 1
    assert find(X.ctypes.data, 1, False, 1) == -1

    out = (ctypes.c_float * 5)()
    assert apply(X.ctypes.data, 0, True, out, 5) == 0
    assert list(out) == (-X).tolist()

    indices = (ctypes.c_int64 * 2)()
    assert where(X.ctypes.data, 4, False, indices, 2, 5) == 4
    assert list(indices) == [0, 2]

    with pytest.raises(kernlet.ArgumentError, match="NULL"):
        find(None, 1, False, 5)
    with pytest.raises(kernlet.ArgumentError, match="5 arguments"):
        find(X.ctypes.data, 1, False, out, 5)
