"""One-offs and ingests of each span format, with as many spans as the other suites have turns."""

import json
import random
from pathlib import Path

from benchmarks.projects import forget
from benchmarks.timing import heading, row, timed
from tests.rows import COMMAND, write
from tests.spans import langfuse, langsmith, otlp, phoenix, trace

CONTEXT = "The office checks income and address, and pays monthly after approval. " * 14
LONG_BYTES, LONG_SHARE = 100_000, 20


def short_text():
    return CONTEXT


def long_text():
    """No two are alike."""
    words = CONTEXT.split()
    return " ".join(random.choices(words, k=LONG_BYTES * len(words) // len(CONTEXT)))


def forms(traces, text, per_line):
    def spans(numbers):
        for number in numbers:
            yield from (span | {"input": span.get("input", {}) | {"context": text()}} for span in trace(number))

    step = per_line // 5
    return {
        f"OTLP, {per_line} spans a line": (otlp(*spans(traces[at : at + step])) for at in traces[::step]),
        "OTLP, one document": (otlp(*spans(whole)) for whole in [traces]),
        "Langfuse": map(langfuse, spans(traces)),
        "LangSmith, in halves": (half for span in spans(traces) for half in langsmith(span)),
        "Phoenix": map(phoenix, spans(traces)),
    }


def measure(spans, size, text, per_line):
    traces = range(spans // 5)
    heading(f"{spans:,} spans of {size}, five to a trace", "file", "spans a second")
    for name, lines in forms(traces, text, per_line).items():
        path = write(lines)
        forget()
        once = timed(COMMAND, "report", path, "--format", "json", runs=1)
        ingest = timed(COMMAND, "ingest", path, runs=1)
        stored = timed(COMMAND, "report", "--format", "json", runs=1)
        for report in (once, stored):
            tokens = json.loads(report.output)["metrics"]["tokens"]
            assert (tokens["of"], tokens["value"]) == (len(traces), 330)
        megabytes = f"{Path(path).stat().st_size / 1e6:,.0f} MB"
        for command, timing in (("one-off `report`", once), ("`ingest`", ingest)):
            row(f"{name}: {command}", timing, megabytes, f"{spans / timing.seconds:,.0f}")


def run(spans):
    measure(spans, "1 KB", short_text, per_line=500)
    measure(spans // LONG_SHARE, "100 KB", long_text, per_line=20)
