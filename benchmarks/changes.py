"""Histories with many changes, versions or routes."""

from datetime import timedelta
from pathlib import Path

from benchmarks.projects import forget
from benchmarks.timing import heading, row, timed
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.rows import COMMAND, configure, read, write

ANY_OUTCOME = (0, 1, 3)
YEAR = Plan(turns=100_000, days=364, scenario="steady")
AS_OF = ("--as-of", (YEAR.start + timedelta(YEAR.days)).date().isoformat())


def mark_changes(count):
    step = timedelta(YEAR.days) / (count + 1)
    marks = (
        f'[[changes]]\nat = {(YEAR.start + step * number).isoformat()}\nlabel = "edit {number}"\n'
        for number in range(1, count + 1)
    )
    configure("".join(marks))


def write_spread(column, values):
    """50,000 turns in time order. Versions follow one another, and routes take turns."""
    write_traces(Path("traces.jsonl"), Plan(turns=50_000, scenario="steady"), lean=True)
    rows = read("traces.jsonl")
    places = (
        place * values // len(rows) if column == "prompt_version" else place % values for place in range(len(rows))
    )
    return write(turn | {column: f"v{place}"} for turn, place in zip(rows, places, strict=True))


def run(_):
    heading(f"A year of {YEAR.turns:,} turns", "times that with 3")
    write_traces(Path("traces.jsonl"), YEAR, lean=True)
    configure("")
    timed(COMMAND, "ingest", "traces.jsonl", before=forget, runs=1)
    for name, command in (("`check`", ["check"]), ("a weekly page", ["report", "--week", "last", "-o", "page.html"])):
        timings = {}
        for count in (3, 100):
            mark_changes(count)
            timings[count] = timed(COMMAND, *command, *AS_OF, runs=1, exits=ANY_OUTCOME)
            row(f"{name}, {count} changes", timings[count], f"{timings[count].seconds / timings[3].seconds:.1f}")

    configure('gate.max_age = "5000w"')
    for name, column, values in (("prompt versions", "prompt_version", 1000), ("routes", "route_type", 5000)):
        timed(COMMAND, "ingest", write_spread(column, values), before=forget, runs=1)
        row(f"`check`, {values:,} {name} in 50,000 turns", timed(COMMAND, "check", runs=1, exits=ANY_OUTCOME), "")
