import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.api import Project
from tests.conftest import needs
from tests.mysql_server import mariadb
from tests.postgres_server import PASSWORD
from tests.repository import commit
from tests.rows import PROFILE, as_sqlite, assert_matches_key, configure, counts, plain, read, turn, write
from tests.sources.test_files import as_csv, saved

WHEN = "2026-11-02T10:00:00Z"


def one_turn(source, columns):
    return Project().sql_rows(f"select {columns} from turns", source).rows[0]


@pytest.mark.parametrize("save", [write, as_csv, as_sqlite])
def test_usual_names_are_recognised_and_the_report_says_so(report, save):
    row = {
        "traceId": "t",
        "CREATED_AT": 1793613600.5,
        "conversationId": "c",
        "UserQuery": "q",
        "llm_answer": "a",
        "Status": "Cancelled",
    }
    row |= {
        "latencySeconds": 1.5,
        "detected_intent": "faq",
        "llmModel": "m",
        "prompt_tokens": 7,
        "total_tokens": 9,
        "completionTokens": 2,
        "tenant": "x",
    }
    source = save([row])
    columns = "id, epoch(started_at), session_id, question, answer, status, duration_ms, "
    columns += "route, model, input_tokens + output_tokens, attributes ->> 'tenant'"
    assert one_turn(source, columns) == ("t", 1793613600.5, "c", "q", "a", "aborted", 1500, "faq", "m", 9, "x")
    assert "question ← UserQuery" in report(source)["notes"][0]


def test_what_is_ambiguous_is_asked_for_and_not_guessed(cli, report):
    result = report(write([{"timestamp": WHEN, "latency": 1.2, "cost": 3, "intent": "a", "mode": "b"}]))
    assert [result["metrics"][name]["value"] for name in ("latency_p50", "cost")] == [None, None]
    asked = [note.split()[0] for note in result["notes"] if "[source.columns]" in note]
    assert asked == ["route", "duration_ms", "cost_usd"]
    assert cli("report", write([{"timestamp": WHEN, "ts": 1}])).fails_with("timestamp or ts", "[source.columns]")


def test_other_ways_to_give_a_duration_a_status_and_tokens():
    row = {"start_time": WHEN, "end_time": "2026-11-02T10:00:02.5Z", "success": 0, "total_tokens": 9}
    assert one_turn(write([row]), "duration_ms, status, input_tokens") == (2500, "failed", 9)


def test_an_error_that_first_appears_late_still_fails_its_turn(report):
    assert counts(report(write([*(plain() for _ in range(300)), plain(error_message="boom")])), "failed") == (1, 301)


@pytest.mark.parametrize("events", [["route", "hitl"], [{"event": "route"}, {"type": "hitl", "reason": "profile"}]])
def test_events_as_bare_names_or_with_flat_attributes(report, events):
    result = report(write([plain() | {"events": events}, plain()]))
    assert counts(result, "hitl", "hitl_profile") == [(1, 2), (int("reason" in str(events)), 2)]


def split(rows):
    """Turns without their events, and a row for each event. Times tie, so only the ids give the order."""
    events = [
        event | {"trace_id": row["id"], "at": row["started_at"], "payload": json.dumps(event.get("payload"))}
        for row in rows
        for event in row["events"]
    ]
    return [{name: cell for name, cell in row.items() if name not in ("events", "graph")} for row in rows], [
        event | {"id": number} for number, event in enumerate(events)
    ]


def test_events_in_a_second_file_in_either_order(cli, report, simulated):
    turns, events = split(read(simulated[0]))
    as_csv(turns, "turns.csv"), as_csv(events[::-1], "events.csv")
    for store, order in (("a.duckdb", ("turns.csv", "events.csv")), ("b.duckdb", ("events.csv", "turns.csv"))):
        assert [cli("ingest", name, "--store", store).code for name in order] == [0, 0]
        assert_matches_key(report("--store", store)["metrics"], simulated[1])
    assert "incomeBracket" not in cli("sql", "select attributes from spans", "--store", "a.duckdb").out


