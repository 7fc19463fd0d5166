"""Masking changes no figure: rules read each turn as it was logged, or say that they could not."""

import hashlib
import json
from pathlib import Path

import pytest

from rag_quality.api import Project
from tests.questions import ago
from tests.rows import as_sqlite, configure, counts, plain, write
from tests.spans import LINES, langfuse, trace

INTERNAL = r"contracts.private.never_matches = '@internal\.example\.com'" + "\n"
HELPLINE = 'contracts.helpline.contains = "010-1234-5678"\n'
SOURCE = 'source.path = "traces.jsonl"\n'


@pytest.fixture(params=["one-off", "store"])
def figures(request, report, cli):
    def call(*sources):
        if request.param == "one-off":
            return report(*sources)
        assert (outcome := cli("ingest", *sources)).code == 0, outcome.err
        return report()

    return call


def answers(leaks=3, others=2):
    texts = ["Ask bob@internal.example.com"] * leaks + ["Ask the desk"] * others
    return [plain(id=f"t{place}", answer=text, started_at=ago(hours=2)) for place, text in enumerate(texts)]


def left_out(found):
    return [note for note in found["notes"] if "masked before" in str(note)]


def test_a_contract_sees_what_is_masked(figures):
    configure(INTERNAL)
    assert counts(figures(write(answers())), "format_compliance") == (2, 5)


def test_a_contract_finds_the_number_that_it_requires(figures):
    configure(HELPLINE)
    rows = [plain(answer="Call 010-1234-5678"), plain(answer="Call 010-1234-5679")]
    assert counts(figures(write(rows)), "format_compliance") == (1, 2)


def test_the_gate_fails(cli):
    configure(INTERNAL + 'gate.limits.format_compliance = ">= 90%"')
    assert cli("check", write(answers(40, 40))).code == 1


def test_a_user_with_a_tools_name(figures, report, cli):
    configure('permissions.allowed_tools = ["support"]')
    source = write(
        [plain(("tool_call", {"tool": tool}), user_id="support") for tool in ("support", "support", "shell")]
    )
    assert counts(figures(source), "permission_violation") == (1, 3)
    cli("ingest", source)
    Path(source).unlink()
    configure('permissions.blocked_tools = ["support"]')
    assert counts(report(), "permission_violation") == (2, 3)


def test_calls_that_differ_only_in_what_is_masked(figures):
    def calls(*addresses):
        return plain(*(("tool_call", {"tool": "mail", "args": {"to": address}}) for address in addresses))

    rows = [calls("Kim@example.com", "kim@example.com"), calls("kim@example.com", "kim@example.com")]
    assert counts(figures(write(rows)), "duplicate_tool_call") == (1, 2)


@pytest.mark.parametrize(
    "condition",
    [
        "user_id = 'member-4711'",
        "session_id like 'member-4711%'",
        "id like 'kim@%'",
        "contains(question, 'member-4711')",
        "(attributes ->> 'contact') = 'kim@example.com'",
        "len(events.having_attribute('to', 'kim@example.com')) > 0",
        "route = 'to kim@example.com'",
    ],
)
def test_every_field_is_read_as_it_was_logged(figures, condition):
    configure(f'metrics.mine.count = "{condition}"')
    ids = {"id": "kim@example.com/1", "user_id": "member-4711", "session_id": "member-4711/1"}
    texts = {"question": "I am member-4711", "contact": "kim@example.com", "route": "to kim@example.com"}
    rows = [plain(("mail", {"to": "kim@example.com"}), **ids, **texts), plain("mail", question="Hello")]
    assert counts(figures(write(rows)), "mine") == (1, 2)


@pytest.mark.parametrize("form", LINES)
def test_spans_are_read_as_they_were_logged(figures, form):
    configure("""metrics.mine.count = "question = 'Rent help? kim@example.com' and user_id = 'member-4711'" """)
    source = write(line for number in range(3) for span in trace(number) for line in LINES[form](span))
    assert counts(figures(source), "mine") == (3, 3)


