"""Files, folders, globs and standard input: finds them and fingerprints them."""

import glob
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from rag_quality.config.model import EventsConfig
from rag_quality.errors import SourceError, path_without_passwords
from rag_quality.sources.base import Rows

if TYPE_CHECKING:
    from rag_quality.sources.formats import Layouts

TRACE_FILE = re.compile(r"\.(jsonl|ndjson|json|csv|tsv|parquet|xlsx)([.-]|$)", re.IGNORECASE)


def is_sqlite_file(location: str) -> bool:
    try:
        if not Path(location).is_file():
            return False
        with Path(location).open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


class FileSource:
    """Each file is a part."""

    def __init__(self, locations: list[str], events: EventsConfig, name: str | None = None) -> None:
        self.name = name or ", ".join(map(_printable, locations[:3])) + (", …" if locations[3:] else "")
        self._locations, self._events = locations, events
        self._paths: dict[str, Path] = {}
        self._layouts: Layouts = {}
        self._spools = ExitStack()

    def parts(self) -> dict[str, str | None]:
        fingerprints: dict[str, str | None] = {}
        try:
            for location in self._locations:
                for part, path, fingerprint in self._find(location):
                    self._paths[part], fingerprints[part] = path, fingerprint
        except OSError as error:
            raise SourceError(f"cannot read {error.filename or self.name}: {error.strerror}") from None
        return fingerprints

    def read(self, parts: dict[str, str | None]) -> Iterator[Rows]:
        from rag_quality.sources.formats import read_files

        return read_files({part: self._paths[part] for part in parts}, parts, self._events, self._layouts)

    def close(self) -> None:
        self._spools.close()

    def _find(self, location: str) -> Iterator[tuple[str, Path, str]]:
        if location == "-":
            yield self._spool("stdin", sys.stdin.buffer)
            return
        for path in _expand(location):
            if path.is_file() and path.parts[:2] != ("/", "dev"):
                yield _printable(str(path.resolve())), path, _fingerprint(path)
            else:
                with path.open("rb") as pipe:
                    yield self._spool("pipe", pipe)

    def _spool(self, name: str, stream: BinaryIO) -> tuple[str, Path, str]:
        """A pipe can be read only once. Its copy has no name on disk, so not even a crash leaves it behind."""
        spool = self._spools.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, spool)
        spool.seek(0)
        digest = hashlib.file_digest(spool, "sha256").hexdigest()
        return f"{name} ({digest[:8]})", Path(f"/dev/fd/{spool.fileno()}"), digest


def is_unchanged_file(part: str, fingerprint: str | None) -> bool:
    try:
        return Path(part).is_absolute() and _fingerprint(Path(part)) == fingerprint and os.access(part, os.R_OK)
    except OSError:
        return False


def _fingerprint(path: Path) -> str:
    """ctime moves even when a copy puts the old modification time back."""
    status = path.stat()
    return f"{status.st_size}/{status.st_mtime_ns}/{status.st_ctime_ns}"


def _expand(location: str) -> list[Path]:
    if not location:
        raise SourceError("a source is an empty string; is a shell variable unset?")
    path = Path(location).expanduser()
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not matches:
        raise SourceError(f"no such file or folder: {_printable(location)}")
    found = [file for match in matches for file in (_walk(match) if match.is_dir() else [match])]
    if not found:
        raise SourceError(f"no .jsonl, .ndjson, .json, .csv, .tsv, .parquet or .xlsx file in {_printable(location)}")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "~$")) or entry.name == "manifests":  # Excel's lock files, Langfuse's lists
            continue
        if entry.is_dir():
            yield from _walk(entry)
        elif TRACE_FILE.search(entry.name):
            yield entry


def _printable(location: str) -> str:
    """A name that is valid text, and has no password."""
    return path_without_passwords(os.fsencode(location).decode(errors="backslashreplace"))
