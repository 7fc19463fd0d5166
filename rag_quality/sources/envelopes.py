"""Takes spans out of the documents that hold them. DuckDB would need tens of times a document's size to do it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
import pyarrow

from rag_quality.sources.base import LINE, PART, PROBLEM
from rag_quality.sources.span_formats import ENVELOPES

LISTS, WRAPPERS = {*ENVELOPES, "child_runs"}, ("payload", "data", "trace")
IDS = {"id", "run_id", "spanId", "span_id", "context", "context.span_id"}
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def unwrapped(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    """A row for each span, run, observation or score. An OTLP span is given its resource."""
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
        return list(_unwrap(document, b"null"))
    with suppress(ValueError, RecursionError, msgspec.MsgspecError):  # Python writes NaN, which is not JSON
        return list(_unwrap(json.dumps(json.loads(document, parse_constant=lambda _: None)).encode(), b"null"))
    return [document]


def _opens_with(value: msgspec.Raw, bracket: str) -> bool:
    return memoryview(value)[0] == ord(bracket)


def _unwrap(document: bytes, resource: bytes) -> Iterator[bytes]:
    fields = _fields(document)
    is_span = not IDS.isdisjoint(fields)
    lists = [key for key in fields if key in LISTS and _opens_with(fields[key], "[")]
    wrapped = [] if is_span else [key for key in WRAPPERS if key in fields and _opens_with(fields[key], "{")]
    if is_span and not lists:
        yield document if resource == b"null" else b'{"resource":' + resource + b"," + document.lstrip()[1:]
        return
    if is_span or (fields and not lists and not wrapped and not fields.keys() & {"resource", "scope"}):
        yield msgspec.json.encode({key: value for key, value in fields.items() if key not in lists})
    resource = bytes(fields.get("resource", resource))
    for child in (*(fields[key] for key in wrapped), *(item for key in lists for item in _items(fields[key]))):
        if (text := bytes(child)).startswith(b"{"):
            yield from _unwrap(text, resource)
