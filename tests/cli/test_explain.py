"""`kernlet explain`."""

import re

import numpy as np
import pytest

FLOATS = ("--params", "float x[]", "--arch", "sm_80")


@pytest.mark.usefixtures("nvrtc")
@pytest.mark.parametrize(
    ("params", "expression", "uses_fp64"),
    [
        ("float x[]", "x * 0.1", False),
        ("float x[]", "(double)x * 0.1", True),
        ("double x[]", "x", False),
        ("float x[]", "(q24f7)x", False),
    ],
)
def test_fp64_is_read_from_the_ptx(kernlet, params, expression, uses_fp64):
    report = kernlet.json("explain", "map", expression, "--params", params, "--variant", "flat")
    assert report["uses_fp64"] is uses_fp64
    assert [variant["name"] for variant in report["variants"]] == ["flat"]


@pytest.mark.usefixtures("nvrtc")
def test_summary_and_ptx(kernlet):
    summary = kernlet("explain", "find", "x > 2", *FLOATS)
    assert re.search(r"uses FP64 +no", summary)
    assert kernlet("explain", "find", "x > 2", *FLOATS, "--show", "key") in summary
    assert ".target sm_80" in kernlet("explain", "find", "x > 2", *FLOATS, "--show", "ptx")


def test_without_nvrtc_fp64_is_unknown(kernlet):
    kernlet.environment["KERNLET_NVRTC"] = "./absent.so"
    report = kernlet.json("explain", "find", "x > 2", *FLOATS)
    assert report["uses_fp64"] is None
    assert "absent.so" in report["no_ptx_because"]
    assert report["body"].strip() in kernlet("explain", "find", "x > 2", *FLOATS, "--show=source")


def test_keys(kernlet):
    def key(*words, **operands):
        return kernlet("explain", "map", *words, "--show", "key", "--arch", "sm_80", **operands)

    floats = ("--params", "float y[]")
    plain = key("0.2f * y", *floats)
    assert re.fullmatch("[0-9a-f]{64}", plain)
    assert key("2 // 10 * y", *floats) == plain
    assert key("0.2f * y", y=np.zeros(3, dtype=np.float32)) == plain
    assert key("0.2f * y", *floats, "--math", "fast") != plain

    numbered = ("y + k", "--params", "int y[], number k")
    assert key(*numbered) == key(*numbered, k=2.5) != key(*numbered, k=2)


def test_an_unknown_variant_is_named(kernlet):
    assert "round" in kernlet.error("explain", "find", "x", *FLOATS, "--variant", "round")
