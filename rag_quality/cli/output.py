"""Prints a result, writes it to files, and posts it."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rag_quality.api import Depth
from rag_quality.cli.messages import progress, tell, without_commands
from rag_quality.cli.options import GateOptions, OutputOptions, PageOptions
from rag_quality.errors import UsageError
from rag_quality.messages import Words
from rag_quality.posting import post_json
from rag_quality.render.formats import Look, render, report_and_gate
from rag_quality.results.base import Result
from rag_quality.results.reports import Report
from rag_quality.writing import write_whole

FORMAT_OF = {
    ".csv": "csv",
    ".htm": "html",
    ".html": "html",
    ".json": "json",
    ".markdown": "markdown",
    ".md": "markdown",
    ".txt": "terminal",
    ".xml": "junit",
}
WEBHOOK_VARIABLE = "RAG_QUALITY_WEBHOOK_URL"
WEBHOOK_SECONDS = 10


class Output:
    """Made before the work, so that a wrong file name costs no wait."""

    def __init__(self, options: OutputOptions, *, takes_folders: bool = False, **look: Any) -> None:
        self._options, self._page = options, options if isinstance(options, PageOptions) else PageOptions()
        self._look = Look(language=self._page.lang, script=not self._page.no_script, **look)
        names = options.output or []
        self.folders = [Path(name) for name in names if name.endswith(("/", os.sep)) or Path(name).is_dir()]
        self._files = {Path(name): self._format_of(Path(name)) for name in names if Path(name) not in self.folders}
        self._formats = {options.format, *self._files.values()}
        if "junit" in self._formats and not isinstance(options, GateOptions):
            raise UsageError("JUnit XML is for `check`")
        if self.folders and not takes_folders:
            raise UsageError(f"{self.folders[0]} is a folder, and only `report` writes to one")
        if "html" in self._formats and not isinstance(options, PageOptions):
            raise UsageError("this command has no HTML page")
        if self._page.notify:
            webhook_address()

    @property
    def depth(self) -> Depth:
        return self.page_depth if "html" in self._formats or self._page.notify else "none"

    @property
    def page_depth(self) -> Depth:
        return "examples" if self._page.examples else "page"

    @property
    def is_only_folders(self) -> bool:
        return bool(self.folders) and self._formats == {None} and not self._page.notify

    def show(self, result: Result) -> None:
        progress.clear()
        for path, form in self._files.items():
            write_whole(path, render(result, form, self._look))
            tell(f"Wrote {path}")
        if self._options.format not in self._files.values():
            text = render(result, self._options.format or "terminal", _on_screen(self._look))
            is_logged = os.environ.get("GITHUB_ACTIONS") and self._options.format != "html"
            sys.stdout.write(without_commands(text) if is_logged else text)
            sys.stdout.flush()
        if self._page.notify:
            from rag_quality.render.slack import findings_message

            notify(findings_message(*report_and_gate(result), Words(self._look.language)))

    def keep_weeks(self, reports: list[Report]) -> None:
        from rag_quality.render.html import OURS, head_of, index_html

        for folder in self.folders:
            pages = {folder / f"{report.period.since:%G-W%V}.html": report for report in reports}
            for path in (*pages, index := folder / "index.html"):
                if path.exists() and OURS not in head_of(path):
                    raise UsageError(f"{path} was not written by rag-quality, so it is left alone; name another folder")
            for path, report in pages.items():
                write_whole(path, render(report, "html", self._look))
            write_whole(index, index_html(folder, Words(self._look.language)))
            tell(f"Wrote {index} and {', '.join(path.name for path in pages)}")

    def _format_of(self, path: Path) -> str:
        form = FORMAT_OF.get(path.suffix.lower(), self._options.format)
        if form is None:
            endings = ", ".join(FORMAT_OF)
            raise UsageError(f"cannot tell the format of {path}: end it in {endings}, or in / for a folder")
        return form


def webhook_address() -> str:
    if not (address := os.environ.get(WEBHOOK_VARIABLE)):
        raise UsageError(f"--notify needs the webhook's address in the environment variable {WEBHOOK_VARIABLE}")
    return address


def notify(message: dict[str, object]) -> None:
    post_json("the webhook", webhook_address(), message, WEBHOOK_SECONDS)
    tell("Posted to the webhook.")


def _on_screen(look: Look) -> Look:
    if not sys.stdout.isatty():
        return look
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return replace(look, colour=colour, width=min(max(shutil.get_terminal_size().columns, 80), 120))
