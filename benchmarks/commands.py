"""Each command, the Python API and each file format, at three sizes."""

import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.projects import check_counts, export, forget, make_project
from benchmarks.timing import timed
from rag_quality.simulator.scenarios import Plan
from tests.rows import COMMAND

COMMANDS = (
    "--help",
    "check --prompts-only",
    "report",
    "report --by day",
    "report -o page.html",
    "compare",
    "check",
    "changes",
    "guardrails",
    "patterns --as-of 2026-11-29",
    "traces hitl",
    "rules",
)
API = "from rag_quality.api import Project; Project().report()"
PROMPT = '{"session_id": "s", "prompt": "run the tests and mail kim@example.com"}'


def run(turns):
    sizes, times = (1000, turns, 10 * turns), defaultdict(list)
    for size in sizes:
        copies = max(size // turns, 1)
        key = make_project(Plan(turns=size // copies))
        for ending in ("csv", "parquet", "jsonl"):
            files = export(f"copy-*.{ending}", copies)
            times[f"`ingest`, {ending}"].append(timed(COMMAND, "ingest", files, before=forget, runs=1))
            check_counts(key, copies)
            for file in Path().glob(files):
                file.unlink()
        for command in COMMANDS:
            times[f"`{command}`"].append(timed(COMMAND, *command.split(), exits=(0, 1, 3)))
        times["`sql`, a count by route"].append(timed(COMMAND, "sql", "select route, count(*) from turns group by 1"))
        times["`Project().report()`"].append(timed(sys.executable, "-c", API))
        times["`hook`"].append(timed(COMMAND, "hook", typed=PROMPT, runs=9))
        times["`prune`, half of the text"].append(timed(COMMAND, "prune", "--before", "2026-11-02", runs=1))
        check_counts(key, copies)
    print(f"\n| | {' | '.join(f'{size:,} turns' for size in sizes)} | its memory |\n|---|--:|--:|--:|--:|")
    for label, timings in times.items():
        seconds = " | ".join(f"{timing.seconds:.2f} s" for timing in timings)
        print(f"| {label} | {seconds} | {timings[-1].megabytes:,.0f} MB |")
