"""Manifests, `kernlet precompile` and `kernlet cache`."""

import json
from pathlib import Path

import numpy as np
import pytest

FIND = {"ops": ["find"], "params": "float x[], float t", "expr": "x > t"}
INTO = ("--arch", "sm_80", "--into", "folder")


def write_manifest(*entries, **top):
    Path("kernels.json").write_text(json.dumps({"version": 1, "kernels": entries, **top}, indent=1))
    return "kernels.json"


def contents(folder):
    return {
        str(f.relative_to(folder)): f.read_bytes() for f in Path(folder).rglob("*") if f.is_file()
    }


def count_needed(kernlet, manifest, archs="sm_80"):
    report = kernlet.json("cache", "verify", "--manifest", manifest, "--arch", archs, status=1)
    return len(report["missing"])


@pytest.mark.usefixtures("nvrtc")
def test_life_of_a_folder(kernlet):
    manifest = write_manifest(FIND)
    first = kernlet.run("precompile", manifest, *INTO, "-j2")
    entries = kernlet.json("cache", "list", "folder")["entries"]
    count = len(entries)
    assert f"[{count}/{count}]" in first.stderr
    assert {(entry["arch"], entry["expr"]) for entry in entries} == {("sm_80", "x > t")}
    assert "x > t" in kernlet("cache", "list", "folder")
    assert kernlet.json("precompile", manifest, *INTO) == {"compiled": 0, "skipped": count}
    kernlet("cache", "verify", "folder", "--manifest", manifest)
    assert "sm_90" in kernlet(
        "cache", "verify", "folder", "--manifest", manifest, "--arch", "sm_90", status=1
    )

    whole = contents("folder")
    victim = min(whole)
    Path("folder", victim).write_bytes(whole[victim][:-1])
    assert victim in kernlet("cache", "verify", "folder", status=1)
    assert kernlet.json("cache", "prune", "folder", "--max-size", "1G") == {"removed": 1}
    assert "1 missing" in kernlet("cache", "verify", "folder", "--manifest", manifest, status=1)
    assert kernlet.json("precompile", manifest, *INTO)["compiled"] == 1
    assert contents("folder") == whole

    Path("folder/notes.txt").write_text("mine")
    assert kernlet.json("cache", "clear", "folder") == {"removed": count}
    assert contents("folder") == {"notes.txt": b"mine"}
    assert "entry 1" in kernlet("cache", "verify", "folder", "--manifest", manifest, status=1)


@pytest.mark.usefixtures("nvrtc")
def test_export_gives_back_the_manifest(kernlet):
    entry = {
        "ops": ["select"],
        "params": "int x[], number a, number b, number c",
        "expr": "x * a + b\n + c",
        "filter": "x > a",
        "math": "fast",
        "results": "f16",
        "numbers": {"a": 3, "b": 2.0, "c": "inf"},
    }
    kernlet("precompile", write_manifest(entry), *INTO)
    exported = kernlet("cache", "export", "folder")
    assert json.loads(exported) == {"version": 1, "kernels": [entry]}
    kernlet("cache", "verify", "folder", "--manifest", "-", stdin=exported.encode())


def test_the_evaluator_is_compiled_once_for_each_major_and_is_not_exported(kernlet):
    """The real NVRTC would take minutes. The tests' stand-in knows old GPUs, as NVRTC 12 does."""
    kernlet.environment["FAKE_NVRTC_ARCHS"] = "50 61 70 75 80 86 90"
    kernlet.environment["KERNLET_NVRTC"] = str(
        kernlet.program.parents[1] / "lib/fake/libnvrtc.so.12"
    )
    kernlet.environment["CUDA_VISIBLE_DEVICES"] = ""  # A GPU would refuse the stand-in's code.
    doctor = json.loads(kernlet.run("doctor", "--json").stdout)
    assert doctor["architectures"]["detail"] == "sm_75,sm_80,sm_86,sm_90"
    words = "precompile", "--evaluator", "--into", "folder", "--arch"
    assert kernlet.json(*words, "all") == {"compiled": 4, "skipped": 0}
    assert kernlet.json(*words, "sm_80,sm_86") == {"compiled": 1, "skipped": 1}
    entries = kernlet.json("cache", "list", "folder")["entries"]
    assert {entry["op"] for entry in entries} == {"evaluator"}
    assert {entry["arch"] for entry in entries} == {
        "sm_75",
        "sm_80",
        "sm_86",
        "sm_90",
        "compute_90",
    }
    exported = kernlet.run("cache", "export", "folder")
    assert (json.loads(exported.stdout)["kernels"], exported.stderr) == ([], "")