def test_text_valued_signals_are_masked_and_still_tell_values_apart(figures):
    configure("""signals = { who = "user_id", words = "string_split(answer, ' ')" }
        metrics = { contact.share = "split_part(answer, ' ', 2)", asker.share = "who" }""")
    rows = [plain(user_id=user, answer=f"Ask {user}@example.com") for user in ("kim", "kim", "lee")]
    found = figures(write(rows))
    for family in ("contact.", "asker."):
        assert sorted(own["count"] for name, own in found["metrics"].items() if name.startswith(family)) == [1, 2]
    assert "kim" not in json.dumps(found) + str(Project().sql_rows("from facts", "traces.jsonl").rows)


@pytest.mark.parametrize("kind", ["configured", "named", "database"])
def test_a_new_rule_reads_the_source_again(cli, report, kind):
    setting = {"configured": SOURCE, "named": "", "database": f'source.url = "{as_sqlite(answers())}"\n'}[kind]
    configure(setting)
    write(answers())
    assert cli("ingest", *["traces.jsonl"] * (kind == "named")).code == 0
    configure(setting + INTERNAL)
    found = report()
    assert (counts(found, "format_compliance"), left_out(found)) == ((2, 5), [])
    assert (found["rows"]["read"], found["rows"]["turns"]) == (5, 5)
    assert "read again" not in cli("report").err


def test_a_new_rule_reads_spans_again(cli, report):
    spans = [span for number in range(3) for span in trace(number)]
    cli("ingest", write(map(langfuse, spans[::2]), "a.jsonl"), write(map(langfuse, spans[1::2]), "b.jsonl"))
    configure("""metrics.mine.count = "contains(question, 'kim@')" """)
    found = report()
    assert (counts(found, "mine"), found["rows"]["read"], left_out(found)) == ((3, 3), 15, [])


def test_without_its_source_a_new_rule_leaves_out_masked_turns_and_says_so(cli, report):
    cli("ingest", write(rows := answers(3, 60)))
    Path("traces.jsonl").unlink()
    configure(INTERNAL + 'gate.limits.format_compliance = ">= 100%"\nmetrics.asked.count = "question is not null"')
    found = report()
    assert counts(found, "format_compliance", "asked", "failed") == [(60, 60), (0, 63), (0, 63)]
    assert len(left_out(found)) == 1 and "format_compliance (3 in all)" in str(left_out(found))
    assert cli("check").code == 3
    cli("ingest", write(rows, "restored.jsonl"))
    assert (counts(report(), "format_compliance"), left_out(report())) == ((60, 63), [])
    assert cli("check").code == 1


def test_no_sync_reads_no_source_and_the_next_command_does(cli, report):
    configure(SOURCE)
    cli("ingest", write(answers()))
    configure(SOURCE + INTERNAL)
    assert counts(report("--no-sync"), "format_compliance") == (2, 2)
    assert counts(report(), "format_compliance") == (2, 5)


def test_a_file_that_was_replaced_is_not_read_unasked(cli, report):
    cli("ingest", write(answers()))
    write([plain(answer="Other traffic")])
    configure(INTERNAL)
    assert report()["turns"]["finished"] == 5 and left_out(report())


def test_a_rule_keeps_its_values_when_others_change(cli, report):
    leak = """signals.leak = "contains(answer, '@internal')"\n"""
    configure(INTERNAL + leak)
    cli("ingest", write(answers()))
    Path("traces.jsonl").unlink()
    configure(INTERNAL + leak + 'metrics.leak.count = "leak"\ntimezone = "Asia/Seoul"')
    found = report()
    assert (counts(found, "format_compliance", "leak"), left_out(found)) == ([(2, 5), (3, 5)], [])


