"""Tells file formats apart by their content, and reads files of one shape as a single stream."""

import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

import pyarrow
from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.model import EventsConfig
from rag_quality.errors import SourceError, first_line
from rag_quality.sources import csv_rows, json_rows, parquet_rows
from rag_quality.sources.base import BATCH_BYTES, MAX_ROW_BYTES, ReadAgain, Rows
from rag_quality.sources.bookmarks import Bookmark
from rag_quality.sources.csv_widths import with_other_widths
from rag_quality.sources.envelopes import unwrapped
from rag_quality.sources.fields import candidates, holds_results, is_usual_name
from rag_quality.sources.span_formats import SpanFormat, span_format, telling_keys
from rag_quality.sources.text import encoding_of, utf8_blocks
from rag_quality.sources.unread_formats import refuse_binary, refuse_json
from rag_quality.sources.workbooks import sheets_as_csv

HEAD_BYTES = 2**17
Layouts = dict[str, csv_rows.Layout]  # by part, for the CSV files whose columns were found to change
JSON_LINE = re.compile(rb'^(?:[^"{\n]*[ \t])?\{[ \t]*"[^"]', re.MULTILINE)
JSON_DOCUMENT = re.compile(rb'\s*(\[\s*[{\]]|\{[ \t]*[\r\n]\s*")')


class OpenedFile(Struct, frozen=True):
    part: str
    columns: tuple[str, ...]
    batches: Callable[[], Iterator[pyarrow.RecordBatch]]
    spans: SpanFormat | None
    is_json: bool = False
    shape: object = None  # what else must agree for files to be read together
    bookmark: Bookmark | None = None
    is_spreadsheet: bool = False


def read_files(
    paths: dict[str, Path], bookmarks: dict[str, str | None], events: EventsConfig, layouts: Layouts
) -> Iterator[Rows]:
    groups = defaultdict(list)
    for part, path in paths.items():
        for file in _recognise(part, path, bookmarks[part], events, layouts):
            names = frozenset(filter(is_usual_name, file.columns)) if file.is_json else file.columns
            groups[file.spans, file.is_json, file.shape, None if file.spans and file.is_json else names].append(file)
    for (spans, is_json, *_), files in groups.items():
        columns = dict.fromkeys(column for file in files for column in file.columns)
        parts, marks = [file.part for file in files], {file.part: file.bookmark for file in files if file.bookmark}
        modified = {part: datetime.fromtimestamp(paths[part].stat().st_mtime, UTC) for part in parts}
        batches = partial(_chain, files)
        yield Rows(parts[0], list(columns), batches, is_json, files[0].is_spreadsheet, parts, spans, marks, modified)


def _chain(files: list[OpenedFile]) -> Iterator[pyarrow.RecordBatch]:
    for file in files:
        yield from unwrapped(file.batches()) if file.is_json and file.spans not in (None, "events") else file.batches()


def _recognise(
    part: str, path: Path, stored_bookmark: str | None, events: EventsConfig, layouts: Layouts
) -> Iterator[OpenedFile]:
    content = partial(_content, part, path)
    with content() as stream:
        raw, is_zipped = stream.read(HEAD_BYTES), isinstance(stream, gzip.GzipFile)
    if raw.startswith(b"PAR1"):
        schema = parquet_rows.schema_of(content)
        batches = partial(parquet_rows.batches, part, content, schema.names)
        yield OpenedFile(
            part, tuple(schema.names), batches, span_format(schema.names, events), shape=tuple(schema.types)
        )
    elif raw.startswith(b"PK\x03\x04"):
        with content() as stream:
            sheets = [
                replace(
                    _as_csv(part, text[:HEAD_BYTES], partial(_in_blocks, text), events, {}),
                    shape="workbook",
                    is_spreadsheet=True,
                )
                for text in sheets_as_csv(part, stream)
                if text.strip()
            ]
        dated = [sheet for sheet in sheets if sheet.spans or candidates("started_at", list(sheet.columns), {})]
        yield from dated or [sheet for sheet in sheets if holds_results(list(sheet.columns), {})] or sheets[:1]
    elif raw.strip(b" \t\r\n\xef\xbb\xbf") or len(raw) == HEAD_BYTES:
        refuse_binary(part, raw)
        yield _as_text(part, path, raw, None if is_zipped else Bookmark(stored_bookmark), events, layouts)


def _as_text(
    part: str, path: Path, raw: bytes, bookmark: Bookmark | None, events: EventsConfig, layouts: Layouts
) -> OpenedFile:
    encoding = encoding_of(raw)
    head = b"".join(utf8_blocks([raw], encoding))
    if is_old_mac := bool(re.match(rb"[^\r\n]*\r[^\n]", head)):  # its lines end in a bare carriage return
        head = head.replace(b"\r", b"\n")

    def blocks() -> Iterator[bytes]:
        with _content(part, path) as stream:
            for block in utf8_blocks(iter(partial(stream.read, BATCH_BYTES), b""), encoding):
                yield block.replace(b"\r", b"\n") if is_old_mac else block

    is_document = bool(JSON_DOCUMENT.match(head)) or json_rows.is_concatenated(head)
    if not (is_document or JSON_LINE.search(head) or re.search(r"\.(jsonl?|ndjson)\b", path.name, re.IGNORECASE)):
        return _as_csv(part, head, blocks, events, layouts)
    keys = json_rows.document_keys(head) if is_document else json_rows.line_keys(head)
    if not keys and len(raw) == HEAD_BYTES:  # its first row is longer than the head
        head = b"".join(islice(blocks(), MAX_ROW_BYTES // BATCH_BYTES))
        is_document = is_document or b"\n" not in head or json_rows.is_concatenated(head)
        keys = json_rows.document_keys(head) if is_document else json_rows.line_keys(head)
    spans = span_format(telling_keys(keys, head), events)
    if not spans:
        refuse_json(part, keys, head)
    if is_document:
        return OpenedFile(part, keys, lambda: json_rows.documents(part, blocks(), spans is not None), spans, True)
    if bookmark and encoding == "utf-8" and not is_old_mac:  # its rows are its very bytes
        return OpenedFile(part, keys, partial(_log_lines, part, path, bookmark), spans, True, bookmark=bookmark)
    return OpenedFile(part, keys, lambda: json_rows.lines(part, blocks()), spans, True)


def _log_lines(part: str, path: Path, bookmark: Bookmark) -> Iterator[pyarrow.RecordBatch]:
    with _content(part, path) as stream:
        bookmark.seek(stream)
        yield from json_rows.lines(part, iter(partial(stream.read, BATCH_BYTES), b""), bookmark)


def _as_csv(
    part: str, head: bytes, blocks: Callable[[], Iterator[bytes]], events: EventsConfig, layouts: Layouts
) -> OpenedFile:
    layout = layouts.get(part) or csv_rows.find_layout(part, head)

    def look_for_other_widths() -> None:
        if part not in layouts:
            layouts[part] = with_other_widths(layout, csv_rows.misshapen_rows(blocks(), layout))
            if layouts[part] != layout:
                raise ReadAgain

    batches = partial(csv_rows.batches, part, blocks, layout, look_for_other_widths)
    return OpenedFile(
        part,
        layout.kept,
        batches,
        span_format(layout.kept, events),
        shape=(layout.delimiter, bool(layout.other_headers)),
        is_spreadsheet=layout.delimiter == ";",
    )


def _in_blocks(text: bytes) -> Iterator[bytes]:
    return (text[start : start + BATCH_BYTES] for start in range(0, len(text), BATCH_BYTES))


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
