import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import psycopg
import pytest

from rag_quality.api import Listener, Project
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.postgres_server import PASSWORD, free_port
from tests.rows import PROFILE, RESUME, as_sqlite, assert_matches_key, configure, counts, read, turn, write


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg2"])
def test_other_spellings_of_the_scheme(report, postgres, scheme):
    postgres.load(write([turn()]))
    assert report(postgres.url.replace("postgresql", scheme, 1))["turns"]["finished"] == 1


def test_sqlite_is_read_incrementally_and_never_written(cli, report, simulated):
    url = as_sqlite(read(simulated[0]))
    before = Path("traces.db").read_bytes()
    assert_matches_key(report("traces.db")["metrics"], simulated[1])
    assert cli("ingest", url, "--format", "json").json["added"] == 2000
    assert Path("traces.db").read_bytes() == before
    with closing(sqlite3.connect("traces.db")) as database, database:
        database.execute("update rag_traces set status = 'FAILED' where status = 'RUNNING'")
    outcome = cli("ingest", url, "--format", "json").json
    assert outcome["updated"] == simulated[1].counts["all"]["running"] > 0
    assert outcome["repeated"] < 100


def test_a_missing_sqlite_file_is_not_created(cli):
    assert cli("report", "sqlite:///nothing.db").fails_with("no such SQLite file")
    assert not Path("nothing.db").exists()


def test_a_running_row_that_finishes_is_updated(report, postgres, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres.url)
    configure('[source]\nurl_env = "DATABASE_URL"')
    postgres.load(write([turn(PROFILE, status="RUNNING"), turn(updated_at="2026-12-01T00:00")]))
    assert counts(report(), "hitl") == (0, 1)
    postgres.execute(
        "update rag_traces set status = 'SUCCESS', updated_at = '2026-11-02 10:00:05' where status = 'RUNNING'"
    )
    assert counts(report("--no-sync"), "hitl") == (0, 1)
    assert counts(report(), "hitl") == (1, 2)


def test_a_row_that_commits_long_after_later_ones_is_not_missed(cli, postgres):
    postgres.load(write([turn(), turn(updated_at="2026-12-01T00:00")]))
    late = json.dumps(turn(updated_at="2026-11-02T10:00:00"))
    with psycopg.connect(postgres.url) as slow:
        slow.execute("insert into rag_traces select * from jsonb_populate_record(null::rag_traces, %s)", [late])
        assert cli("ingest", postgres.url, "--format", "json").json["added"] == 2
    outcome = cli("ingest", postgres.url, "--format", "json").json
    assert (outcome["added"], outcome["parts_read"], outcome["parts_unchanged"]) == (1, 1, 1)
    assert cli("ingest", postgres.url, "--format", "json").json["parts_read"] == 0


def test_a_rejected_row_counts_once_and_until_it_is_put_right(cli, report, postgres):
    bad = turn(started_at="infinity")
    postgres.load(write([turn(), bad]))
    assert f"id {bad['id']}: no usable time" in cli("ingest", postgres.url).err
    postgres.execute("update rag_traces set updated_at = '2026-11-03'")
    cli("ingest", postgres.url)
    assert report()["turns"]["rejected"] == 1
    postgres.execute("update rag_traces set started_at = '2026-11-02 10:00Z', updated_at = '2026-11-04'")
    cli("ingest", postgres.url)
    assert (report()["turns"]["finished"], report()["turns"]["rejected"]) == (2, 0)


def test_times_without_a_zone_are_in_the_databases_own(cli, postgres):
    postgres.load(write([turn(updated_at="2026-11-02T19:00:01")]))
    postgres.execute(f"alter database {postgres.url.rpartition('/')[2]} set timezone = 'Asia/Seoul'")
    assert cli("sql", "select updated_at from turns", postgres.url, "--format", "json").json["rows"] == [
        ["2026-11-02T10:00:01Z"]
    ]


