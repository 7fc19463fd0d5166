import json
import secrets
import shutil
import stat
import subprocess
from pathlib import Path

import duckdb
import pytest

from rag_quality.store import connection
from tests.questions import ago
from tests.rows import COMMAND, assert_matches_key, configure, counts, plain, read, write
from tests.spans import langfuse, otlp, trace

STORE = Path(".rag-quality/traces.duckdb")
SOURCE = 'source.path = "traces.jsonl"\n'
SIGNAL = "signals.rent = \"question like '%rent%'\"\nmetrics.rent.count = 'rent'\n"
OLD, RECENT = (secrets.token_urlsafe(9).replace("-", "x") for _ in range(2))


@pytest.fixture
def greppable(monkeypatch):
    """Compression would hide text from a search of the file, erased or not."""
    rows = connection.Store.rows

    def uncompressed(store, sql):
        return rows(store, sql.replace("= 'zstd'", "= 'uncompressed'").replace("= 'auto'", "= 'uncompressed'"))

    monkeypatch.setattr(connection.Store, "rows", uncompressed)


def on_disk(marker):
    return any(marker.encode() in file.read_bytes() for file in STORE.parent.iterdir())


def turns():
    def one(name, marker, days, question):
        events = [{"name": "hitl", "detail": marker, "attributes": {"reason": "profile", "said": marker}}]
        texts = {"question": f"{question} {marker}", "answer": marker, "note": marker}
        return plain(id=name, started_at=ago(days=days), **texts) | {"events": events}

    return [one("a", OLD, 40, "rent"), one("b", OLD, 35, "tax"), one("c", RECENT, 1, "rent")]


def test_erased_text_leaves_the_disk_and_never_comes_back(cli, report, greppable):
    configure(SOURCE + SIGNAL + 'signals.copy = "repeat(question, 9)"')
    write(rows := turns())
    before = report()["metrics"]
    STORE.with_name(STORE.name + ".cache").write_text(OLD)
    assert cli("prune", "--older-than", "30d", "--dry-run", "--format", "json").json["texts"] == 2 and on_disk(OLD)
    assert cli("prune", "--older-than", "30d", "--format", "json").json["texts"] == 2
    assert not on_disk(OLD) and on_disk(RECENT) and stat.S_IMODE(STORE.stat().st_mode) == 0o600
    assert report()["metrics"] == before
    write([*rows, rows[0] | {"updated_at": ago(days=0)}, rows[0] | {"id": "late"}])
    assert counts(report(), "rent", "hitl_profile") == [(3, 4), (4, 4)]
    assert not on_disk(OLD)


def test_rules_on_erased_turns(cli, report):
    configure(SOURCE + SIGNAL)
    write(turns())
    report()
    cli("prune", "--older-than", "38d")
    tax = "signals.tax = \"question like '%tax%'\"\nmetrics.tax.count = 'tax'\n"
    more = """
    metrics.not_tax.count = "not tax"
    metrics.late.count = "settled and not tax"
    metrics.from_kept.count = "rent and hitl_profile"
    metrics.by_name.count = "events.has('hitl')"
    metrics.by_detail.count = "events[1].detail is null"
    """
    configure(SOURCE + SIGNAL + tax + more)
    expected = {
        "rent": (2, 3),
        "tax": (1, 2),
        "not_tax": (1, 2),
        "late": (0, 2),
        "from_kept": (2, 3),
        "by_name": (3, 3),
        "by_detail": (0, 2),
    }
    assert counts(report(), *expected) == list(expected.values())
    assert [turn["id"] for turn in cli("traces", "tax", "--not", "--format", "json").json["turns"]] == ["c"]
    cli("prune", "--older-than", "30d")
    configure(SOURCE)
    report()
    configure(SOURCE + SIGNAL + tax + more + 'metrics.newest.count = "tax or rent"')
    assert counts(report(), *expected, "newest") == [*expected.values(), (2, 2)]
    assert cli("traces", "--id", "a").code == cli("rules").code == 0


def test_the_answer_key_holds_after_erasing_and_a_rebuild(cli, report, simulated):
    shutil.copy(simulated[0], "traces.jsonl")
    configure(SOURCE)
    report()
    assert cli("prune", "--older-than", "0d", "--format", "json").json["texts"] == len(read("traces.jsonl"))
    configure(SOURCE + SIGNAL)
    result = report()
    assert_matches_key(result["metrics"], simulated[1])
    assert result["metrics"]["rent"]["value"] is None
    assert cli("report", "--examples", "-o", "page.html").code == cli("guardrails").code == 0


