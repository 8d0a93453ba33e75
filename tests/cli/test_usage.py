"""The command line itself."""

import re

import numpy as np
import pytest

X = np.array([0, 3, -2], dtype=np.int64)


COMMANDS = """find find_last any all count where select sum min max argmin argmax map load
    explain precompile cache doctor"""


@pytest.mark.parametrize("command", COMMANDS.split())
def test_every_command_has_help(kernlet, command):
    assert command in kernlet("--help")
    usage = kernlet(command, "--help")
    assert usage.startswith("Usage:")
    assert command in usage
    assert kernlet(command, "-h") == kernlet("help", command) == usage


def test_version(kernlet):
    assert re.fullmatch(r"kernlet \d+\.\d+\.\d+", kernlet("--version"))


def test_doctor_tries_what_is_there(findings):
    assert findings["cpu_trial"]["state"] == "ok"
    for part, trial in (("gpu", "gpu_trial"), ("nvrtc", "compiler_trial")):
        if findings[part]["state"] == "ok":
            assert findings[trial]["state"] == "ok", findings[trial]
        else:
            assert findings[part]["detail"]
            assert trial not in findings


@pytest.mark.parametrize(
    "words",
    [
        ["-x > 0", "x=x.npy"],
        ["x=x.npy", "x==-2"],
        ["-h>0", "h=x.npy"],
        ["--device=cpu", "--", "-o > 0", "o=x.npy"],
        ["x == k", "x=x.npy", "k=-2"],
        ["x == axis", "x=x.npy", "axis=-2"],
    ],
)
def test_expressions_that_look_like_options_or_operands(kernlet, words):
    np.save("x.npy", X)
    assert kernlet("find", *words) == "2"


@pytest.mark.parametrize("name", ["x", "h", "j"])
def test_a_bare_negation(cpu, name):
    assert cpu.map(f"-{name}", **{name: X}).tolist() == [0, -3, 2]


@pytest.mark.parametrize(
    ("text", "dtype", "value"),
    [
        ("010", "i4", 10),
        ("-0x1F", "i4", -31),
        ("9007199254740993", "i8", 2**53 + 1),
        ("18446744073709551615", "u8", 2**64 - 1),
        ("1e3", "f8", 1000),
        ("-inf", "f8", -np.inf),
        ("true", "?", True),
    ],
)
def test_numbers_are_typed_as_literals(cpu, text, dtype, value):
    result = cpu.map("k", x=np.array([True]), k=text)
    assert (result.dtype, result.tolist()) == (np.dtype(dtype), [value])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Commands:"),
        ("search x", "'search' is not a command"),
        ("find x=x.npy", "needs an expression"),
        ("find x x.npy", "x=x.npy"),
        ("find x + 1 x=x.npy", "quotes"),
        ("find x=3 x=x.npy", "=="),
        ("find x x=x.npy x=1", "given twice"),
        ("find x>k x=x.npy k=3,5", "neither a file nor a number"),
        ("find x>k x=x.npy k=18446744073709551616", "out of range"),
        ("find x>k x=x.npy k=1e999", "out of range"),
        ("find x>k x=x.npy k:u8=300", "300"),
        ("find x x:real=x.npy", "real"),
        ("find x x=x.npy --fast", "no option --fast"),
        ("find x x=x.npy --math quick", "'quick'"),
        ("find x x=x.npy --math", "needs a value"),
        ("find x x=x.npy --device tpu", "tpu"),
        ("map x x=x.npy", "-o FILE"),
        ("map {x,x} x=x.npy -o a.npy", "2 results"),
        ("map {x,x} x=x.npy -o - -o -", "standard output"),
        ("find x x=x.npy --compile later", "'later'"),
        ("count x x=x.npy -o a.npy", "only with --axis"),
        ("sum x x=x.npy --axis 0,1", "one integer"),
        ("sum x x=x.npy axis=0", "write --axis"),
        ("sum x x=x.npy filter=x>0", "an option begins with --"),
        ("sum x x=x.npy --filter x>0 --filter x<3", "&&"),
        ("sum x x=x.npy --axis 1", "axis 1"),
        ("sum x x=x.npy --filter x>", "in the filter"),
        ("select x x=x.npy", "filter"),
        ("where x x=x.npy --axis 0", "no option --axis"),
        ("map x x=x.npy --filter x -o a.npy", "no option --filter"),
        ("explain x", "begins with an operation"),
        ("explain find x", "--params"),
        ("precompile", "needs a manifest"),
        ("precompile m.json -j0", "at least 1"),
        ("cache", "list, verify"),
        ("cache clear a b", "'b'"),
        ("cache prune --max-size lots", "'lots'"),
    ],
)
def test_mistakes_are_named(kernlet, line, cause):
    np.save("x.npy", X)
    assert cause in kernlet.error(*line.split())


def test_a_fault_in_the_text_has_a_caret_and_a_column(cpu):
    assert "^" in cpu.error("find", "x > limt", x=X, limit=1)
    fault = cpu.json("find", "x > limt", x=X, limit=1, status=2)
    assert (fault["line"], fault["column"]) == (1, 5)
    assert "limt" in fault["error"]


def test_json_survives_a_name_that_is_not_utf8(cpu):
    assert "caf?.npy" in cpu.json("any", "x", x="caf\udce9.npy", status=2)["error"]
