"""After the source settings change, a store must hold what a fresh one would, and what the source no longer has."""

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
        ('timezone = "Asia/Seoul"', ""),
        ("", 'timezone = "Asia/Seoul"'),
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