def test_spans_go_too(cli, report, greppable):
    spans = [span | {"input": span.get("input", {}) | {"context": OLD}} for span in trace(1)]
    configure(SOURCE)
    write([otlp(*spans)])
    before = report()["metrics"]
    assert on_disk(OLD)
    cli("prune", "--older-than", "0d")
    write([otlp(*spans), otlp(*spans[:1])])
    assert report()["metrics"] == before and not on_disk(OLD)


def test_whole_turns_go_and_stay_gone(cli, report, greppable):
    configure(SOURCE)
    write(rows := turns())
    report()
    assert cli("prune", "--before", ago(days=38), "--turns", "--format", "json").json["turns"] == 1
    write([*rows, plain(started_at="1970-01-02T00:00:00Z")])
    assert [report()["turns"][key] for key in ("finished", "rejected")] == [2, 1]


@pytest.mark.parametrize(
    ("setting", "left"),
    [
        ("", ["a", "b", "c"]),
        ("retention.text = '30d'", [None, None, "c"]),
        ("retention = {text = '7d', turns = '38d'}", [None, "c"]),
    ],
)
def test_retention_is_applied_at_each_ingest(cli, greppable, setting, left):
    configure(setting)
    assert cli("ingest", write(turns())).code == 0
    assert on_disk(OLD) == (not setting)
    found = cli("sql", "select if(question is null, null, id) from turns order by id", "--format", "json").json
    assert [row[0] for row in found["rows"]] == left


@pytest.mark.parametrize(("setting", "is_kept"), [("", False), ("retention.text = 'forever'", True)])
def test_a_prompt_log_keeps_its_text_for_seven_days(cli, greppable, setting, is_kept):
    configure(SOURCE + setting)
    write(
        [
            {"ts": ago(days=days), "session_id": "s", "prompt": text, "cwd": "/"}
            for text, days in ((OLD, 8), (RECENT, 6))
        ]
    )
    assert OLD in cli("sql", "from turns", "traces.jsonl", "--format", "json").out  # a one-off keeps nothing anyway
    assert cli("report").code == 0
    assert (on_disk(OLD), on_disk(RECENT)) == (is_kept, True)


def test_a_rewrite_that_was_cut_short_is_finished_by_the_next_command(cli, monkeypatch, greppable):
    cli("ingest", write(turns()))
    with monkeypatch.context() as patch:
        patch.setattr(connection, "_finish", lambda *_: None)
        cli("prune", "--older-than", "30d")
    Path(f"{STORE}.rewrite").write_text(OLD)
    assert cli("report").code == 0 and not on_disk(OLD)


