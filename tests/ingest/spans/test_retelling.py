"""Scores and events whose ids are used again, or that are told again."""

from tests.ingest.spans.reading import AGENT, at, fates, ingested, scores, span, turns
from tests.rows import write

TURNS = [{"id": f"t{number}", "timestamp": at(number), "question": "q"} for number in range(2)]


def test_scores_that_share_their_own_id_are_all_kept():
    files = (
        [{"id": 1, "trace_id": "t0", "name": name, "value": value}] for name, value in (("tone", 0.1), ("facts", 0.9))
    )
    assert scores(ingested(TURNS, *files)) == [{"tone": 0.1, "facts": 0.9}, {}]


def test_a_corrected_score_replaces_the_old_one():
    project = ingested(TURNS, write(["trace_id,faithfulness", "t0,0.1"], "scores.csv"))
    project.ingest(write(["trace_id,faithfulness", "t0,0.95"], "scores.csv"))
    assert (scores(project), tuple(fates(project))) == ([{"faithfulness": 0.95}, {}], (1, 0))


def test_feedback_with_further_columns_is_no_turn():
    feedback = [{"trace_id": "t1", "timestamp": at(60), "thumbs": "down", "app_version": "3", "platform": "ios"}]
    assert scores(ingested(TURNS, feedback)) == [{}, {"thumbs": 0}]


def request(start, status, *after):
    lines = [
        {"event": "request_received", "question": f"q{start}"},
        {"event": "response_sent", "answer": "a", "status": status},
    ]
    return [line | {"request_id": "1", "ts": at(start + place)} for place, line in enumerate([*lines, *after])]


def test_an_id_that_is_used_again_soon_after_its_answer_starts_a_turn():
    project = ingested(request(0, "error") + request(60, "ok"))
    assert [list(row) for row in turns(project, "status, duration_ms")] == [["failed", 1000], ["success", 1000]]


def test_a_line_after_the_response_does_not_hide_its_failure():
    assert turns(ingested(request(0, "error", {"event": "connection_closed"})), "status")[0][0] == "failed"


def test_a_trace_whose_only_step_failed_is_a_failed_turn():
    retriever = span(2, 1, 5, 6, {"openinference.span.kind": "RETRIEVER"}, trace=2, fails=True)
    project = ingested([span(1, None, 0, 1, AGENT), retriever])
    assert [status for (status,) in turns(project, "status")] == ["success", "failed"]
