"""The examples in the README and the manual, as a reader would run them."""

import ast
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import kernlet

ROOT = Path(__file__).parents[2]
BUILD = Path(kernlet.__file__).parents[2]


def blocks(page, *languages):
    found = re.findall(rf"(?ms)^```(?:{'|'.join(languages)})\n(.*?)^```", (ROOT / page).read_text())
    assert found, f"{page} has no example in {languages[0]}"
    return found


def promised_value(line):
    """The literal in a comment such as `# 3` or `# [1, 2]; a remark`, in a list; else []."""
    try:
        return [ast.literal_eval(re.split(r"[;:]", line.partition("  # ")[2])[0])]
    except (SyntaxError, ValueError):
        return []


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/porting.md"])
def test_python_examples_give_what_their_comments_say(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, names = "".join(blocks(page, "python")), {}
    for statement in ast.parse(source).body:
        code = ast.unparse(statement)
        promised = promised_value(source.splitlines()[statement.end_lineno - 1])
        if promised and isinstance(statement, ast.Expr):
            value = eval(code, names)
            assert (value.tolist() if hasattr(value, "tolist") else value) == promised[0], code
        else:
            try:
                exec(code, names)
            except ModuleNotFoundError as error:
                pytest.skip(f"{page} needs {error.name}")


def as_program(example):
    """A whole program, or else statements for the body of one."""
    if "main(" in example:
        return example
    return f"#include <kernlet.h>\n#include <stdio.h>\nint main(void) {{\n{example}}}\n"


@pytest.mark.parametrize("page", ["README.md", "docs/porting.md"])
def test_c_examples_compile_cleanly_and_succeed(page, tmp_path):
    program, libraries = tmp_path / "example", BUILD / "lib"
    compiler = os.environ.get("CC", "cc"), "-std=c11", "-Wall", "-Werror", f"-I{ROOT / 'include'}"
    linking = f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lkernlet", "-o", program
    for example in blocks(page, "c"):
        subprocess.run(
            [*compiler, "-xc", "-", *linking], input=as_program(example), text=True, check=True
        )
        run = subprocess.run(program, capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
        for promised in re.findall(r"/\* [Pp]rints:? (.*?) \*/", example):
            assert promised in run.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/command.md"])
def test_commands_over_files_run(page, tmp_path):
    """Every file that they read holds the same small matrix."""
    lines = "".join(blocks(page, "sh", "console")).splitlines()
    for line in filter(re.compile(r"(\$ )?(\S*/)?kernlet .*=\w+\.npy").match, lines):
        words = shlex.split(line.removeprefix("$ "), comments=True)[1:]
        for name in re.findall(r"=(\w+\.npy)", line):
            np.save(tmp_path / name, np.arange(10, dtype=np.float32).reshape(2, 5))
        run = subprocess.run([BUILD / "bin" / "kernlet", *words], cwd=tmp_path, capture_output=True)
        assert (run.returncode, run.stderr) == (0, b""), line