def test_prunes_and_ingests_at_once_lose_nothing(cli):
    cli("ingest", write(turns()))
    commands = [["prune", "--older-than", f"{days}d"] for days in (38, 30)]
    commands += [["ingest", write([plain(started_at=ago(days=days))], f"{days}.jsonl")] for days in (2, 50)]
    processes = [subprocess.Popen([COMMAND, *command]) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    with duckdb.connect(STORE, read_only=True) as store:
        assert store.sql("select count(*), count(question) from turns").fetchall() == [(5, 1)]


def test_prune_erases_nothing_unless_told_what(cli):
    assert cli("prune", "--older-than", "1d").fails_with("no store")
    cli("ingest", write(turns()))
    assert cli("prune").fails_with("--older-than")
    assert cli("prune", "--turns").fails_with("--older-than")
    assert cli("prune", "--before", "2099-01-01").fails_with("future")
    assert cli("prune", "--older-than", "30").fails_with("not a duration")


def test_sql_works_when_its_own_catch_up_erases_text(cli):
    configure(f'retention.text = "1d"\nsource.path = "{write([plain(question="old news")])}"')
    assert cli("sql", "select question from turns", "--format", "json").json["rows"] == [[None]]


def test_one_users_text_is_erased_for_good(cli, report, greppable):
    def rows(user, marker, name):
        spans = [span | {"output": {"answer": marker}} for span in trace(len(user))]
        return [plain(("step", {"said": marker}), id=name, user_id=user, question=f"rent {marker}")], [
            langfuse(span) | {"user_id": user if span["parent"] is None else None} for span in spans
        ]

    configure('source.path = "*.jsonl"\n' + SIGNAL)
    (mine, my_spans), (theirs, their_spans) = rows("kim", OLD, "a"), rows("other", RECENT, "b")
    write([*mine, *theirs, plain(user_id="kim", started_at=OLD)])
    write(my_spans + their_spans, "spans.jsonl")
    before = report()["metrics"]
    assert cli("prune", "--user", "kim", "--dry-run", "--format", "json").json["texts"] == 2 and on_disk(OLD)
    assert cli("prune", "--user", "kim", "--format", "json").json["texts"] == 2
    assert not on_disk(OLD) and on_disk(RECENT) and not on_disk("kim ") and report()["metrics"] == before
    write([*theirs, *mine, mine[0] | {"id": "later"}, plain(user_id="kim", started_at=OLD)])
    write(their_spans + my_spans, "spans.jsonl")
    assert counts(report(), "rent") == (3, 5)
    assert not on_disk(OLD) and on_disk(RECENT)
    assert cli("prune", "--user", "kim", "--turns").fails_with("--user")


def test_what_rejected_rows_quote_is_erased(cli, report, greppable):
    configure(SOURCE)
    old, recent = (plain(started_at=ago(days=days), status=marker) for days, marker in ((40, OLD), (1, RECENT)))
    write(rows := [*turns()[2:], old, recent, plain(started_at=OLD)])
    report()
    cli("prune", "--older-than", "30d")
    causes = [reject["cause"] for reject in report()["rejects"]]
    assert not on_disk(OLD) and [RECENT in cause for cause in causes] == [False, True, False]
    write(rows[::-1])
    assert report()["rows"]["rejected"] == 3 and not on_disk(OLD)


def hook(prompt):
    subprocess.run([COMMAND, "hook"], input=json.dumps({"prompt": prompt}).encode(), check=True)


def log_with_an_old_prompt(days):
    hook(f"explain {OLD}")
    log = STORE.with_name("prompts.jsonl")
    write([row | {"timestamp": ago(days=days)} for row in read(log)], log)
    return log


@pytest.mark.parametrize(
    ("setting", "is_kept"),
    [(None, False), ("", False), ('retention.text = "30d"', True), ('retention.text = "forever"', True)],
)
def test_the_hook_erases_old_prompts_from_its_log(report, setting, is_kept):
    if setting is not None:
        configure(setting)
    log = log_with_an_old_prompt(days=8)
    hook(f"explain {RECENT}")
    assert (OLD in log.read_text(), RECENT in log.read_text()) == (is_kept, True)
    assert report(log)["turns"]["finished"] == 1 + is_kept


@pytest.mark.parametrize(("days", "command"), [(8, ["ingest"]), (3, ["prune", "--older-than", "2d"])])
def test_the_hooks_log_is_erased_with_the_store(cli, report, greppable, days, command):
    configure('source.path = ".rag-quality/prompts.jsonl"')
    log_with_an_old_prompt(days)
    cli("ingest")
    assert cli(*command).code == 0 and not on_disk(OLD)
    assert report()["turns"]["finished"] == 1


def test_another_programs_log_is_never_changed(cli):
    source = write([{"display": f"explain {OLD}", "prompt": OLD, "timestamp": ago(days=9), "pastedContents": {}}])
    before = Path(source).read_bytes()
    cli("ingest", source)
    assert cli("prune", "--older-than", "1d").code == 0 and Path(source).read_bytes() == before


def test_an_erased_users_later_turn_may_finish_and_keeps_no_label_of_its_own(cli, report, greppable):
    configure(SOURCE + 'metrics.asked.share = "question"')
    write(rows := [plain(user_id=user, question=text) for user, text in (("kim", OLD), ("kim", "Hi"), ("lee", "Hi"))])
    report()
    assert "No stored turn" in cli("prune", "--user", "KIM").err
    cli("prune", "--user", "kim")
    assert counts(report(), "asked.Hi", "asked.erased") == [(2, 3), (1, 3)] and not on_disk(OLD)
    for status in ("running", "failed"):
        write([*rows, plain(id="later", user_id="kim", question=OLD, status=status)])
        found = report()
    assert counts(found, "failed") == (1, 4) and not on_disk(OLD)


def test_a_trace_id_that_is_used_again_after_an_erasure_makes_a_new_turn(cli, report):
    configure(SOURCE)
    first = trace(0)
    later = [span | {key: span[key] + 5 * 86_400 for key in ("start", "end")} for span in trace(1)]
    write(map(langfuse, first))
    report()
    cli("prune", "--before", "2026-11-03")
    write(map(langfuse, first + [span | {"trace": first[0]["trace"]} for span in later]))
    assert report()["turns"]["finished"] == 2
    assert cli("sql", "select count(answer) from turns", "--format", "json").json["rows"] == [[1]]


def test_a_turn_that_was_running_when_its_user_was_erased_may_finish(cli, report, greppable):
    configure(SOURCE)
    write([running := plain(id="a", user_id="kim", question=OLD, status="running"), other := plain()])
    report()
    cli("prune", "--user", "kim")
    assert not on_disk(OLD)
    write([other, running, running | {"status": "failed"}])
    assert counts(report(), "failed") == (1, 2) and not on_disk(OLD)
