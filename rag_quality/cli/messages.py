"""Messages and progress, on standard error."""

import re
import sys
import time

from rag_quality.errors import without_passwords
from rag_quality.render.document import printable

QUIET_SECONDS = 1


class _Progress:
    """Rewrites one line on a terminal, and adds a line now and then to a log."""

    def __init__(self) -> None:
        self._due, self._is_showing = 0.0, False

    def __call__(self, rows: int) -> None:
        self._due = self._due or time.monotonic() + QUIET_SECONDS
        if time.monotonic() >= self._due:
            self._is_showing = sys.stderr.isatty()
            self._due = time.monotonic() + (0.1 if self._is_showing else 10)
            print(f"Reading… {rows:,} rows", end="\r" if self._is_showing else "\n", file=sys.stderr, flush=True)

    def clear(self) -> None:
        self._due = 0
        if self._is_showing:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_showing = False


progress = _Progress()


def without_commands(text: str) -> str:
    """GitHub's runner obeys a line that starts with :: or holds ##[, whoever wrote it."""
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text).replace("##[", "## [")


def tell(message: str) -> None:
    progress.clear()
    for line in without_passwords(message).split("\n"):
        print(without_commands(printable(line)), file=sys.stderr, flush=True)
