"""The `kernlet` command: hands the process over to the program that the package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # The program would inherit that Python ignores this signal, which ends `kernlet ... | head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "kernlet", ["kernlet", *sys.argv[1:]])


if __name__ == "__main__":
    main()
