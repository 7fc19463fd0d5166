import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.api import Project
from rag_quality.sources import formats
from rag_quality.store import connection
from tests.rows import COMMAND, PROFILE, assert_matches_key, configure, counts, plain, read, turn, write

STORE = ".rag-quality/traces.duckdb"
VERSIONS = [
    turn(id="a", status="RUNNING", updated_at="2026-11-02T10:00:01"),
    turn(id="a", status="FAILED", updated_at="2026-11-02T10:00:02"),
    turn(id="a", status="SUCCESS", updated_at="2026-11-02T10:00:03"),
    turn(id="b", status="RUNNING"),
    turn(id="b", status="ABORTED"),
    turn(id="c", status="SUCCESS", updated_at="2026-11-02T18:00:00+09:00"),
    turn(id="c", status="RUNNING", updated_at="2026-11-02T09:00:01Z"),
]


@settings(max_examples=8)
@given(st.permutations(VERSIONS * 2), st.integers(1, 13))
def test_the_newest_version_wins_in_any_order(rows, cut):
    folder = Path(tempfile.mkdtemp(dir="."))
    project = Project(store=folder / "store.duckdb")
    project.ingest(write(rows[:cut], folder / "first.jsonl"))
    project.ingest(write(rows[cut:], folder / "second.jsonl"))
    expected = [("a", "success"), ("b", "aborted"), ("c", "running")]
    assert project.sql_rows("select id, status from turns order by id").rows == expected
    assert project.report().turns.finished == 2


def test_between_equal_versions_the_one_read_last_wins(cli, report):
    cli("ingest", write([turn(id="a")]))
    cli("ingest", write([turn(id="a"), turn(PROFILE, id="a")], "again.jsonl"))
    assert counts(report(), "hitl") == (1, 1)


def test_rows_without_ids_ingest_idempotently(cli, report):
    rows = [plain(id=None, question=question) for question in "abc"]
    cli("ingest", write(rows))
    cli("ingest", write(rows[::-1], "copy.jsonl"))
    assert report()["turns"]["finished"] == 3


def test_an_unchanged_file_is_not_read_again(cli, monkeypatch):
    opened, recognise = [], formats._recognise
    monkeypatch.setattr(formats, "_recognise", lambda *found: opened.append(found[1].name) or recognise(*found))
    write([turn()], "logs/a.jsonl")
    cli("ingest", "logs")
    write([turn()], "logs/b.jsonl")
    cli("ingest", "logs")
    assert "Nothing has changed" in cli("ingest", "logs").out
    assert opened == ["a.jsonl", "b.jsonl"]


def test_a_cut_off_line_that_is_later_completed_stops_counting_as_rejected(cli, report):
    whole = Path(write([turn(), turn()])).read_bytes()
    Path("traces.jsonl").write_bytes(whole[:-30])
    configure('[source]\npath = "traces.jsonl"')
    assert [report()["turns"]["rejected"] for _ in range(2)] == [1, 1]
    Path("traces.jsonl").write_bytes(whole)
    assert (report()["turns"]["finished"], report()["turns"]["rejected"]) == (2, 0)


def test_changed_source_settings_read_the_source_again(report):
    write([turn(started_at="2026-11-02T10:00:00")])
    configure('[source]\npath = "traces.jsonl"')
    assert report()["newest_turn"] == "2026-11-02T10:00:00Z"
    configure('[source]\npath = "traces.jsonl"\ntimezone = "Asia/Seoul"')
    assert report()["newest_turn"] == "2026-11-02T01:00:00Z"


def test_an_ingest_that_fails_on_its_last_file_adds_nothing(cli, report):
    cli("ingest", write([turn()]))
    Path("bad.csv").write_text("id,when\n1,2\n")
    assert cli("ingest", write([turn()], "good.jsonl"), "bad.csv").fails_with("bad.csv")
    assert report()["turns"]["finished"] == 1
    assert cli("ingest", "good.jsonl", "--format", "json").json["added"] == 1


DIES_MIDWAY = """
import os, signal, sys
from rag_quality.api import Project
from rag_quality.store.connection import Store
rows = Store.rows
Store.rows = lambda store, sql: os.kill(os.getpid(), signal.SIGKILL) if sys.argv[2] in sql else rows(store, sql)
Project().ingest(sys.argv[1])
"""


@pytest.mark.parametrize("before", ["into rejects", "update facts", "commit"])
def test_kill_9_leaves_earlier_data_whole(cli, report, simulated, before):
    cli("ingest", write(read(simulated[0])[:100]))
    earlier = report()["metrics"]
    assert subprocess.run([sys.executable, "-c", DIES_MIDWAY, simulated[0], before]).returncode == -signal.SIGKILL
    assert report()["metrics"] == earlier
    assert cli("ingest", simulated[0]).code == 0
    assert_matches_key(report()["metrics"], simulated[1])


