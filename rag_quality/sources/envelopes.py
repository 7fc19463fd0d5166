"""Takes spans out of the documents that hold them. DuckDB would need tens of times a document's size to do it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
import pyarrow

from rag_quality.sources.base import LINE, PART, PROBLEM
from rag_quality.sources.span_formats import ENVELOPES

CHILDREN = {"child_runs", "observations", "scores", "annotations"}  # what holds these may be a row itself
LISTS, WRAPPERS = {*ENVELOPES, *CHILDREN}, ("payload", "data", "trace")
INHERITED = {"resource": "#resource", "traceId": "#trace", "trace_id": "#trace"}
IDS = {"id", "run_id", "spanId", "span_id", "context", "context.span_id", "traceId", "trace_id"}
OTLP_REQUEST = re.compile(rb'"resource(Spans|_spans|Logs|_logs)"')
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def unwrapped(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    """A row for each span, run, log record or score. Each is given the `#resource` and the `#trace` that hold it."""
    for batch in batches:
        places: list[int] = []
        texts: list[bytes] = []
        for place, document in enumerate(batch["json"].cast(pyarrow.binary()).to_pylist()):
            found = _contents(document) if document else [document]
            places += [place] * len(found)
            texts += found
        origins = batch.select([PART, LINE, PROBLEM]).take(pyarrow.array(places, pyarrow.int64()))
        yield origins.append_column("json", pyarrow.array(texts, pyarrow.binary()).cast(pyarrow.string()))


def _contents(document: bytes) -> list[bytes]:
    """What cannot be read is passed on whole, to be rejected with its cause."""
    with suppress(ValueError, RecursionError, msgspec.MsgspecError):
        return list(_unwrap(document, {}))
    with suppress(ValueError, RecursionError, msgspec.MsgspecError):  # Python writes NaN, which is not JSON
        return list(_unwrap(json.dumps(json.loads(document, parse_constant=lambda _: None)).encode(), {}))
    return [document]


def _opens_with(value: msgspec.Raw, bracket: str) -> bool:
    return memoryview(value)[0] == ord(bracket)


def _unwrap(document: bytes, inherited: dict[str, msgspec.Raw]) -> Iterator[bytes]:
    fields = _fields(document)
    has_id = not IDS.isdisjoint(fields)
    lists = [key for key in fields if key in LISTS and _opens_with(fields[key], "[")]
    if has_id and not lists and (inherited or b'"resourceSpans"' not in document):
        yield _with(inherited, document)
        return
    wrapped = [key for key in fields if _opens_with(fields[key], "{") and _is_wrapped(key, fields[key], has_id)]
    children = {key: [item for item in _items(fields[key]) if _opens_with(item, "{")] for key in lists}
    if has_id:
        is_row = not wrapped and "spans" not in lists and not any(children[key] for key in lists if key not in CHILDREN)
    else:
        is_row = bool(fields) and not lists and not wrapped and not fields.keys() & {"resource", "scope"}
    if is_row:
        yield _with(inherited, msgspec.json.encode({key: value for key, value in fields.items() if key not in lists}))
    inherited = inherited | {name: fields[key] for key, name in INHERITED.items() if key in fields}
    for child in (*(fields[key] for key in wrapped), *(item for items in children.values() for item in items)):
        yield from _unwrap(bytes(child), inherited)


def _is_wrapped(key: str, value: msgspec.Raw, has_id: bool) -> bool:
    return (key in WRAPPERS and not has_id) or bool(OTLP_REQUEST.search(memoryview(value)[:200]))


def _with(inherited: dict[str, msgspec.Raw], document: bytes) -> bytes:
    return msgspec.json.encode(inherited)[:-1] + b"," + document.lstrip()[1:] if inherited else document
