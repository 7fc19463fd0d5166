"""Release 56a9c16 wrote the store in format-1/, and the expected report is that release's.

It ingested `write_sources()` under that folder's config, and then ran `prune --before 2026-11-02`.
"""

import gzip
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rag_quality.api import Project
from tests.rows import counts, plain, write
from tests.spans import START, langfuse, trace

FIXTURE, STORE = Path(__file__).with_name("format-1"), Path(".rag-quality/traces.duckdb")
DIES_MIDWAY = """
import os, signal, sys
from rag_quality.api import Project
from rag_quality.store.connection import Store
rows = Store.rows
def dying(store, sql):
    found = rows(store, sql)
    if sys.argv[1] in sql:
        os.kill(os.getpid(), signal.SIGKILL)
    return found
Store.rows = dying
Project().report()
"""


def write_sources():
    """60 turns, of which the first 20 are a day older; one bad row; and 4 traces, of which the first is a day older."""
    answers = ("[ok] Yes", "No", "[ok] Ask bob@internal.example.com", "[ok] Call 010-1234-5678")
    rows = [
        plain(
            *["hitl"] * (number % 5 == 0),
            id=f"kim@example.com/{number}" if number % 2 else f"turn-{number}",
            started_at=f"2026-11-0{1 if number < 20 else 2}T10:{number:02}:00Z",
            session_id=f"talk-{number // 3}",
            user_id="member-4711",
            question=f"I am member-4711 at 203.0.113.{number + 1}",
            answer=answers[number % 4],
            duration_ms=100 + number,
        )
        for number in range(60)
    ]
    spans = [span | {"start": START - 86_400, "end": START - 86_399} for span in trace(0)]
    spans += [span for number in (1, 2, 3) for span in trace(number)]
    return write([*rows, plain(id="bad", started_at="soon")]), write(map(langfuse, spans), "spans.jsonl")


@pytest.fixture(autouse=True)
def released_store(in_empty_folder):
    STORE.parent.mkdir()
    STORE.write_bytes(gzip.decompress((FIXTURE / "traces.duckdb.gz").read_bytes()))
    Path(f"{STORE}.key").write_text("0" * 32)
    shutil.copy(FIXTURE / "rag-quality.toml", ".")


def assert_whole(found):
    expected = json.loads((FIXTURE / "report.json").read_text())
    assert found["turns"] == expected["turns"]
    for name, figures in expected["metrics"].items():
        assert [found["metrics"][name][key] for key in ("count", "of", "value")] == figures, name
    rows = "select count(*), count(answer), (select count(*) from spans), (select count(*) from kept) from turns"
    assert Project().sql_rows(rows).rows == [(64, 43, 15, 21)]


def test_it_opens_whole_and_says_what_masking_may_have_changed(cli, report):
    assert_whole(found := report())
    assert any("before your rules read it" in note for note in found["notes"])
    assert Project().trace("kim@example.com/21").turn["answer"] == "No"
    assert cli("ingest", write([plain(started_at="2026-12-01")])).code == 0
    assert report()["turns"]["finished"] == 65


@pytest.mark.parametrize("after", ["alter table parts", "values ('format'", "commit", "table facts as"])
def test_the_migration_survives_a_kill(report, after):
    assert subprocess.run([sys.executable, "-c", DIES_MIDWAY, after]).returncode == -signal.SIGKILL
    assert_whole(report())


def test_its_sources_are_read_again_with_no_turn_doubled_or_unerased(cli, report):
    assert counts(report(), "leak") == (0, 64)
    assert cli("ingest", *write_sources()).code == 0
    found = report()
    assert (found["turns"]["finished"], counts(found, "leak")) == (64, (10, 64))
    assert not any("before your rules read it" in note for note in found["notes"])
    stored = Project().sql_rows("select answer, question from turns where question is not null").rows
    assert len(stored) == 43 and "member-4711" not in str(stored) and "203.0" not in str(stored)
    assert Project().trace("kim@example.com/21").turn["answer"] == "No"


def test_the_gate_does_not_pass_on_figures_that_masking_may_have_changed(cli):
    with Path("rag-quality.toml").open("a") as config:
        config.write('[gate]\nmin_turns = 5\nlimits.leak = "<= 0%"\n')
    cli("ingest", write([plain(answer="[ok] Yes") for _ in range(100)]))  # so that the bad row is under 1%
    checks = cli("check", "--as-of", "2026-11-03", "--format", "json").json["gate"]["checks"]
    assert [check["status"] for check in checks if "before your rules read it" in check["message"]] == ["inconclusive"]
