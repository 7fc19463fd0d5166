"""JSON Lines, arrays and concatenated documents, cut into one JSON text a row. DuckDB parses them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy
import pyarrow

from rag_quality.errors import SourceError
from rag_quality.sources.base import BATCH_BYTES, MAX_ROW_BYTES, TOO_LONG
from rag_quality.sources.batches import CUT_OFF, as_text, cut_at, labelled, unreadable
from rag_quality.sources.bookmarks import Bookmark
from rag_quality.sources.json_structure import outermost_objects, split_envelope
from rag_quality.sources.text import Offsets, line_ends, whole_rows

SAMPLED_ROWS = 200
BETWEEN_OBJECTS = b" \t\r\n,[]"


def lines(part: str, blocks: Iterable[bytes], bookmark: Bookmark | None = None) -> Iterator[pyarrow.RecordBatch]:
    for line, data, ends in whole_rows(blocks, line=bookmark.first_line if bookmark else 1):
        if data is None:
            yield unreadable(part, {line: TOO_LONG}, ["json"])
            continue
        if bookmark:
            bookmark.advance(line, data, len(ends))
        problems: dict[int, str] = {}
        texts = as_text(cut_at(data, ends), problems)
        if data[-1] != ord("\n") and _is_cut_off(bytes(data)):
            problems[0] = CUT_OFF
        yield labelled(part, numpy.arange(line, line + len(ends)), {"json": texts}, problems)


def documents(part: str, blocks: Iterable[bytes], are_envelopes: bool) -> Iterator[pyarrow.RecordBatch]:
    """The outermost objects of an array, or of documents that follow one another."""
    line, pending = 1, b""
    for block in blocks:
        data = pending + block
        starts, ends = outermost_objects(data)
        if len(ends):
            line_at = numpy.searchsorted(line_ends(data), numpy.append(starts, ends[-1]), side="right") + line
            yield from _objects(part, data, starts, ends, line_at[:-1])
            line, data = int(line_at[-1]), data[ends[-1] :]
        pending = data
        if are_envelopes and len(pending) > BATCH_BYTES and (halves := split_envelope(pending)):
            yield from _objects(part, halves[0], *outermost_objects(halves[0]), numpy.array([line]))
            line, pending = line + pending.count(b"\n") - halves[1].count(b"\n"), halves[1]
        if len(pending) > MAX_ROW_BYTES:
            raise SourceError(f"{part}:{line}: an element is {TOO_LONG}, or has a quote or brace missing")
    if rest := pending.lstrip(BETWEEN_OBJECTS):
        line += pending.count(b"\n", 0, len(pending) - len(rest))
        if rest.startswith(b"{") and not _is_cut_off(rest):
            raise SourceError(f"{part}:{line}: broken JSON; where this element ends and the next begins is unknown")
        yield unreadable(part, {line: CUT_OFF if rest.startswith(b"{") else "not a JSON object"}, ["json"])


def is_concatenated(head: bytes) -> bool:
    """Whether the first line holds several objects."""
    first = head.lstrip().partition(b"\n")[0]
    return first.startswith(b"{") and bool(re.search(rb"\}\s*\{", first)) and len(outermost_objects(first)[1]) > 1


def line_keys(head: bytes) -> tuple[str, ...]:
    return _keys(line[line.find(b"{") :] for line in head.split(b"\n", SAMPLED_ROWS))


def document_keys(head: bytes) -> tuple[str, ...]:
    return _keys(head[start:end] for start, end in zip(*outermost_objects(head), strict=True))


def _keys(rows: Iterable[bytes]) -> tuple[str, ...]:
    keys: dict[str, object] = {}
    for row in islice(rows, SAMPLED_ROWS):
        with suppress(ValueError, TypeError, RecursionError):
            keys |= {**json.loads(row.decode(errors="replace"))}
    return tuple(key for key in keys if key.isprintable())


def _objects(part: str, data: bytes, starts: Offsets, ends: Offsets, line_at: Offsets) -> Iterator[pyarrow.RecordBatch]:
    problems: dict[int, str] = {}
    cells = pyarrow.array([data[start:end] for start, end in zip(starts, ends, strict=True)], pyarrow.binary())
    yield labelled(part, line_at, {"json": as_text(cells, problems)}, problems)
    for line, start, end in zip(line_at, numpy.append(0, ends[:-1]), starts, strict=True):
        if data[start:end].strip(BETWEEN_OBJECTS):
            yield unreadable(part, {int(line): "what comes before this object is not a JSON object"}, ["json"])


def _is_cut_off(row: bytes) -> bool:
    """Whether it is good JSON as far as it goes."""
    text = row.decode(errors="ignore").strip()
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        in_last_token = re.fullmatch(r'[\w.+\\"-]*', text[error.pos :])
        return text.startswith("{") and bool(in_last_token or error.msg.startswith("Unterminated string"))
    except (RecursionError, ValueError):
        pass
    return False
