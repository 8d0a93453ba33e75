"""The package's exceptions."""

from typing import NoReturn


class Error(Exception):
    """The base of every exception that kernlet raises."""


class ExpressionError(Error, ValueError):
    """A fault in an expression or a parameter list. `line` and `column` count from 1."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class ArgumentError(Error, TypeError, ValueError):
    """An operand or an option that cannot be used."""


class ShapeError(ArgumentError):
    """Shapes that do not broadcast, or an output that overlaps itself."""


class EmptyError(Error, ValueError):
    """The least or greatest of no elements."""


class LimitError(Error, ValueError):
    """A request past one of kernlet's documented limits."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the GPU has too little memory."""


class DeviceError(Error, RuntimeError):
    """No driver or GPU, or a failure that the driver reported."""


class CompileError(Error, RuntimeError):
    """GPU code that is in no cache and could not be compiled."""


# By kernlet_status.
_EXCEPTIONS: dict[int, type[Error]] = {
    1: ExpressionError,
    2: ExpressionError,
    3: ArgumentError,
    4: ShapeError,
    5: LimitError,
    6: OutOfMemoryError,
    7: DeviceError,
    8: CompileError,
    9: CompileError,
    11: EmptyError,
}


def error_for(status: int, message: str, line: int, column: int) -> Error:
    """The exception for a kernlet_error."""
    kind = _EXCEPTIONS.get(status, Error)
    return ExpressionError(message, line, column) if kind is ExpressionError else kind(message)


def blame(name: object, cause: BaseException) -> NoReturn:
    """Raises what went wrong with an operand again, under the operand's name."""
    if isinstance(cause, MemoryError) or not isinstance(cause, Exception):
        raise cause
    # PyTorch appends a C++ backtrace, which stays with the cause.
    reason = str(cause).partition("\n")[0]
    raise ArgumentError(f"{name!r}: {reason}") from (None if isinstance(cause, Error) else cause)
