"""Recognises spans, scores, and rows that are single events, by the names in them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal

from rag_quality.config.model import EventsConfig
from rag_quality.sources.fields import among, candidates, plain_name
from rag_quality.sources.score_tables import SPAN_IDS, TRACE_IDS, is_score_table

SpanFormat = Literal["otlp", "langfuse", "langsmith", "phoenix", "events", "scores"]
# Arrays that hold spans, or things that hold them. A huge document can be cut between their elements.
ENVELOPES = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"),
    *("spans", "observations", "scores", "data", "runs", "post", "patch", "items", "traces", "results"),
)
TURN_IDS = ("trace_id", "turn_id", "request_id", "run_id", "query_id", "correlation_id", "rag_trace_id")
EVENT_NAMES = ("event", "event_name", "step_name", "span_name", "stage", "step", "event_type")
VAGUE_EVENT_NAMES = ("title", "name", "message", "msg", "type")
# A table of turns may have these too, for where it was deployed or its place in a conversation.
ALSO_OF_TURNS = ("stage", "step")


def span_format(columns: Iterable[str], events: EventsConfig | None = None) -> SpanFormat | None:
    listed = list(columns)
    if vendor := _vendor(set(map(plain_name, listed))):
        return vendor
    named = events.name if events and not events.table else None
    if named and among([named], listed):
        return "events"
    if is_score_table(listed) and not among(EVENT_NAMES, listed):
        return "scores"
    return "events" if not named and _is_event(listed) else None


def _vendor(names: set[str]) -> SpanFormat | None:
    """A vendor's scores count as its format, as its spans may follow them in the same file."""
    if names & {"resourcespans", "resourcelogs"} or {"batches", "spans"} <= names or "starttimeunixnano" in names:
        return "otlp"
    if "dottedorder" in names or {"runtype", "starttime"} <= names or {"feedbacksource", "key", "runid"} <= names:
        return "langsmith"
    is_span = "starttime" in names and (
        {"context.traceid", "context.spanid"} <= names
        or {"context", "name"} <= names
        or {"spankind", "spanid", "statuscode"} <= names
    )
    if is_span or ("annotatorkind" in names and names & {"spanid", "traceid", "context.spanid"}):
        return "phoenix"
    is_observation = {"traceid", "starttime", "type"} <= names and names & {"parentobservationid", "level"}
    is_score = {"name", "datatype"} <= names and names & {"traceid", "subject"}
    is_older_score = {"traceid", "name", "source", "observationid"} <= names
    is_trace = "timestamp" in names and len(names & {"tags", "bookmarked", "public", "htmlpath"}) > 1
    is_download = "observations" in names and names & {"trace", "scores"}
    return "langfuse" if is_observation or is_score or is_older_score or is_trace or is_download else None


def _is_event(columns: list[str]) -> bool:
    if not among(TURN_IDS, columns) or candidates("events", columns, {}):
        return False
    others = [column for column in columns if not among(VAGUE_EVENT_NAMES, [column])]
    found = {field for field in ("question", "answer", "route", "duration_ms") if candidates(field, others, {})}
    if names := among(EVENT_NAMES, columns):
        return not {"question", "answer"} <= found or names != among(ALSO_OF_TURNS, columns)
    return others != columns and not found


def telling_keys(top_level: tuple[str, ...], head: bytes) -> tuple[str, ...]:
    """The keys that tell a JSON file's format: its own or, if it only wraps spans or scores, theirs."""
    if _vendor(set(map(plain_name, top_level))):
        return top_level
    return _wrapped_keys(top_level, head) or _without_misleading_keys(top_level, head)


def _wrapped_keys(top_level: tuple[str, ...], head: bytes) -> tuple[str, ...]:
    """A wrapper may have any keys beside the one that holds its rows. A huge one has none that are known yet."""
    others = [key for key in top_level if key not in (*ENVELOPES, "payload", "trace")]
    may_wrap = not top_level or len(others) < len(top_level) or b'"resourceSpans"' in head
    if not may_wrap or any(candidates(field, others, {}) for field in ("question", "answer")):
        return ()
    at_any_depth = tuple(dict.fromkeys(key.decode() for key in re.findall(rb'(?<!\\)"([\w.]+)"\s*:', head)))
    vendor = _vendor(set(map(plain_name, at_any_depth)))
    if candidates("started_at", others, {}) and among((*TURN_IDS, "id"), others):
        # This is a turn with steps of its own, unless they are what only a tracer writes.
        return at_any_depth if vendor == "otlp" or (vendor and "span_kind" in at_any_depth) else ()
    if vendor:
        return at_any_depth
    inner = tuple(key for key in at_any_depth if key not in top_level)
    return inner if among((*TRACE_IDS, *SPAN_IDS), inner) and is_score_table(list(inner)) else ()


def _without_misleading_keys(keys: tuple[str, ...], head: bytes) -> tuple[str, ...]:
    """Turns and events can have the same keys. Only events give one id several names, or part question from answer."""
    ids, names = among(TURN_IDS, keys), among(EVENT_NAMES, keys)
    questions, answers = (candidates(field, list(keys), {}) for field in ("question", "answer"))
    if not (ids and names and questions and answers):
        return keys
    rows = list(_first_rows(head))
    steps = {(str(row.get(ids[0])), str(row.get(names[0]))) for row in rows}
    has_one_name_each = len(steps) == len(dict(steps))
    are_whole = 2 * sum(questions[0] in row and answers[0] in row for row in rows) >= len(rows)
    if has_one_name_each and are_whole:
        return tuple(key for key in keys if key not in names)
    return tuple(key for key in keys if not candidates("answer", [key], {}))


def _first_rows(head: bytes) -> Iterator[dict[str, Any]]:
    text, decoder, end = head.decode(errors="replace"), json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        end = text.find("\n", start) + 1 or len(text)
        with suppress(ValueError, RecursionError):
            row, end = decoder.raw_decode(text, start)
            yield row