def test_a_role_that_may_not_read_the_graph_is_enough(report, postgres):
    postgres.load(write([turn()]))
    columns = postgres.execute(
        "select string_agg(quote_ident(column_name), ',') from information_schema.columns "
        "where table_name = 'rag_traces' and column_name != 'graph'"
    ).fetchone()[0]
    postgres.execute("create role reader login password 'p@ss/w rd'")
    postgres.execute(f"grant select ({columns}) on rag_traces to reader")
    assert report(postgres.url.replace(f"tester:{PASSWORD}", "reader:p%40ss%2Fw%20rd"))["turns"]["finished"] == 1


def test_the_source_cannot_be_written_even_through_a_view(cli, postgres):
    postgres.load(write([turn()]))
    postgres.execute("create sequence visits")
    postgres.execute("create view counting as select *, nextval('visits') from rag_traces")
    configure('[source]\ntable = "public.counting"')
    assert cli("report", postgres.url).fails_with("read-only transaction")


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_a_period_is_pushed_down_and_gives_the_figures_of_the_store(request, tmp_path, kind):
    write_traces(tmp_path / "year.jsonl", Plan(turns=3000, days=400), lean=True)
    rows = read("year.jsonl")
    asked = next(row for row in rows if row["started_at"] > "2027-03-02" and row["answer"] == "나이대를 골라 주세요.")
    asked["session_id"] = "00000000-0000-4000-8000-000000000000"
    rows.append(rows[0] | turn(RESUME, session_id=asked["session_id"], started_at="2027-09-01T00:00Z"))
    if kind == "postgres":
        (database := request.getfixturevalue("postgres")).load(write(rows))
    url = database.url if kind == "postgres" else as_sqlite(rows)
    progress = []
    project = Project(listener=Listener(progress=progress.append))
    period = {"since": "2027-03-01", "until": "2027-04-01", "as_of": "2027-10-01"}
    one_off = project.report(url, **period).to_dict()
    assert max(progress) < 1000
    project.ingest(url)
    stored = project.report(**period).to_dict()
    assert (one_off.pop("rows")["read"] < 1000, stored.pop("rows")["read"]) == (True, 3001)
    assert one_off == stored


def test_the_password_is_never_printed_or_stored(cli, postgres):
    postgres.load(write([turn(), turn(started_at="9999-01-01")]))
    wrong = postgres.url.replace(PASSWORD, PASSWORD + "x")
    outcomes = [
        cli("ingest", postgres.url),
        cli("report", "--format", "json"),
        cli("sql", "from parts"),
        cli("report", postgres.url.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}", "--format", "json"),
    ]
    assert [outcome.code for outcome in outcomes] == [0, 0, 0, 0]
    failures = [
        cli("report", wrong),
        cli("report", f"postgresql://tester:{PASSWORD}@127.0.0.1:{free_port()}/db"),
        cli("report", f"postgresql://tester:x@{PASSWORD}@127.0.0.1/db"),
        cli("report", f"postgresql://tester:{PASSWORD}@127.0.0.1:port/db"),
        cli("report", f"postgresql:/tester:{PASSWORD}@127.0.0.1/db"),
        cli("report", f"nosuchdb://tester:{PASSWORD}@127.0.0.1/db"),
        cli(postgres.url),
    ]
    assert all(failure.fails_with() for failure in failures)
    assert "password authentication failed" in failures[0].err
    assert not any(PASSWORD in outcome.out + outcome.err for outcome in outcomes + failures)


def test_a_missing_table_or_variable(cli, postgres):
    assert cli("report", postgres.url).fails_with("no usable row")
    configure('[source]\ntable = "traces; drop table rag_traces"\nurl_env = "NOT_SET_ANYWHERE"')
    assert cli("report", postgres.url).fails_with("has no table", "source.table")
    assert cli("report").fails_with("NOT_SET_ANYWHERE")


def test_a_table_can_be_read_again_after_memory_ran_out_half_way(postgres, simulated):
    postgres.load(simulated[0])
    failures = [duckdb.OutOfMemoryException()]

    def fail_once(rows):
        if rows > 1000 and failures:
            raise failures.pop()

    assert Project(listener=Listener(progress=fail_once)).ingest(postgres.url).added == 2000
    assert not failures
