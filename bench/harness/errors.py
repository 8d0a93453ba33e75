"""Why a contender has no time."""


class Missing(Exception):
    """It is not installed or was left out, or the machine lacks what it needs."""


class WrongAnswer(Exception):
    pass


def require_equal(answer: object, expected: object) -> None:
    if answer != expected:
        raise WrongAnswer(f"answered {answer}, not {expected}")


def require_path(path: str | None, expected: str) -> None:
    if path != expected:
        raise RuntimeError(f"the call took the path '{path}', not '{expected}'")
