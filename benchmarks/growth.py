"""Fifty times the turns, on the same days."""

from benchmarks.projects import check_counts, export, forget, make_project
from benchmarks.timing import heading, row, timed
from rag_quality.simulator.scenarios import Plan
from tests.rows import COMMAND

COMMANDS = ("report", "report --last 7d --as-of 2026-11-30", "check", "report -o page.html")


def run(turns):
    heading("Lean turns, from Parquet files", f"times that at {turns:,}")
    first, key = {}, make_project(Plan(turns=turns), lean=True)
    for copies in (1, 50):
        files, size = export(f"{copies}-copies-*.parquet", copies), f"{copies * turns:,} turns"
        row(f"`ingest`, {size}", timed(COMMAND, "ingest", files, before=forget, runs=1), "")
        check_counts(key, copies)
        for command in COMMANDS:
            timing = timed(COMMAND, *command.split(), runs=5, exits=(0, 1))
            row(f"`{command}`, {size}", timing, f"{timing.seconds / first.setdefault(command, timing).seconds:.1f}")