def test_events_in_a_second_table_are_caught_up_with(report):
    rows = [turn(), turn()]
    configure(f'[source]\nurl = "{as_sqlite(split(rows)[0])}"\n[source.events]\ntable = "steps"\nturn_id = "owner"')
    with closing(sqlite3.connect("traces.db", isolation_level=None)) as database:
        database.execute("create table steps (id integer primary key, owner, title)")
        database.execute(
            "insert into steps values (1, ?, '라우트 결정'), (2, 'no such turn', ?)", [rows[0]["id"], PROFILE]
        )
        assert counts(report(), "hitl") == (0, 2)
        database.execute("insert into steps values (3, ?, ?)", [rows[1]["id"], PROFILE])
    assert counts(report(), "hitl") == (1, 2)


LOG = [
    {"ts": "2026-11-02T10:00:00Z", "request_id": "a", "event": "start", "query": "rent?", "session_id": "s"},
    {"ts": "2026-11-02T10:00:01Z", "request_id": "b", "event": "start", "query": "tax?"},
    {"ts": "2026-11-02T10:00:01Z", "request_id": "a", "event": "search_retry", "error": "timeout"},
    {"ts": "2026-11-02T10:00:02Z", "request_id": "a", "event": "hitl", "reason": "profile", "answer": "Age?"},
    {"ts": "2026-11-02T10:00:05Z", "request_id": "b", "event": "end", "status": "error"},
]


@settings(max_examples=4)
@given(st.permutations(LOG * 2))
def test_a_log_with_a_trace_id_on_each_line(lines):
    sql = "select id, question, answer, status, duration_ms, hitl_profile, retried from turns "
    sql += "join (select seq, hitl_profile, retried from facts) using (seq) order by id"
    assert Project().sql_rows(sql, write(lines)).rows == [
        ("a", "rent?", "Age?", "success", 2000, True, True),
        ("b", "tax?", None, "failed", 4000, False, False),
    ]


def test_mariadb(cli, report, simulated):
    with mariadb(needs("MariaDB", shutil.which("mariadbd") or shutil.which("/usr/sbin/mariadbd"))) as (url, connection):
        connection.query(
            "create table rag_traces (id char(36), status text, route_type text, answer text, "
            "events json, started_at timestamp(3), updated_at datetime(3))"
        )
        rows = [
            (
                row["id"],
                row["status"],
                row["route_type"],
                row["answer"],
                json.dumps(row["events"]),
                row["started_at"][:-1],
                row["updated_at"],
            )
            for row in read(simulated[0])
        ]
        connection.cursor().executemany("insert into rag_traces values (%s, %s, %s, %s, %s, %s, %s)", rows)
        assert cli("ingest", url).code == 0
        assert_matches_key(report()["metrics"], simulated[1])
        assert report(url, "--week", "2026-W42")["metrics"] == report("--week", "2026-W42")["metrics"]
        connection.query("update rag_traces set status = 'FAILED' where status = 'RUNNING'")
        outcome = cli("ingest", url, "--format", "json").json
        assert (outcome["updated"], outcome["parts_unchanged"] > 0) == (simulated[1].counts["all"]["running"], True)


def test_a_workbook(report):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("traces")
    for row in (
        ["Export"],
        [],
        [" ID ", "Started At", "duration_ms"],
        [1, datetime.fromisoformat("2026-11-02T10:00"), 1200],
        [],
        [2, "never", 5],
    ):
        sheet.append(row)
    book.save("traces.xlsx")
    assert one_turn("traces.xlsx", "id, hour(started_at), duration_ms") == ("1", 10, 1200)
    assert [reject["line"] for reject in report("traces.xlsx")["rejects"]] == [6]


