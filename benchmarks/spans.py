"""Ingests of each span format, with as many spans as the other suites have turns."""

import json
from pathlib import Path

from benchmarks.projects import forget
from benchmarks.timing import heading, row, timed
from tests.rows import COMMAND, write
from tests.spans import langfuse, langsmith, otlp, phoenix, trace

CONTEXT = "The office checks income and address, and pays monthly after approval. " * 14


def spans_of(number):
    """Each span has a kilobyte of text."""
    return [span | {"input": span.get("input", {}) | {"context": CONTEXT}} for span in trace(number)]


def run(spans):
    traces = range(spans // 5)
    batches = [traces[start : start + 100] for start in range(0, len(traces), 100)]
    forms = {
        "OTLP, 500 spans a line": lambda: (
            otlp(*(span for number in batch for span in spans_of(number))) for batch in batches
        ),
        "OTLP, one document": lambda: [otlp(*(span for number in traces for span in spans_of(number)))],
        "Langfuse": lambda: (langfuse(span) for number in traces for span in spans_of(number)),
        "LangSmith, in halves": lambda: (
            half for number in traces for span in spans_of(number) for half in langsmith(span)
        ),
        "Phoenix": lambda: (phoenix(span) for number in traces for span in spans_of(number)),
    }
    heading(f"{spans:,} spans, five to a trace", "file", "spans a second")
    for name, lines in forms.items():
        timing = timed(COMMAND, "ingest", write(lines()), before=forget, runs=1)
        tokens = json.loads(timed(COMMAND, "report", "--format", "json", runs=1).output)["metrics"]["tokens"]
        assert (tokens["of"], tokens["value"]) == (len(traces), 330)
        row(name, timing, f"{Path('traces.jsonl').stat().st_size / 1e6:,.0f} MB", f"{spans / timing.seconds:,.0f}")
