"""Builds spans by hand, and reads turns back."""

import json
from pathlib import Path

from rag_quality.api import Project
from rag_quality.sqltext import query
from tests.rows import write
from tests.spans import START, iso

CASES, WRITTEN = (Path(__file__).with_name(name) for name in ("cases", "written"))
AGENT = {"openinference.span.kind": "AGENT", "input.value": "q", "output.value": "a"}


def call(read=100, written=20, model="m", **more):
    usage = {"gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": model} | usage | more


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {{str: "stringValue", int: "intValue", float: "doubleValue"}[type(value)]: value}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def span(number, parent, start, end, attributes, *, name="step", trace=1, fails=False):
    """An OTLP request of one span. Times are in seconds."""
    found = {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": parent and f"{parent:016x}",
        "name": name,
        "startTimeUnixNano": START * 10**9 + round(start * 10**9),
        "endTimeUnixNano": START * 10**9 + round(end * 10**9),
        "status": {"code": 2 if fails else 0},
        "attributes": pairs(attributes),
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [found]}]}]}


def at(seconds):
    return iso(START + seconds)


def ingested(*files):
    """Each file in an ingest of its own. Rows are written to a file first."""
    project = Project()
    for number, file in enumerate(files):
        project.ingest(write(file, f"{number}.jsonl") if isinstance(file, list) else file)
    return project


def turns(project, columns):
    return project.sql_rows(f"select {columns} from turns order by started_at, id").rows


def scores(project):
    """For each turn, the value of each of its scores."""
    found = []
    for (events,) in turns(project, "[event.attributes for event in events if event.kind = 'imported']"):
        given = [json.loads(event) for event in events]
        found.append({k: v for each in given for k, v in (each.get("scores") or {each["name"]: each["score"]}).items()})
    return found


def fates(project):
    """How many rows are attached, and how many unmatched."""
    return project.sql_rows(query("ingest/span_fates")).rows[0]
