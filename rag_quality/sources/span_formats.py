"""Recognises spans, and rows that are single events, by the names in them."""

import re
from collections.abc import Iterable
from typing import Literal

from rag_quality.config.model import EventsConfig
from rag_quality.sources.fields import among, candidates, plain_name

SpanFormat = Literal["otlp", "langfuse", "langsmith", "phoenix", "events"]
# Arrays that hold spans, or things that hold them. A huge document can be cut between their elements.
ENVELOPES = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("spans", "observations", "scores", "data", "runs", "post", "patch"),
)
TURN_IDS = ("trace_id", "turn_id", "request_id", "run_id", "query_id", "correlation_id", "rag_trace_id")
EVENT_NAMES = ("event", "event_name", "step_name", "span_name", "stage", "step", "event_type")
VAGUE_EVENT_NAMES = ("title", "name", "message", "msg", "type")


def span_format(columns: Iterable[str], events: EventsConfig | None = None) -> SpanFormat | None:
    listed = list(columns)
    names = set(map(plain_name, listed))
    if "resourcespans" in names or {"batches", "spans"} <= names:
        return "otlp"
    if "dottedorder" in names or {"runtype", "starttime"} <= names:
        return "langsmith"
    if {"context.traceid", "context.spanid"} <= names or {"context", "starttime", "name"} <= names:
        return "phoenix"
    is_observation = {"traceid", "starttime", "type"} <= names and bool(names & {"parentobservationid", "level"})
    is_score = {"traceid", "name", "source"} <= names and bool(names & {"datatype", "observationid"})
    is_trace = {"timestamp", "tags"} <= names and bool(names & {"bookmarked", "public"})
    if is_observation or is_score or is_trace or ("observations" in names and bool(names & {"trace", "scores"})):
        return "langfuse"
    return "events" if _is_event(listed, events) else None


def _is_event(columns: list[str], events: EventsConfig | None) -> bool:
    if events and not events.table and events.name:
        return bool(among([events.name], columns))
    if not among(TURN_IDS, columns) or candidates("events", columns, {}):
        return False
    describes_a_turn = any(candidates(field, columns, {}) for field in ("question", "answer", "route", "duration_ms"))
    return bool(among(EVENT_NAMES, columns) or (among(VAGUE_EVENT_NAMES, columns) and not describes_a_turn))


def telling_keys(top_level: tuple[str, ...], head: bytes) -> tuple[str, ...]:
    """A document's own keys or, if it only wraps others, the keys at any depth."""
    wrapping = {*ENVELOPES, "payload", "trace", "meta", "next_cursor", "cursors"}
    is_wrapper = set(top_level) <= wrapping or ("payload" in top_level and b'"resourceSpans"' in head)
    if not is_wrapper:
        return top_level
    return tuple(dict.fromkeys(key.decode() for key in re.findall(rb'(?<!\\)"([\w.]+)"\s*:', head)))
