"""Reading and writing .npy files."""

import io
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

X = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(dictionary, data=b""):
    return b"\x93NUMPY\1\0" + len(dictionary).to_bytes(2, "little") + dictionary.encode() + data


def with_shape(shape, code="<i4"):
    return with_header(f"{{'descr': '{code}', 'fortran_order': False, 'shape': {shape}}}")


def zipped():
    file = io.BytesIO()
    np.savez(file, x=X)
    return file.getvalue()


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    "code", ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
)
def test_every_type_comes_out_as_numpy_would_save_it(cpu, code):
    for order in "<>":
        cpu.map("x", x=X.astype(order + code))
        assert Path("out.npy").read_bytes() == saved(X.astype(code))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(cpu, version):
    Path("x.npy").write_bytes(saved(np.asfortranarray(X), version))
    assert cpu("find", "x == 17", x="x.npy") == "17"


@pytest.mark.parametrize(
    "dictionary",
    [
        "{'descr': '<i4', 'fortran_order': False, 'shape': (2L, 12L), }\n",
        '{"shape":(24,),"descr":"i4","fortran_order":False}',
    ],
)
def test_headers_of_other_writers(cpu, dictionary):
    Path("x.npy").write_bytes(with_header(dictionary, X.tobytes()))
    assert cpu("find", "x == 17", x="x.npy") == "17"


REFUSED = {
    "is empty": b"",
    "not an .npy file": b"1,2,3\n4,5,6\n",
    ".npz": zipped(),
    "version": saved(X).replace(b"NUMPY\1", b"NUMPY\4"),
    "promises 96 bytes of data, and it has 95": saved(X)[:-1],
    "several arrays": saved(X) * 2,
    "complex": saved(X.astype(np.complex64)),
    "Python objects": saved(X.astype(object)),
    "structured": saved(np.zeros(3, dtype=[("a", "f4"), ("b", "i2")])),
    "strings": saved(np.array(["a"])),
    "dates": saved(X.astype("datetime64[s]")),
    "long doubles": saved(X.astype(np.longdouble)),
    "32 dimensions": with_shape((1,) * 33),
    "2^63": with_shape((2**40, 2**40)),
    "damaged": with_shape((-1,)),
    "claims 4294967295 bytes": b"\x93NUMPY\2\0\xff\xff\xff\xff",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusal_names_the_file_and_the_cause(cpu, cause):
    Path("bad.npy").write_bytes(REFUSED[cause])
    for path in ("bad.npy", "/dev/stdin"):
        message = cpu.error("any", "x", x=path, stdin=REFUSED[cause])
        assert path in message
        assert cause in message


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2**27, 2**27))


def padded_to(length):
    dictionary = "{'descr': '|u1', 'fortran_order': False, 'shape': ()}".ljust(length)
    return b"\x93NUMPY\2\0" + length.to_bytes(4, "little") + dictionary.encode() + b"\1"


LIMITS = {
    "header": (padded_to(2**20), "1", padded_to(2**20 + 1), "claims 1048577 bytes"),
    "rank": (saved(np.ones((1,) * 32)), "1", saved(np.ones((1,) * 33)), "32 dimensions"),
    "size": (with_shape((0, 2**61 - 1)), "0", with_shape((0, 2**61)), "2^63"),
    "extent": (with_shape((0, 2**63 - 1), "|u1"), "0", with_shape((0, 2**63), "|u1"), "2^63"),
    "data": (saved(np.ones(3)), "3", with_shape((2**63 - 1,), "|u1"), "92233720368547758"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_at_and_past_each_limit_in_little_memory(cpu, limit):
    at_limit, total, past_limit, cause = LIMITS[limit]
    before = None if b"__asan_init" in cpu.program.read_bytes() else cap_memory
    for path in ("x.npy", "-"):
        Path("x.npy").write_bytes(at_limit)
        assert cpu("sum", "x", x=path, stdin=at_limit, before=before) == total
        Path("x.npy").write_bytes(past_limit)
        assert cause in cpu.error("sum", "x", x=path, stdin=past_limit, before=before)


def test_truncation_within_the_header(cpu):
    for length in (1, 6, 7, 8, 9, 10, 60, 127):
        assert "truncated" in cpu.error("any", "x", x="-", stdin=saved(X)[:length])


def test_paths_that_cannot_be_read(cpu):
    assert "absent.npy: No such file" in cpu.error("any", "x", x="absent.npy")
    assert "Is a directory" in cpu.error("any", "x", x=".")


def test_a_stated_type_must_match_the_file(cpu):
    np.save("x.npy", X)
    assert "holds i32, not i16" in cpu.error("any", "x", "x:q7f8=x.npy")
    assert "holds i32, not f32" in cpu.error("any", "x", "x:float=x.npy")


@pytest.mark.parametrize(("source", "sink"), [("-", "-"), ("/dev/stdin", "/dev/stdout")])
def test_pipes(cpu, source, sink):
    x = np.arange(300_000, dtype=">i4")
    done = cpu.run("map", "x + 1", "-o", sink, x=source, stdin=saved(x))
    assert done.stdout == saved((x + 1).astype("<i4"))


def test_an_output_may_replace_an_input_and_keeps_its_link_and_mode(cpu):
    np.save("x.npy", np.asfortranarray(X))
    Path("x.npy").chmod(0o640)
    Path("link.npy").symlink_to("x.npy")
    cpu("map", "x * 2", "-o", "link.npy", x="x.npy")
    assert Path("x.npy").read_bytes() == saved(X * 2)
    assert Path("x.npy").stat().st_mode & 0o777 == 0o640
    assert Path("link.npy").is_symlink()
    assert names() == ["link.npy", "x.npy"]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("absent/b.npy", "absent/b.npy: No such file"),
        ("./x.npy", "twice"),
        (".", "Is a directory"),
        ("/dev/full", "No space left"),
    ],
)
def test_one_bad_output_leaves_the_others_untouched(cpu, second, cause):
    assert cause in cpu.error("map", "{x + 1, x}", "-o", "x.npy", "-o", second, x=X)
    assert Path("x.npy").read_bytes() == saved(X)
    assert names() == ["x.npy"]


def test_no_room_loses_nothing(cpu):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    assert "too large" in cpu.error("map", "x + 1", "-o", "x.npy", x=X, before=limit_file_size)
    assert Path("x.npy").read_bytes() == saved(X)
    assert names() == ["x.npy"]


def test_termination_leaves_no_temporary(cpu):
    np.save("x.npy", X)
    os.mkfifo("unread")  # Opening it blocks, after the first output's temporary is made.
    words = ["map", "{x + 1, x}", "x=x.npy", "-o", "x.npy", "-o", "unread", *cpu.options]
    with subprocess.Popen([cpu.program, *words], env=cpu.environment) as process:
        while len(names()) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert Path("x.npy").read_bytes() == saved(X)
    assert names() == ["unread", "x.npy"]
