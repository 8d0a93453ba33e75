"""The cases. Each group's cases() gives its fixed table, or with a generator fresh ones like it."""

from collections.abc import Callable
from random import Random

from harness.session import Case

from . import compiling, cpu, evaluator, find, from_python, interfaces, maps, reduce, select

GROUPS: dict[str, Callable[[Random | None], list[Case]]] = {
    "find": find.cases,
    "map": maps.map_cases,
    "load": maps.load_cases,
    "fixed": maps.fixed_cases,
    "reduce": reduce.cases,
    "select": select.cases,
    "evaluator": evaluator.cases,
    "compile": compiling.cases,
    "python": from_python.cases,
    "cpu": cpu.cases,
    "interfaces": interfaces.cases,
}
