"""Which table is read when none is named."""

import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.rows import configure, turn, write

TABLES = {
    "chat_log": "id, created_at, question",
    "calls": "id, created_at, model, latency_ms",
    "rag_traces": "id, started_at",
    "users": "id, created_at, status, mode",
    "faq": "question, answer",
    "steps": "trace_id, created_at, event, input",
    "odd": "id, asked_on, body",
}


def database(*tables):
    with closing(sqlite3.connect("app.db")) as connection, connection:
        for table in tables:
            connection.execute(f"create table {table} ({TABLES[table]})")
            cells = [1, "2026-11-02", "text", 100][: TABLES[table].count(",") + 1]
            connection.execute(f"insert into {table} values ({', '.join('?' * len(cells))})", cells)
        connection.execute("create view broken as select * from gone")
    return "app.db"


def table_in_config():
    return tomllib.loads(Path("rag-quality.toml").read_text())["source"].get("table")


@pytest.mark.parametrize(
    ("tables", "found"),
    [
        (["users", "faq", "steps", "chat_log"], "chat_log"),
        (["users", "calls"], "calls"),
        (["chat_log", "calls", "rag_traces"], "rag_traces"),
    ],
)
def test_init_writes_the_table_that_it_found(cli, finished, tables, found):
    assert finished(database(*tables)) == 1
    assert cli("init", "app.db").code == 0
    assert (table_in_config(), finished()) == (found, 1)


def test_a_file_has_no_table(cli):
    assert cli("init", write([turn()])).code == 0
    assert table_in_config() is None


def test_several_are_listed_until_one_is_named(cli):
    source = database("users", "chat_log", "calls")
    for command in ("report", "init"):
        assert cli(command, source).fails_with("several tables that may hold traces: calls, chat_log;", "--table")
    assert cli("init", source, "--table", "calls").code == 0
    assert table_in_config() == "calls"


def test_none_is_plausible_until_its_columns_are_mapped(cli, finished):
    assert cli("report", database("users", "odd")).fails_with("looks like traces among odd, users;")
    configure('[source.columns]\nstarted_at = "asked_on"\nquestion = "trim(body)"')
    assert finished("app.db") == 1


@pytest.mark.parametrize("table", ["rag_traces", "chat_logs"])
def test_a_named_table_is_never_replaced(cli, table):
    assert cli("init", database("chat_log"), "--table", table).fails_with(f"has no table {table}")
    configure(f'source.table = "{table}"')
    assert cli("report", "app.db").fails_with(f"has no table {table}")


def test_postgres_counts_each_schema_but_no_partition(cli, finished, postgres):
    postgres.execute("""
        drop table rag_traces;
        create schema logs;
        create table logs."Turn" ("createdAt" timestamptz, question text) partition by range ("createdAt");
        create table turns_2026 partition of logs."Turn" default;
        insert into logs."Turn" values ('2026-11-02', 'why?');
        create table _prisma_migrations (id text, logs text, started_at timestamptz, finished_at timestamptz)
    """)
    assert cli("init", postgres.url).code == 0
    assert table_in_config() == "logs.Turn"
    Path("rag-quality.toml").unlink()
    postgres.execute('create view twice as select * from logs."Turn", generate_series(1, 2)')
    assert cli("report", postgres.url).fails_with("logs.Turn, twice")
    assert [finished(f"{postgres.url}?schema={schema}") for schema in ("logs", "public")] == [1, 2]
