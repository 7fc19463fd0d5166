"""Takes spans out of the documents that hold them. DuckDB would need tens of times a document's size to do it."""

import json
import re
from collections.abc import Iterable, Iterator

import msgspec
import numpy
import pyarrow

from rag_quality.sources.base import LINE, PART, PROBLEM
from rag_quality.sources.span_formats import ENVELOPES

CHILDREN = {"child_runs", "observations", "scores", "annotations"}  # what holds these may be a row itself
LISTS, WRAPPERS = {*ENVELOPES, *CHILDREN}, ("payload", "data", "trace")
INHERITED = {"resource": "#resource", "traceId": "#trace", "trace_id": "#trace"}
IDS = {"id", "run_id", "spanId", "span_id", "context", "context.span_id", "traceId", "trace_id"}
UNREADABLE = (ValueError, RecursionError, msgspec.MsgspecError)
OTLP_REQUEST = re.compile(rb'"resource(Spans|_spans|Logs|_logs)"')
Fields = dict[str, msgspec.Raw]
_fields = msgspec.json.Decoder(Fields).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def unwrapped(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    """A row for each span, run, log record or score. Each is given the `#resource` and the `#trace` that hold it."""
    for batch in batches:
        documents = batch["json"].cast(pyarrow.binary()).to_pylist()
        contents = [_contents(document) if document else None for document in documents]
        if contents.count(None) == len(contents):
            yield batch
            continue
        rows = [[document] if found is None else found for document, found in zip(documents, contents, strict=True)]
        origins = batch.select([PART, LINE, PROBLEM]).take(numpy.repeat(range(len(rows)), list(map(len, rows))))
        texts = pyarrow.array([text for found in rows for text in found], pyarrow.binary())
        yield origins.append_column("json", texts.cast(pyarrow.string()))


def _contents(document: bytes) -> list[bytes] | None:
    """None if it is to be passed on whole: it is a row, or it cannot be read and will be rejected with its cause."""
    try:
        fields = _fields(document)
        return None if _is_bare(fields) and b"resourceSpans" not in document else list(_unwrap(document, fields, {}))
    except UNREADABLE:
        pass
    try:  # Python writes NaN, which is not JSON
        mended = json.dumps(json.loads(document, parse_constant=lambda _: None)).encode()
        return list(_unwrap(mended, _fields(mended), {}))
    except UNREADABLE:
        return None


def _is_bare(fields: Fields) -> bool:
    """Whether it has an id, and no list of other rows."""
    return not IDS.isdisjoint(fields) and (LISTS.isdisjoint(fields) or not _lists(fields))


def _lists(fields: Fields) -> list[str]:
    return [key for key in fields if key in LISTS and _opens_with(fields[key], "[")]


def _opens_with(value: msgspec.Raw, bracket: str) -> bool:
    return memoryview(value)[0] == ord(bracket)


def _unwrap(document: bytes | msgspec.Raw, fields: Fields, inherited: Fields) -> Iterator[bytes]:
    if _is_bare(fields) and not inherited and b'"resourceSpans"' not in (text := bytes(document)):
        yield text
        return
    has_id, lists = not IDS.isdisjoint(fields), _lists(fields)
    wrapped = [key for key in fields if _opens_with(fields[key], "{") and _is_wrapped(key, fields[key], has_id)]
    children = {key: [item for item in _items(fields[key]) if _opens_with(item, "{")] for key in lists}
    if has_id:
        is_row = not wrapped and "spans" not in lists and not any(children[key] for key in lists if key not in CHILDREN)
    else:
        is_row = bool(fields) and not lists and not wrapped and not fields.keys() & {"resource", "scope"}
    if is_row:
        yield _opening(inherited) + msgspec.json.encode({key: fields[key] for key in fields if key not in lists})[1:]
    inherited = inherited | {name: fields[key] for key, name in INHERITED.items() if key in fields}
    opening = _opening(inherited)
    for child in (*(fields[key] for key in wrapped), *(item for items in children.values() for item in items)):
        if _is_bare(inner := _fields(child)) and inherited:
            yield opening + memoryview(child)[1:]
        else:
            yield from _unwrap(child, inner, inherited)


def _is_wrapped(key: str, value: msgspec.Raw, has_id: bool) -> bool:
    return (key in WRAPPERS and not has_id) or bool(OTLP_REQUEST.search(memoryview(value)[:200]))


def _opening(inherited: Fields) -> bytes:
    """What takes the place of a row's first brace."""
    return msgspec.json.encode(inherited)[:-1] + b"," if inherited else b"{"
