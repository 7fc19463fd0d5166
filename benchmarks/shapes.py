"""Inputs of awkward shapes."""

import json
from dataclasses import replace
from pathlib import Path

from benchmarks.projects import check_counts, forget, make_project, stored_metrics
from benchmarks.timing import heading, row, timed
from rag_quality.simulator.scenarios import Plan
from tests.repository import commit
from tests.rows import COMMAND, plain, read, write


def run(_):
    heading("20,000 turns of awkward shapes", "")
    plan = Plan(turns=20_000)
    key, rows = make_project(plan), read("traces.jsonl")
    for number in range(10_000):
        write(rows[number::10_000], f"many/{number}.jsonl")
    row("`ingest` of 10,000 files", timed(COMMAND, "ingest", "many", before=forget, runs=1), "")
    check_counts(key)
    row("the same again, unchanged", timed(COMMAND, "ingest", "many", runs=1), "")

    routed = write([turn | {"route_type": f"R{number % 200}"} for number, turn in enumerate(rows)])
    timed(COMMAND, "ingest", routed, before=forget, runs=1)
    Path("rag-quality.toml").write_text('[[changes]]\nat = 2026-11-09\nlabel = "all routes"')
    row("`report` on 200 routes, with a change", timed(COMMAND, "report", runs=1), "")
    row("its HTML page", timed(COMMAND, "report", "-o", "page.html", runs=1), "")

    calls = [("tool_call", {"tool": "search", "args": {"page": number}}) for number in range(5000)]
    long_turn = write([plain(*calls), *(plain(*calls[:3]) for _ in rows[1:])])
    row("`ingest` with a turn of 5,000 events", timed(COMMAND, "ingest", long_turn, before=forget, runs=1), "")
    assert stored_metrics()["duplicate_tool_call"]["count"] == 0

    make_project(replace(plan, seed=2))
    timed(COMMAND, "ingest", "traces.jsonl", runs=1)
    prompts = Path("src/prompts.ts").read_text()
    for number in range(500):
        commit(f"edit {number}", 17 + number // 40, {"src/prompts.ts": prompts.replace("= `", f"= `{number} ")})
    listed = timed(COMMAND, "changes", "--format", "json", runs=1)
    assert len(json.loads(listed.output)["changes"]) >= 500
    row("`changes` with 500 prompt commits", listed, "")
    row("`report` with them", timed(COMMAND, "report", runs=1), "")