@pytest.fixture(params=["small disk", "file size limit"])
def with_little_space(request, tmp_path):
    """Runs an ingest that cannot write more than 1 MB."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    if request.param == "file size limit":
        yield lambda source: subprocess.run(
            [COMMAND, "ingest", source], preexec_fn=limit, capture_output=True, text=True
        )
        return
    (disk := tmp_path / ".rag-quality").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")

    def ingest(source):
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 2**20))
        done = subprocess.run([COMMAND, "ingest", source], capture_output=True, text=True)
        (disk / "filler").unlink()
        return done

    yield ingest
    subprocess.run(["umount", disk], check=True)


def test_a_full_disk_leaves_earlier_data_whole(cli, report, simulated, with_little_space):
    cli("ingest", write(read(simulated[0])[:100]))
    earlier = report()["metrics"]
    done = with_little_space(simulated[0])
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "No space left" in done.stderr or "File too large" in done.stderr
    assert report()["metrics"] == earlier
    assert cli("ingest", simulated[0]).code == 0
    assert_matches_key(report()["metrics"], simulated[1])


def test_a_second_process_waits_for_the_lock_up_to_a_limit(cli):
    cli("ingest", write([turn()]))
    command = [COMMAND, "ingest", write([turn()], "more.jsonl")]
    with duckdb.connect(STORE):
        configure('lock_timeout = "200ms"')
        refused = subprocess.run(command, capture_output=True, text=True)
        configure("")
        waiting = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert f"Waiting up to 60 s for process {os.getpid()}" in waiting.stderr.readline()
    assert (refused.returncode, "still locked" in refused.stderr) == (2, True)
    assert waiting.communicate()[0].startswith("1 turn added")


def test_processes_that_create_the_store_together_all_land(report):
    names = [write([turn()], f"{number}.jsonl") for number in range(4)]
    racing = [subprocess.Popen([COMMAND, "ingest", name], stdout=subprocess.DEVNULL) for name in names]
    assert [process.wait() for process in racing] == [0] * 4
    assert report()["turns"]["finished"] == 4


def test_a_newer_or_foreign_store_is_refused_and_left_alone(cli):
    cli("ingest", write([turn()]))
    with duckdb.connect(STORE) as store:
        store.execute("update meta set value = '99' where key = 'format'")
    assert cli("report").fails_with("format 99", "upgrade")
    assert cli("ingest", "traces.jsonl").fails_with("format 99")
    duckdb.connect("other.duckdb").close()
    assert cli("ingest", "traces.jsonl", "--store", "other.duckdb").fails_with("not a rag-quality store")
    before = Path("traces.jsonl").read_bytes()
    assert cli("ingest", "traces.jsonl", "--store", "traces.jsonl").fails_with("not a valid DuckDB")
    assert Path("traces.jsonl").read_bytes() == before


@pytest.mark.parametrize("store", [STORE, "here.duckdb"])
def test_the_store_is_owner_only_and_ignored_by_git(cli, store):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path(".gitignore").write_text("*.jsonl")
    cli("ingest", write([turn()]), "--store", store)
    assert {stat.S_IMODE(file.stat().st_mode) for file in Path().glob(store + "*")} == {0o600}
    assert subprocess.run(["git", "status", "--porcelain"], capture_output=True, text=True).stdout == "?? .gitignore\n"


def test_turns_too_large_for_the_memory_limit_at_once_are_taken_a_few_at_a_time(cli, report):
    configure('memory_limit = "200MB"')
    arguments = {"pages": list(range(2000))}
    rows = [plain(*[("tool_call", {"tool": "search", "args": arguments})] * (1 + place % 2)) for place in range(2000)]
    outcome = cli("ingest", write(rows))
    assert "in less memory" in outcome.err
    assert counts(report(), "duplicate_tool_call") == (1000, 2000)


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ([("a", 0, "ok", "x"), ("a", 5, "failed", "x")], 2),
        ([("a", 0, "running", "x"), ("a", 5, "ok", "x")], 1),
        ([("a", 0, "running", "x"), ("a", 5, "ok", None), ("a", 9, "ok", "x")], 2),
        ([("a", 0, "running", "x"), ("a", 5, "ok", "y")], 2),
        ([("a", 0, "ok", "x"), ("a", 0, "ok", "y"), ("a", 0, "ok", "x")], 2),
        ([("a", 0, "running", "x"), ("a", 0, "ok", "x, reworded")], 1),
    ],
)
def test_rows_with_one_id_are_one_turn_only_if_they_can_be(rows, kept):
    turns = [
        {"id": name, "started_at": f"2026-11-02T10:00:0{second}Z", "status": status, "question": question}
        for name, second, status, question in rows
    ]
    project = Project()
    for name, own in (("all.jsonl", turns), ("again.jsonl", turns[::-1])):
        project.ingest(write(own, name))
        assert project.sql_rows("select count(*) from turns").rows == [(kept,)]


def test_only_the_stores_own_files_are_owner_only(cli, monkeypatch):
    """The store lies in a folder that others can read, and its log is looked at while a commit is in it."""
    modes, finish = {}, connection._finish

    def looking(store, writable):
        modes.update(
            {
                file.name: stat.S_IMODE(file.stat().st_mode)
                for file in Path().glob("open.duckdb*")
                if file.stat().st_size
            }
        )
        finish(store, writable)

    monkeypatch.setattr(connection, "_finish", looking)
    cli("ingest", source := write([turn()]), "--store", "open.duckdb")
    assert modes["open.duckdb.wal"] == 0o600 and not any(mode & 0o077 for mode in modes.values())
    assert cli("init", source).code == 0
    assert Path("rag-quality.toml").stat().st_mode == Path(source).stat().st_mode
