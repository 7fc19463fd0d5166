"""The entry point, and the one place where an error becomes an exit code."""

import ctypes
import io
import os
import signal
import sys
from typing import Annotated

import typer

from rag_quality import __version__
from rag_quality.cli.commands import COMMANDS
from rag_quality.cli.options import with_option_groups
from rag_quality.errors import RagQualityError
from rag_quality.sources.databases.waiting import stop_waiting_at_any_signal

COULD_NOT = 2
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as in malloc.h
_signals: list[int] = []

app = typer.Typer(
    name="rag-quality",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(with_option_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rag-quality {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Did that prompt change make our RAG agent better or worse?"""


def run(arguments: list[str]) -> int:
    try:
        return app(arguments, prog_name="rag-quality", standalone_mode=False) or 0
    except Exception as error:
        from rag_quality.cli.messages import tell

        if _signals:  # DuckDB turns an interrupt into errors of several kinds
            return 128 + _signals[0]
        tell(_explain(error))
        return COULD_NOT  # a crash too: Python's own exit code, 1, would read as a failed gate


def _interrupt(number: int, _: object) -> None:
    """By way of an exception, so that a throw-away store is cleaned up."""
    _signals.append(number)
    raise KeyboardInterrupt


def _explain(error: Exception) -> str:
    if isinstance(error, RagQualityError):
        return f"Error: {error}"
    if hasattr(error, "show"):  # a usage error
        error.show(text := io.StringIO())
        return text.getvalue().rstrip()
    if isinstance(error, OSError):
        return f"Error: {error}"
    import traceback

    return "".join(traceback.format_exception(error)) + "This is a bug in rag-quality."


def _keep_freed_memory() -> None:
    """glibc would hand each batch's buffers back to the kernel and fetch them again, at a tenth of an ingest's time."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_TRIM_THRESHOLD, 64 * 2**20)
        mallopt(M_MMAP_THRESHOLD, 16 * 2**20)


def main() -> None:
    _keep_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin on the cores that DuckDB needs
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, _interrupt)
    stop_waiting_at_any_signal()
    sys.exit(run(sys.argv[1:]))
