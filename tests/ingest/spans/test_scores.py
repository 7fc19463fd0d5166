import json

import pytest

from rag_quality.ingest.spans.scores import score_row
from tests.ingest.spans.reading import CASES, WRITTEN, at, fates, ingested, scores, turns
from tests.rows import configure, plain, write

TURN = {"id": "t", "started_at": at(0), "question": "q", "answer": "a"}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("files", "expected", "attached_and_unmatched"),
    [
        (["turns.jsonl", "feedback.csv"], [{"thumbs": 1}, {"thumbs": 0}, {}, {}], (2, 2)),
        (["langfuse-observations.json", "langfuse-v3-scores.jsonl"], [{"faithfulness": 0.2}], (1, 0)),
        (["otlp-structured-messages.json", "otlp-evaluation-log.json"], [{"relevance": 0.2}], (1, 0)),
    ],
)
def test_scores_join_in_either_order(files, expected, attached_and_unmatched, order):
    project = ingested(*(CASES / name for name in files[::order]))
    assert (scores(project), fates(project)) == (expected, attached_and_unmatched)


def test_scores_keep_their_own_scales():
    assert scores(ingested(CASES / "two-scales.jsonl")) == [{"faithfulness": 0.9, "stars": 5}, {"faithfulness": 0.9}]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"thumbs": "👎"}, ("thumbs", 0, False)),
        ({"thumbs": -1}, ("thumbs", 0, False)),
        ({"helpful": True}, ("helpful", 1, True)),
        ({"rating": "thumbs_up"}, ("rating", 1, True)),
        ({"rating": 1, "feedback": "too slow"}, ("rating", 1, None)),
        ({"rating": "4,5"}, ("rating", 4.5, None)),
        ({"feedback": {"rating": 2, "comment": "no"}}, ("feedback", 2, None)),
        ({"thumbs_down": True}, ("thumbs_down", 1, None)),
        ({"name": "negative_user_feedback", "value": 1, "dataType": "BOOLEAN"}, ("negative_user_feedback", 1, None)),
        ({"name": "user-feedback", "value": 0, "dataType": "BOOLEAN"}, ("user-feedback", 0, False)),
        ({"name": "needs_review", "value": True, "source": "ANNOTATION"}, ("needs_review", 1, None)),
        ({"name": "accuracy", "value": 1, "source": "ANNOTATION"}, ("accuracy", 1, None)),
        ({"name": "check", "annotator_kind": "HUMAN", "result": {"label": "fail"}}, ("check", 0, False)),
    ],
)
def test_a_persons_score_passes_only_if_it_is_a_verdict(row, expected):
    [event] = score_row(json.dumps({"trace_id": "t"} | row))["events"]
    found = json.loads(event["attributes"])
    assert (event["name"], found["name"], found["score"], found["passed"]) == ("human_label", *expected)


@pytest.mark.parametrize(
    ("row", "value", "label"),
    [
        ({"score": 0.5}, {"score": 0.5}, None),
        ({"name": "toxic", "value": False, "dataType": "BOOLEAN"}, {"toxic": 0}, None),
        ({"name": "topic", "value": 2, "stringValue": "tax", "dataType": "CATEGORICAL"}, {"topic": None}, "tax"),
        ({"name": "topic", "value": "tax", "dataType": "CATEGORICAL"}, {"topic": None}, "tax"),
        ({"key": "rating", "score": 3, "value": "fair", "feedback_source": {"type": "model"}}, {"rating": 3}, "fair"),
    ],
)
def test_any_other_score_is_a_judges(row, value, label):
    [event] = score_row(json.dumps({"trace_id": "t"} | row))["events"]
    found = json.loads(event["attributes"])
    assert (event["name"], found["scores"], found["label"]) == ("judge", value, label)


def test_a_score_leaves_its_turn_as_it_was_and_a_newer_one_replaces_it():
    configure('[source.columns]\nroute = "upper(intent_name)"\nduration_ms = "took"')
    row = plain("route", ("judge", {"scores": {"own": 1}}), **TURN, intent_name="faq", took=50)
    score = {"id": "s", "trace_id": "t", "name": "tone", "value": 1, "created_at": at(9)}
    project = ingested([score], [row], [score], [score | {"value": 2, "updated_at": at(20)}])
    assert turns(project, "route, duration_ms, events.names()") == [("FAQ", 50, ["route", "judge", "judge"])]
    assert scores(project) == [{"tone": 2}]


def test_feedback_goes_to_the_last_turn_with_its_id_that_had_started():
    rows = [TURN | {"started_at": at(start)} for start in (0, 100)]
    given = [{"trace_id": "t", "rating": rating, "created_at": at(moment)} for rating, moment in ((2, 99), (5, 150))]
    assert scores(ingested(rows, given)) == [{"rating": 2}, {"rating": 5}]


def test_feedback_may_name_another_id_on_the_turns_row():
    assert scores(ingested([{"trace_id": "abc", "stars": 4}], [TURN | {"trace_id": "abc"}])) == [{"stars": 4}]


def test_feedback_in_a_log_neither_makes_a_turn_nor_lengthens_one():
    lines = [{"ts": at(moment), "trace_id": "t", "event": name} for moment, name in ((0, "start"), (2, "end"))]
    lines += [{"ts": at(90), "trace_id": trace, "event": "feedback", "thumbs": "down"} for trace in ("t", "gone")]
    project = ingested(lines)
    assert (turns(project, "duration_ms"), scores(project), fates(project)) == ([(2000,)], [{"thumbs": 0}], (2, 1))


def test_odd_rows_and_late_columns_among_scores(report):
    given = [{"trace_id": f"other-{number}", "rating": 3} for number in range(300)]
    given += [
        {"trace_id": "t", "thumbs": "up", "comment": "ring 010-1234-5678", "user_id": "member-4711", "ts": "soon"},
        {"trace_id": "t", "name": "note", "value": "ask kim@example.com"},
        {"trace_id": "t", "rating": None},
        {"rating": 5},
        "{broken",
    ]
    project = ingested([TURN], write(given, "given.jsonl"))
    assert (scores(project), fates(project)) == ([{"thumbs": 1, "note": None}], (2, 300))
    assert [(reject["line"], reject["cause"]) for reject in report()["rejects"]] == [
        (304, "a score has no trace id or span id"),
        (305, "broken JSON"),
    ]
    stored = str([project.sql_rows(f"from {table}").rows for table in ("turns", "spans")])
    assert not any(secret in stored for secret in ("kim@", "1234-5678", "member-4711"))


@pytest.mark.parametrize(("logs", "answer"), [("genai-logs.json", "Thirty days."), ("genai-console.txt", None)])
def test_evaluations_as_the_opentelemetry_sdk_logs_them(logs, answer):
    project = ingested(WRITTEN / logs, WRITTEN / "genai-spans.json")
    assert turns(project, "input_tokens, answer") == [(100, answer)]
    assert scores(project) == [{"faithfulness": 0.2, "relevance": 4}]
