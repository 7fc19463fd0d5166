"""A one-off leaves no text behind, and its shortcut gives the store's figures."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from rag_quality.api import Project
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from rag_quality.sources.base import BATCH_BYTES
from tests.rows import COMMAND, assert_matches_key, configure, counts, plain, read, write
from tests.spans import langfuse, trace

FILLER = "Words to make the source long. " * 100
LONG = 2 * BATCH_BYTES // len(FILLER)
ENDLESS = 'signals.endless = "(select count(*) from range(10000000000000) where range % 7 = len(answer)) > 0"\n'


def long_source(last=(), **columns):
    return write([*(plain("route", answer=FILLER, **columns) for _ in range(LONG)), *last])


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_however_it_ends_nothing_is_left(tmp_path, number):
    (scratch := tmp_path / "scratch").mkdir()
    configure(ENDLESS)
    source = write([plain(answer="Yes")])
    command = subprocess.Popen(
        [COMMAND, "report", source], env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    )
    wait_until(lambda: any("once.duckdb (deleted)" in name for name in open_files(command.pid)))
    assert not [file for file in scratch.rglob("*") if file.is_file()]
    command.send_signal(number)
    assert command.communicate(timeout=60)[1] == b""
    assert command.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}.get(number, command.returncode or None)
    wait_until(lambda: not list(scratch.iterdir()))


def open_files(pid):
    return subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout.splitlines()


def test_a_report_holds_no_question_or_answer(simulated):
    with Project()._workspace.reading([simulated[0]], needed="none") as (store, _):
        held = store.value("select string_agg(turn::varchar) from logged_turns as turn")
    first = json.loads(simulated[0].read_text().partition("\n")[0])
    assert first["id"] in held and first["question"] not in held and first["answer"][:30] not in held


def test_the_shortcut_matches_the_answer_key(report, simulated):
    assert simulated[0].stat().st_size > 2 * BATCH_BYTES
    assert_matches_key(report(simulated[0])["metrics"], simulated[1])


def test_a_score_that_first_appears_late(report):
    source = long_source([plain(("judge", {"scores": {"faithfulness": 0.25}}), answer="Yes")])
    assert report(source)["metrics"]["score.faithfulness"]["value"] == 0.25


def test_a_pack_that_shows_itself_late(report):
    configure('signals.unsure = "low_confidence"\nmetrics.unsure.count = "unsure"')
    rows = [plain(answer=FILLER) for _ in range(LONG)] + [plain("검색 신뢰도 부족 — HITL 전환", answer="Yes")]
    found = report(write(rows))
    assert (found["pack"], counts(found, "unsure")) == ("welfare-ai", (1, LONG + 1))


def test_scores_in_a_second_file(report):
    configure("""metrics.both.count = "contains(answer, 'kim@') and events.has('judge')" """)
    source = long_source([plain(id="mine", answer="kim@example.com")])
    scores = write([{"trace_id": "mine", "name": "faithfulness", "value": 1, "dataType": "NUMERIC"}], "z-scores.jsonl")
    assert counts(report(source, scores), "both") == (1, LONG + 1)


def test_a_rule_that_fails_late_is_named_and_quotes_nothing_personal(cli):
    configure('signals.number = "question::integer"')
    outcome = cli("report", long_source([plain(question="kim@example.com")], question="1"))
    assert outcome.fails_with("signals.number", "convert") and "kim@" not in outcome.err


def test_a_rule_need_not_suit_a_version_that_is_replaced(report):
    configure('metrics.number.mean = "question::integer"')
    versions = [plain(id="a", question="…", status="running"), plain(id="a", question="1")]
    assert report(long_source(versions, question="1"))["metrics"]["number"]["value"] == 1


@pytest.mark.parametrize(
    "command",
    [
        ("traces", "answered"),
        ("traces", "--id", "kim@example.com/1"),
        ("report", "--by", "copy"),
        ("report", "--examples", "-o", "page.html"),
        ("sql", "from turns join facts using (seq) order by seq desc limit 1"),
    ],
)
def test_what_is_shown_is_masked(cli, command):
    configure('signals.copy = "question"\ncontracts.short.starts_with = "Words"')
    text = "I am member-4711, kim@example.com"
    source = long_source(
        [plain(id="kim@example.com/1", user_id="member-4711", question=text, answer=text, started_at="2026-11-03")]
    )
    outcome = cli(*command, source)
    shown = Path("page.html").read_text() if "-o" in command else outcome.out
    assert "I am " in shown and "kim@" not in shown and "member-4711" not in shown


def test_spans_are_masked_when_shown(cli):
    shown = cli("sql", "from spans", write(map(langfuse, trace(0))), "--format", "json").out
    assert "Rent help?" in shown and "kim@" not in shown and "member-4711" not in shown


def test_an_id_that_one_command_shows_is_found_by_the_next(cli):
    source = write([plain(id="kim@example.com/1", answer="Mine"), plain(status="failed")])
    shown = cli("traces", "answered", source, "--format", "json").json["turns"][0]["id"]
    assert (
        "kim" not in shown and cli("traces", "--id", shown, source, "--format", "json").json["turn"]["answer"] == "Mine"
    )


@pytest.mark.parametrize("vocabulary", ["welfare-ai", "standard"])
def test_the_shortcut_gives_every_fact_that_the_whole_text_does(vocabulary):
    configure(
        """metrics.mine.count = "events.has('my_event') or contains(question, '1')"\nmetrics.mine.better = "lower" """
    )
    write_traces(Path("traces.jsonl"), Plan(turns=3000, guardrails=vocabulary == "standard"), vocabulary)
    rows = read("traces.jsonl")
    write([*rows, rows[0] | {"id": "mine", "session_id": "mine", "events": [{"name": "my_event"}]}])
    assert Path("traces.jsonl").stat().st_size > 2 * BATCH_BYTES
    found = []
    for needed in ("none", "all"):
        with Project()._workspace.reading(["traces.jsonl"], needed=needed) as (store, _):
            found.append(
                store.rows(
                    "select facts from (select * exclude (seq) from facts) as facts order by started_at, conversation"
                )
            )
    pairs = [(quick, whole) for (quick,), (whole,) in zip(*found, strict=True)]
    assert {(name, quick[name]) for quick, whole in pairs for name in whole if quick[name] != whole[name]} == set()
