"""The functions that the extension calls; KL_HOOKS in src/module.h lists them too."""

from ._errors import blame, error_for
from ._kernel import kernel_for
from ._libraries import allocate, library_for
from ._types import element_type

__all__ = ["allocate", "blame", "element_type", "error_for", "kernel_for", "library_for"]
