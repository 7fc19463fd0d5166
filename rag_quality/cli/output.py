"""Prints a result, and writes it to files."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rag_quality.cli.messages import progress, tell, without_commands
from rag_quality.cli.options import OutputOptions
from rag_quality.errors import UsageError
from rag_quality.render.formats import Look, render
from rag_quality.result import Result
from rag_quality.writing import write_whole

FORMAT_OF = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".csv": "csv",
    ".xml": "junit",
    ".txt": "terminal",
}


class Output:
    """Made before the work, so that a wrong file name costs no wait."""

    def __init__(self, options: OutputOptions, *, is_gate: bool = False, **look: Any) -> None:
        self._options, self._look = options, Look(**look)
        self._files = {path: self._format_of(path) for path in options.output or ()}
        if not is_gate and "junit" in (options.format, *self._files.values()):
            raise UsageError("JUnit XML is for `check`")

    def show(self, result: Result) -> None:
        progress.clear()
        for path, form in self._files.items():
            write_whole(path, render(result, form, self._look))
            tell(f"Wrote {path}")
        if self._options.format not in self._files.values():
            text = render(result, self._options.format or "terminal", _on_screen(self._look))
            sys.stdout.write(without_commands(text) if os.environ.get("GITHUB_ACTIONS") else text)
            sys.stdout.flush()

    def _format_of(self, path: Path) -> str:
        form = FORMAT_OF.get(path.suffix.lower(), self._options.format)
        if form is None:
            raise UsageError(f"cannot tell the format of {path}: end it in {', '.join(FORMAT_OF)}, or give --format")
        return form


def _on_screen(look: Look) -> Look:
    if not sys.stdout.isatty():
        return look
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return replace(look, colour=colour, width=min(max(shutil.get_terminal_size().columns, 80), 120))
