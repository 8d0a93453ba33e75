"""The functions that the extension calls; KL_HOOKS in src/module.h lists them too."""

from ._errors import blame, error_for
from ._kernel import kernel_for
from ._libraries import library_for
from ._results import allocate, as_totals, trim
from ._types import element_type

__all__ = [
    "allocate",
    "as_totals",
    "blame",
    "element_type",
    "error_for",
    "kernel_for",
    "library_for",
    "trim",
]