def test_numbers_without_samples_cover_each_case_that_is_allowed(kernlet):
    def needed(expression, **numbers):
        entry = {**FIND, "params": "int x[], number a, number b", "expr": expression}
        return count_needed(kernlet, write_manifest({**entry, "numbers": numbers}))

    one = needed("x + a > b", a=1, b=2)
    assert needed("x + a > b", a=1) == 2 * one
    assert needed("x * a > 0 && x * b < 9") == 4 * one
    assert needed("x << a") == one


def test_shared_code_is_counted_once(kernlet):
    renamed = {**FIND, "params": "f32 y[], f32 u", "expr": "y>u"}
    one = count_needed(kernlet, write_manifest(FIND))
    assert count_needed(kernlet, write_manifest(FIND, renamed), "sm_80, sm_80") == one


@pytest.mark.usefixtures("nvrtc")
def test_all_is_every_architecture_and_the_newest_ptx(kernlet, findings):
    known = findings["architectures"]["detail"].split(",")
    report = kernlet.json(
        "cache", "verify", "--manifest", write_manifest(FIND), "--arch", "all", status=1
    )
    archs = {line.split(", ")[-1] for line in report["missing"]}
    assert archs == {*known, known[-1].replace("sm", "compute")}


def test_byte_order_mark_and_crlf(kernlet):
    path = Path(write_manifest(FIND))
    clean = count_needed(kernlet, path)
    text = path.read_text().replace("\n", "\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert count_needed(kernlet, path) == clean
    path.write_bytes(text.encode("utf-16"))
    assert "save it as UTF-8" in kernlet.error("precompile", path, *INTO)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"expr": "x > limit"}, "column 5"),
        ({"expression": "x"}, 'unknown key "expression"'),
        ({"ops": ["finder"]}, 'unknown operation "finder"'),
        ({"ops": []}, '"ops"'),
        ({"expr": 3}, '"expr" must be a string'),
        ({"expr": None}, '"expr" is missing'),
        ({"params": None}, '"params" is missing'),
        ({"filter": "x >"}, "in the filter"),
        ({"ops": ["select"]}, "filter"),
        ({"math": "quick"}, '"quick"'),
        ({"numbers": {"t": 1}}, '"t" is not a parameter of type `number`'),
        ({"numbers": {"t": "many"}}, '"t" must be a number'),
        ({"params": "int x[], number t", "expr": "x << t", "numbers": {"t": 0.5}}, "column"),
    ],
)
def test_a_fault_names_the_entry_and_compiles_nothing(kernlet, change, cause):
    entry = {key: value for key, value in {**FIND, **change}.items() if value is not None}
    message = kernlet.error("precompile", write_manifest(FIND, entry), *INTO)
    assert "kernels.json: entry 2" in message
    assert cause in message
    assert not Path("folder").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1,\n "kernels": [}', "line 2, column 14"),
        ('{"version": 2, "kernels": [], "later": 1}', "reads version 1"),
        ('{"version": "1", "kernels": []}', "without quotes"),
        ('{"kernels": []}', '"version": 1 is missing'),
        ('{"version": 1, "kernel": []}', 'unknown key "kernel"'),
        ('{"version": 1, "kernels": [], "kernels": []}', "duplicate"),
        ("[]", "a manifest is an object"),
    ],
)
def test_a_fault_in_the_document(kernlet, text, cause):
    Path("kernels.json").write_text(text)
    message = kernlet.error("precompile", "kernels.json", *INTO)
    assert "kernels.json" in message
    assert cause in message


def test_a_missing_compiler_or_a_bad_architecture_is_an_error(kernlet):
    manifest = write_manifest(FIND)
    assert "hopper" in kernlet.error("precompile", manifest, "--arch", "hopper")
    kernlet.environment["KERNLET_NVRTC"] = "./absent.so"
    assert "absent.so" in kernlet.error("precompile", manifest, *INTO)


@pytest.mark.usefixtures("gpu")
def test_a_precompiled_folder_serves_a_gpu_without_nvrtc(kernlet):
    entry = {"ops": ["find", "map"], "params": "f32 x[], f32 y[], number k", "expr": "x + y > k"}
    kernlet("precompile", write_manifest(entry), "--into", "folder")
    kernlet.environment["KERNLET_NVRTC"] = "./absent.so"
    kernlet.environment["KERNLET_CACHE_PATH"] = str(Path("folder").resolve())
    kernlet.options = ["--device", "cuda", "--compile", "wait"]

    x = np.arange(64 * 96, dtype=np.float32).reshape(64, 96)
    for y, k in ((x, 1000), (x[0], 999.5), (np.asfortranarray(x), 7)):
        expected = x + y > k
        assert kernlet("find", "x + y > k", x=x, y=y, k=k) == str(np.flatnonzero(expected)[0])
        assert np.array_equal(kernlet.map("x + y > k", x=x, y=y, k=k), expected)
    assert '"expr": "x < k"' in kernlet.error("find", "x < k", x=x, k=1)
