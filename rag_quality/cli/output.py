"""Prints a result, and writes it to files."""

import os
import shutil
import sys
from pathlib import Path

from rag_quality.cli.messages import progress, tell
from rag_quality.cli.options import OutputOptions
from rag_quality.errors import UsageError
from rag_quality.render.formats import Look, render
from rag_quality.result import Result

FORMAT_OF = {".json": "json", ".md": "markdown", ".markdown": "markdown", ".csv": "csv", ".txt": "terminal"}


class Output:
    """Made before the work, so that a wrong file name costs no wait."""

    def __init__(self, options: OutputOptions) -> None:
        self._options = options
        self._files = {path: self._format_of(path) for path in options.output or ()}

    def show(self, result: Result) -> None:
        progress.clear()
        for path, form in self._files.items():
            write_whole(path, render(result, form))
            tell(f"Wrote {path}")
        if self._options.format not in self._files.values():
            sys.stdout.write(render(result, self._options.format or "terminal", _terminal_look()))
            sys.stdout.flush()

    def _format_of(self, path: Path) -> str:
        form = FORMAT_OF.get(path.suffix.lower(), self._options.format)
        if form is None:
            raise UsageError(f"cannot tell the format of {path}: end it in {', '.join(FORMAT_OF)}, or give --format")
        return form


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never half of either."""
    target = path.resolve()
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else target.with_name(f".{target.name}.{os.getpid()}.new")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8")
        if not is_device:
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_device and draft.exists():
            draft.unlink()


def _terminal_look() -> Look:
    if not sys.stdout.isatty():
        return Look()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Look(colour=colour, width=min(max(shutil.get_terminal_size().columns, 80), 120))
