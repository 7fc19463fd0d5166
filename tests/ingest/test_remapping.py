"""After the source settings change, a store must hold what a fresh one would, and what the source no longer has."""

import sqlite3
from contextlib import closing

import pytest

from rag_quality.api import Project
from tests.rows import as_sqlite, configure, counts, write
from tests.traffic import day

ROWS = [
    {"ticket": f"t{number}", "started_at": day(number)[:19], "outcome": "failed" if number % 5 == 0 else "ok"}
    for number in range(20)
]
OUTCOME = 'columns.status = "outcome"\n'


@pytest.fixture(params=["file", "table"])
def source(request):
    return (
        f'[source]\npath = "{write(ROWS)}"\n' if request.param == "file" else f'[source]\nurl = "{as_sqlite(ROWS)}"\n'
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("", ""),
        ("", 'columns.id = "ticket"'),
        ('columns.id = "ticket"', ""),
        ('columns.id = "ticket"', "columns.id = \"'x' || ticket\""),
        ('columns.id = "ticket"', 'columns.id = "ticket"\ntimezone = "Asia/Seoul"'),
    ],
)
def test_no_turn_is_counted_twice(report, source, first, second):
    configure(source + first)
    assert counts(report(), "failed") == (0, 20)
    configure(source + OUTCOME + second)
    assert counts(report(), "failed") == (4, 20)


def test_turns_that_were_rotated_away_stay(cli, report):
    cli("ingest", write(ROWS[:12]))
    cli("ingest", write(ROWS[12:]))
    configure(f'[source]\n{OUTCOME}columns.id = "ticket"')
    cli("ingest", "traces.jsonl")
    assert counts(report(), "failed") == (1, 20)


@pytest.mark.parametrize("change", ['columns.id = "ticket"', 'columns.error = "nullif(outcome, outcome)"'])
def test_erased_turns_are_neither_doubled_nor_lost(cli, report, source, change):
    configure(source)
    cli("ingest")
    cli("prune", "--before", day(10))
    configure(source + change)
    assert report()["turns"]["finished"] == 20
    assert Project().sql_rows("select count(*) from turns where attributes is null").rows == [(10,)]


def test_a_log_whose_turns_are_known_by_another_column(report):
    lines = [
        {"trace_id": f"t{number // 4}", "call": f"c{number // 2}", "event": "hitl", "timestamp": day(number)}
        for number in range(8)
    ]
    source = f'[source]\npath = "{write(lines)}"\n'
    configure(source)
    assert counts(report(), "hitl") == (2, 2)
    configure(source + 'events.turn_id = "call"')
    assert counts(report(), "hitl") == (4, 4)


@pytest.mark.parametrize(
    "change", ['timezone = "Asia/Seoul"', "columns.started_at = \"replace(started_at, '2026', '2020')\""]
)
def test_other_times_without_ids_are_refused_and_nothing_is_lost(cli, report, source, change):
    configure(source)
    cli("ingest")
    configure(source + change)
    assert cli("report").fails_with("counted twice", "start afresh")
    configure(source)
    assert report()["turns"]["finished"] == 20


def test_a_change_that_is_undone_is_read_again(report):
    rows = [row | {"id": row["ticket"], "closed": day(30), "http": 200} for row in ROWS]
    source = f'[source]\nurl = "{as_sqlite(rows)}"\n'
    for settings, failed in ((OUTCOME, 4), ('columns.updated_at = "closed"\ncolumns.status = "http"', 0), (OUTCOME, 4)):
        configure(source + settings)
        assert counts(report(), "failed") == (failed, 20)


def test_rows_that_left_the_table_stay_whatever_old_rows_it_has_or_gains(report):
    source = f'[source]\nurl = "{as_sqlite(ROWS)}"\n'
    configure(source)
    report()
    with closing(sqlite3.connect("traces.db", isolation_level=None)) as table:
        table.execute("delete from rag_traces where rowid between 2 and 15")
        configure(source + OUTCOME)
        assert counts(report(), "failed") == (2, 20)
        table.execute("insert into rag_traces values ('late', ?, 'ok')", [day(1.5)])
    assert report()["turns"]["finished"] == 21


def test_the_same_export_under_another_name(cli):
    cli("ingest", write(ROWS, "monday.jsonl"))
    configure('source.columns.id = "ticket"')
    outcome = cli("ingest", write(ROWS, "tuesday.jsonl"), "--format", "json").json
    assert (outcome["added"], outcome["updated"]) == (0, 20)


def test_an_older_version_still_loses_after_a_change_that_leaves_times_alone(cli, report):
    early, late = (
        {"id": "a", "started_at": day(0), "updated_at": day(at), "status": status, "llm": "m"}
        for at, status in ((0, "running"), (1, "failed"))
    )
    cli("ingest", write([early], "early.jsonl"), write([late], "late.jsonl"))
    configure('source.columns.model = "llm"')
    cli("ingest", "early.jsonl")
    assert counts(report(), "failed") == (1, 1)