@pytest.mark.parametrize(
    "text",
    [
        "{0}{1}",
        "2026-11-02 10:00:00,123 INFO started\n{0}\n[WARN] slow\nINFO:app: {1}\n",
        '{0}\nTraceback (most recent call last):\n  File "a.py", line 1\n{1}',
    ],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_json_as_loggers_write_it_with_half_an_emoji(report, text, as_text):
    rows = [turn((PROFILE, {"cut": "💡\ud83d"}), answer="\udca1"), turn()]
    result = report(
        saved(
            "app.log",
            text.format(
                *(json.dumps(row | ({"events": json.dumps(row["events"])} if as_text else {})) for row in rows)
            ),
        )
    )
    assert (counts(result, "hitl"), result["turns"]["rejected"]) == ((1, 2), 0)


def test_init_writes_a_config_that_works_and_never_overwrites(cli, report):
    commit(
        "first",
        1,
        {"src/agent.py": "SEARCH_PROMPT = 'Answer from the documents only.'\nX = 1", "prompts/tone.md": "Be kind."},
    )
    events = [{"name": "ask_user"}, {"name": "line\nbreak"}]
    write([{"timestamp": WHEN, "query": "q", "latency": 2, "route": "SEARCH", "events": events}], "logs/a.jsonl")
    assert "question ← query" in cli("init", "logs").out
    text = Path("rag-quality.toml").read_text()
    assert tomllib.loads(text)["prompts"] == {
        "tone": {"file": "prompts/tone.md"},
        "search": {"file": "src/agent.py", "constant": "SEARCH_PROMPT", "route": "SEARCH"},
    }
    assert cli("init", "logs").fails_with("exists already")
    configure(text.replace("# hitl_recovery =", "hitl_recovery =").replace("# duration_ms =", "duration_ms ="))
    assert (counts(report(), "hitl"), report()["metrics"]["latency_p50"]["value"]) == ((1, 1), 2000)


def test_init_never_writes_a_password(cli, postgres):
    postgres.load(write([turn()]))
    assert cli("init", postgres.url).code == 0
    assert tomllib.loads(text := Path("rag-quality.toml").read_text())["source"]["url_env"] == "DATABASE_URL"
    assert PASSWORD not in text


def test_init_leaves_a_place_for_a_time_that_it_cannot_find(cli):
    assert cli("init", write([{"when": WHEN}])).fails_with("[source.columns]", "is written")
    assert '# started_at = "…"' in Path("rag-quality.toml").read_text()


def test_init_says_which_fields_it_did_not_find_and_which_columns_are_left(cli):
    cli("init", write([{"received_at": WHEN, "ticket": "t1", "query": "q"}]))
    text = Path("rag-quality.toml").read_text()
    assert '# id = "…"' in text and '# question = "…"' not in text
    assert "not mapped: ticket" in text


def test_abandoned_hand_offs_have_no_value_where_resumes_cannot_be_seen(report):
    configure("signals.hitl_recovery = \"events.has('ask')\"")
    rows = [{"started_at": f"2026-11-0{number}", "session_id": "s", "events": ["ask"]} for number in range(1, 5)]
    metrics = report(write(rows))["metrics"]
    assert (metrics["hitl"]["count"], metrics["hitl_abandoned"]["value"]) == (4, None)


def test_a_table_without_updated_at_is_read_only_where_it_changed(cli, report, postgres):
    postgres.execute(
        "create table log as select n as id, timestamptz '2026-11-01' + n * interval '30 minutes' as started_at, "
        "null::text as error from generate_series(0, 99) as n"
    )
    configure(f'[source]\nurl = "{postgres.url}"\ntable = "log"')
    cli("ingest")
    assert "Nothing has changed" in cli("ingest").out
    postgres.execute("update log set error = 'timeout' where id = 7")
    outcome = cli("ingest", "--format", "json").json
    assert (outcome["updated"], outcome["repeated"], report()["metrics"]["failed"]["count"]) == (1, 1, 1)


@pytest.mark.parametrize("form", [write, as_sqlite])
def test_bare_and_flat_events_are_read_however_late_they_first_come(report, form):
    events = [[]] * 300 + [["hitl"], [{"name": "hitl", "reason": "profile"}], [{"event": "hitl"}]]
    rows = [{"id": place, "started_at": WHEN, "events": own} for place, own in enumerate(events)]
    assert counts(report(form(rows)), "hitl", "hitl_profile") == [(3, 303), (1, 303)]


def test_a_very_wide_table_has_a_checksum(cli, postgres):
    extra = {f"column_{number}": number for number in range(150)}
    listed = ", ".join(f"{number} as {name}" for name, number in extra.items())
    postgres.execute(f"create table wide as select timestamptz '{WHEN}' as started_at, {listed}")
    assert cli("ingest", as_sqlite([{"started_at": WHEN} | extra])).code == 0
    configure('source.table = "wide"')
    assert cli("ingest", postgres.url).code == 0
