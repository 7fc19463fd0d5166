"""The main job against its baselines, on turns of full size."""

import json
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from benchmarks.projects import SETTINGS, check_counts, forget, make_project
from benchmarks.timing import baseline, heading, row, timed, versus
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.postgres_server import PostgresServer, find_programs
from tests.rows import COMMAND, assert_matches_key, configure


def run(turns):
    plan = Plan(turns=turns)
    key = make_project(plan)
    heading(f"{turns:,} turns, {Path('traces.jsonl').stat().st_size / 1e6:,.0f} MB of JSON Lines", "faster than")
    with PostgresServer(find_programs()) as server, server.new_database() as database:
        database.load("traces.jsonl")
        database.execute("vacuum analyze")
        script, sql = (baseline(name, database.url) for name in ("script", "sql"))
        assert int(script.output) == int(sql.output) == key.metrics()["search_retry"][0]
        load = baseline("load", "traces.jsonl", before=forget)
        for name, timing in {"script": script, "SQL": sql, "load": load}.items():
            row(f"*{name}*", timing, "")

        for name, source, other in (
            ("a file", "traces.jsonl", {"load": load}),
            ("PostgreSQL", database.url, {"script": script}),
        ):
            once = timed(COMMAND, "report", source, "--format", "json")
            assert_matches_key(json.loads(once.output)["metrics"], key)
            row(f"one-off `report` from {name}", once, versus(once, **other))
        checked = timed(COMMAND, "check", "traces.jsonl", exits=(0, 1, 3))
        row("one-off `check` from a file", checked, versus(checked, load=load))

        from_file = timed(COMMAND, "ingest", "traces.jsonl", before=forget)
        check_counts(key)
        row("first ingest from a file", from_file, versus(from_file, load=load))

        days = iter(range(plan.days, plan.days + 20))

        def one_percent():
            day = next(days)
            later = replace(plan, turns=turns // 100, days=1, seed=day, start=plan.start + timedelta(day))
            write_traces(Path("new.jsonl"), later)
            return Path("new.jsonl")

        def append_to_log():
            with Path("traces.jsonl").open("ab") as log:
                log.write(one_percent().read_bytes())

        configure(f'{SETTINGS}[source]\npath = "traces.jsonl"')
        appended = timed(COMMAND, "report", before=append_to_log, runs=5)
        row("`report` after 1% new lines in the file", appended, versus(appended, load=load))

        configure(f'{SETTINGS}[source]\nurl = "{database.url}"')
        from_database = timed(COMMAND, "ingest", before=forget)
        check_counts(key)
        row("first ingest from PostgreSQL", from_database, versus(from_database, script=script))

        stored = timed(COMMAND, "report", "--no-sync", runs=7)
        row("`report` from the store", stored, versus(stored, script=script, SQL=sql))

        caught_up = timed(COMMAND, "report", before=lambda: database.load(one_percent()), runs=5)
        row("`report` after 1% new rows in PostgreSQL", caught_up, versus(caught_up, script=script))