def test_a_turn_keeps_its_values_when_it_is_scored_later(cli, report):
    configure(INTERNAL)
    cli("ingest", write(answers()))
    Path("traces.jsonl").unlink()
    cli(
        "ingest", write([{"trace_id": "t0", "name": "faithfulness", "value": 1, "dataType": "NUMERIC"}], "scores.jsonl")
    )
    found = report()
    assert (counts(found, "format_compliance"), left_out(found)) == ((2, 5), [])
    assert found["metrics"]["score.faithfulness"]["of"] == 1


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_trace_that_arrives_in_two_ingests(cli, report, is_kept):
    configure("""metrics.mine.count = "contains(question, 'kim@') and len(events) = 5" """)
    root, *children = map(langfuse, trace(0))
    cli("ingest", write([root], "first.jsonl"))
    if not is_kept:
        Path("first.jsonl").unlink()
    cli("ingest", write(children, "second.jsonl"))
    found = report()
    assert (found["metrics"]["mine"]["count"] or 0, found["metrics"]["mine"]["of"] or 0) == (is_kept, is_kept)
    assert bool(left_out(found)) is not is_kept


@pytest.mark.parametrize("user", ["member-4711", "alice", "47110815", "홍길동"])
def test_user_ids_are_hidden_in_questions_and_answers(cli, user):
    root, *children = trace(0)
    said = {"input": {"question": f"I am {user}."}, "output": {"answer": f"Hello\n{user}, malice aside"}}
    spans = [
        langfuse(root | said) | {"user_id": user},
        *(langfuse(span | said) | {"user_id": None} for span in children),
    ]
    row = plain(("step", {"by": user}), user_id=user, question=f"I am {user}.", answer=f"Hello\n{user}, malice aside")
    cli("ingest", write([row]), write(spans, "spans.jsonl"))
    stored = str([Project().sql_rows(f"from {table}").rows for table in ("turns", "spans")])
    assert user not in stored.replace("malice", "") and stored.count("malice aside") >= 7


def test_ids_with_an_address_have_a_keyed_hash_and_are_found_as_logged(cli, report):
    logged = "kim@example.com/1"
    source = write([plain(("judge", {"scores": {"tone": 9}}), id=logged, answer="Mine")])
    for store in ("one.duckdb", "two.duckdb"):
        cli("ingest", source, "--store", store)
    one, two = (
        Project(store=store).sql_rows("select id from turns").rows[0][0] for store in ("one.duckdb", "two.duckdb")
    )
    assert len({one, two, logged, hashlib.md5(logged.encode()).hexdigest()}) == 4
    assert Project(store="one.duckdb").trace(logged).turn["id"] == one
    configure("judge.pass_score = 5")
    for name in (logged, one):
        Path("labels.csv").write_text(f"id,verdict\n{name},fail\n")
        assert Project(store="one.duckdb").guardrails(labels="labels.csv").metrics["false_pass"].count == 1
    Path("labels.csv").write_text(f"id,verdict\n{logged},fail\n")
    assert Project().guardrails(source, labels="labels.csv").metrics["false_pass"].count == 1


def test_turns_that_were_left_out_stay_so_once_they_are_erased(cli):
    cli("ingest", write(answers(50, 50)))
    Path("traces.jsonl").unlink()
    configure(rules := INTERNAL + 'gate.limits.format_compliance = ">= 90%"\n')
    assert cli("check").code == 3
    cli("prune", "--older-than", "1h")
    configure(rules + 'signals.slow = "duration_ms > 4"')
    assert cli("check").code == 3


def test_a_limit_cannot_pass_on_the_turns_that_an_erased_user_leaves(cli, report):
    cli("ingest", write([row | {"user_id": "kim" if "@" in row["answer"] else "lee"} for row in answers(50, 50)]))
    cli("prune", "--user", "kim")
    configure(INTERNAL + 'gate.limits.format_compliance = ">= 90%"')
    assert cli("check").code == 3 and any("erased" in note for note in report()["notes"])


