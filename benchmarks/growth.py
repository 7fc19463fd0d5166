"""Ten and fifty times the turns, on the same days."""

from benchmarks.projects import export, forget, make_project, stored_metrics
from benchmarks.timing import heading, row, timed
from rag_quality.simulator.scenarios import Plan
from tests.rows import COMMAND

COMMANDS = ("report", "report --last 7d --as-of 2026-11-30", "check", "report -o page.html")


def run(turns):
    heading("Growth, from Parquet files", f"times that at {turns:,}")
    first = {}
    for lean, sizes in ((False, [10]), (True, [1, 50])):
        key = make_project(Plan(turns=turns), lean)
        for copies in sizes:
            size = f"{copies * turns:,} {'lean' if lean else 'full'} turns"
            files = export(f"{copies}-copies-*.parquet", copies)
            row(f"`ingest`, {size}", timed(COMMAND, "ingest", files, before=forget, runs=1), "")
            assert stored_metrics()["hitl"]["count"] == copies * key.metrics()["hitl"][0]
            for command in COMMANDS if lean else COMMANDS[:1]:
                timing = timed(COMMAND, *command.split(), runs=1, exits=(0, 1))
                ratio = f"{timing.seconds / first.setdefault(command, timing).seconds:.1f}" if lean else ""
                row(f"`{command}`, {size}", timing, ratio)
