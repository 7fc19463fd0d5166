"""Each command, the Python API and each file format, on a small store and on a large one."""

import sys
from collections import defaultdict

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
    sizes, times = (1000, turns), defaultdict(list)
    for size in sizes:
        key = make_project(Plan(turns=size))
        for name in (export("traces.csv"), export("traces.parquet"), "traces.jsonl"):
            times[f"`ingest {name}`"].append(timed(COMMAND, "ingest", name, before=forget, runs=1))
            check_counts(key)
        for command in COMMANDS:
            times[f"`{command}`"].append(timed(COMMAND, *command.split(), exits=(0, 1, 3)))
        times["`sql`, a count by route"].append(timed(COMMAND, "sql", "select route, count(*) from turns group by 1"))
        times["`Project().report()`"].append(timed(sys.executable, "-c", API))
        times["`hook`"].append(timed(COMMAND, "hook", typed=PROMPT, runs=9))
        times["`prune`, half of the text"].append(timed(COMMAND, "prune", "--before", "2026-11-02", runs=1))
        check_counts(key)
    print(f"\n| | {' | '.join(f'{size:,} turns' for size in sizes)} | its memory |\n|---|--:|--:|--:|")
    for label, (small, large) in times.items():
        print(f"| {label} | {small.seconds:.2f} s | {large.seconds:.2f} s | {large.megabytes:,.0f} MB |")
