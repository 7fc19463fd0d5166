"""Tells file formats apart by their content, and reads files of one shape as a single stream."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from itertools import groupby
from pathlib import Path

import pyarrow
from msgspec import Struct

from rag_quality.errors import SourceError, first_line
from rag_quality.sources import csv_rows, json_rows, parquet_rows
from rag_quality.sources.base import BATCH_BYTES, Rows
from rag_quality.sources.text import encoding_of, utf8_blocks

HEAD_BYTES = 2**17
JSON_LINE = re.compile(rb'^[ \t]*\{[ \t]*"[^"]', re.MULTILINE)
JSON_DOCUMENT = re.compile(rb'\s*(\[\s*[{\]]|\{[ \t]*[\r\n]\s*")')


class OpenedFile(Struct, frozen=True):
    part: str
    columns: tuple[str, ...]
    is_json: bool
    batches: Callable[[], Iterator[pyarrow.RecordBatch]]
    shape: object = None  # what else must agree for files to be read together


def read_files(paths: dict[str, Path]) -> Iterator[Rows]:
    opened = [file for part, path in paths.items() if (file := _recognise(part, path))]
    for _, group in groupby(opened, key=lambda file: file.is_json or (file.columns, file.shape)):
        files = list(group)
        columns = dict.fromkeys(column for file in files for column in file.columns)
        yield Rows(files[0].part, list(columns), partial(_chain, files), files[0].is_json, files[0].shape == ";")


def _chain(files: list[OpenedFile]) -> Iterator[pyarrow.RecordBatch]:
    for file in files:
        yield from file.batches()


def _recognise(part: str, path: Path) -> OpenedFile | None:
    content = partial(_content, part, path)
    with content() as stream:
        raw = stream.read(HEAD_BYTES)
    if raw.startswith(b"PAR1"):
        schema = parquet_rows.schema_of(content)
        batches = partial(parquet_rows.batches, part, content, schema.names)
        return OpenedFile(part, tuple(schema.names), False, batches, tuple(schema.types))
    encoding = encoding_of(raw)
    head = b"".join(utf8_blocks([raw], encoding))
    if not head.strip() and len(raw) < HEAD_BYTES:
        return None

    def blocks() -> Iterator[bytes]:
        with content() as stream:
            for block in utf8_blocks(iter(partial(stream.read, BATCH_BYTES), b""), encoding):
                yield block.replace(b"\r", b"\n") if is_old_mac else block

    if is_old_mac := bool(re.match(rb"[^\r\n]*\r[^\n]", head)):  # its lines end in a bare carriage return
        head = head.replace(b"\r", b"\n")

    if JSON_DOCUMENT.match(head):
        return OpenedFile(part, json_rows.document_keys(head), True, lambda: json_rows.documents(part, blocks()))
    if JSON_LINE.search(head) or re.search(r"\.(jsonl?|ndjson)\b", path.name, re.IGNORECASE):
        return OpenedFile(part, json_rows.line_keys(head), True, lambda: json_rows.lines(part, blocks()))
    layout = csv_rows.find_layout(part, head)
    return OpenedFile(part, layout.kept, False, lambda: csv_rows.batches(part, blocks(), layout), layout.delimiter)


@contextmanager
def _content(part: str, path: Path) -> Iterator[BufferedIOBase]:
    """The file's bytes, unzipped. A failure while they are read names the file."""
    try:
        with path.open("rb") as file:
            file.seek(0)
            yield gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
    except EOFError:
        raise SourceError(f"cannot read {part}: the compressed file is cut off") from None
    except (OSError, zlib.error, pyarrow.ArrowException) as error:
        raise SourceError(f"cannot read {part}: {getattr(error, 'strerror', None) or first_line(error)}") from None