def tool_spans(*arguments):
    root, tool, *_ = trace(0)
    calls = [tool | {"id": f"call-{place}", "input": given} for place, given in enumerate(arguments)]
    return [langfuse(span) for span in (root, *calls)]


def test_calls_that_masking_makes_alike_stay_apart(cli, report):
    cli("ingest", write(tool_spans({"user_id": "alice"}, {"user_id": "bobby"})))
    Path("traces.jsonl").unlink()
    configure('signals.slow = "duration_ms > 4"')
    assert counts(report(), "duplicate_tool_call") == (0, 1)
    cli("ingest", write([{"trace_id": trace(0)[0]["trace"], "name": "tone", "value": 1, "dataType": "NUMERIC"}]))
    found = report()
    assert (counts(found, "duplicate_tool_call"), left_out(found)) == ((0, 1), [])


def test_a_repeated_call_that_arrives_late_is_counted(cli, report):
    *first, second = tool_spans({"to": "kim@example.com"}, {"to": "kim@example.com"})
    cli("ingest", write(first, "first.jsonl"))
    cli("ingest", write([second], "second.jsonl"))
    assert counts(report(), "duplicate_tool_call") == (1, 1)


def test_cases_are_matched_by_their_questions_as_logged(cli):
    rows = [plain(question=f"What does account-{number:04} owe?", answer="Nothing") for number in range(40)]
    named = [row | {"id": f"r{number}", "user_id": f"account-{number:04}"} for number, row in enumerate(rows)]
    found = cli("compare", write(named), "--baseline", write(rows, "before.jsonl"), "--format", "json").json
    assert found["comparisons"][0]["cases"]["matched"] == 40


@pytest.mark.parametrize("user", ["mark", "CORP\\nmeier", "member-4711"])
def test_a_users_id_is_in_no_stored_field(cli, user):
    events = [("tool_call", {"tool": "to_markdown", "for": user}), f"lookup {user}" if "-" in user else "lookup"]
    row = plain(*events, user_id=user, session_id=f"{user}-20270103", question=f"I am {user}", contact=user)
    outcome = cli("ingest", write([row, plain(user_id=user, status=f"by {user}"), plain(id="whatsapp:+14155552671:1")]))
    stored = str([Project().sql_rows(f"from {table}").rows for table in ("turns", "rejects")]) + outcome.err
    assert user[-4:] not in stored.replace("to_markdown", "") and "4155552671" not in stored


def test_a_user_who_is_named_later_is_hidden_in_the_spans_stored_before(cli):
    root, *children = trace(0)
    said = {"input": {"question": "I am member-4711"}, "talk": "member-4711-chat"}
    cli("ingest", write([langfuse(span | said) | {"user_id": None} for span in children], "first.jsonl"))
    assert cli("ingest", write([langfuse(root | said)], "second.jsonl")).code == 0
    stored = str([Project().sql_rows(f"from {table}").rows for table in ("turns", "spans")])
    assert "I am " in stored and "member-4711" not in stored


def test_a_turns_user_is_hidden_in_its_events_from_another_file(cli):
    event = {"trace_id": "a", "event": "tool_call", "timestamp": "2026-11-02T10:00:01Z", "args": "for member-4711"}
    cli("ingest", write([plain(id="a", user_id="member-4711", answer="Yes")]), write([event], "events.jsonl"))
    stored = str([Project().sql_rows(f"from {table}").rows for table in ("turns", "spans")])
    assert stored.count("for ") == 2 and "member-4711" not in stored


def test_a_log_that_has_grown_is_read_whole_when_it_is_named_again(cli, report):
    cli("ingest", write(rows := answers()))
    write([*rows, plain(answer="Fine")])
    configure(INTERNAL)
    assert counts(report(), "format_compliance") == (2, 2)
    cli("ingest", "traces.jsonl")
    assert counts(report(), "format_compliance") == (3, 6)
