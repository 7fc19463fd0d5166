"""A log that has only grown is read on from where it ended. Any other change has it read whole."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.api import Project
from tests.rows import configure, counts, plain, write

LOG = Path("traces.jsonl")


def line(**columns):
    return json.dumps(plain(**columns)).encode() + b"\n"


def append(*lines):
    with LOG.open("ab") as file:
        file.write(b"".join(lines))


def test_only_new_lines_are_read_and_earlier_rejects_stay(cli):
    append(line(), b"{broken\n", line())
    cli("ingest", LOG)
    append(line(), line(status="puzzled"))
    outcome = cli("ingest", LOG, "--format", "json").json
    assert (outcome["added"], outcome["repeated"], outcome["rejected"]) == (1, 0, 1)
    assert Project().sql_rows("select line from rejects order by 1").rows == [(2,), (5,)]
    assert Project().sql_rows("select line from turns order by 1").rows == [(1,), (3,), (4,)]


def test_an_export_that_differs_in_the_middle_is_read_whole(cli, report):
    rows = [plain(status="running" if place == 500 else "success", answer="x" * 500) for place in range(1000)]
    cli("ingest", write(rows))
    rows[500]["status"] = "aborted"  # as long as before
    cli("ingest", write([*rows, plain()]))
    assert counts(report(), "aborted") == (1, 1001)


@pytest.mark.parametrize("more", [b"", b"\n", b"2026-11-02 INFO restarting\n"])
def test_a_log_with_no_new_turn_is_no_error(cli, more):
    append(line())
    cli("ingest", LOG)
    append(more)
    LOG.touch()
    assert cli("ingest", LOG).code == 0


def test_a_rotated_log_is_read_from_its_start(cli, report):
    append(line(), line())
    cli("ingest", LOG)
    LOG.write_bytes(line())
    cli("ingest", LOG)
    assert report()["turns"]["finished"] == 3


def test_a_new_mapping_applies_to_old_lines_too(cli, report):
    append(line(outcome="failed"))
    cli("ingest", LOG)
    append(line(outcome="ok"))
    configure('source.columns.status = "outcome"')
    cli("ingest", LOG)
    assert counts(report(), "failed") == (1, 2)


@settings(max_examples=6)
@given(cuts=st.lists(st.integers(0, 560), min_size=1, max_size=3))
def test_it_does_not_matter_where_a_writer_was_caught(tmp_path_factory, cuts):
    folder = tmp_path_factory.mktemp("log")
    log, project = folder / "traces.jsonl", Project(store=folder / "store.duckdb")
    first, rest = line(), b"".join([line(answer="한글"), b"{broken\n", b"\n", *(line() for _ in range(4))])
    for cut in (*sorted(cuts), len(rest)):
        log.write_bytes(first + rest[:cut])
        project.ingest(log)
    assert project.sql_rows("select line from turns order by 1").rows == [(1,), (2,), (5,), (6,), (7,), (8,)]
    assert project.sql_rows("select line from rejects").rows == [(3,)]
