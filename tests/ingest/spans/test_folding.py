import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.api import Project
from tests.ingest.spans.reading import AGENT, at, call, fates, ingested, scores, span, turns
from tests.rows import configure, counts, write
from tests.sources.test_files import as_csv

ASKED = {"openinference.span.kind": "CHAIN", "input.value": "q"}
STREAM = ASKED | {"output.value": "<generator object chat.<locals>.stream at 0x7f>"}
SAID = call(**{"gen_ai.completion": "a"})
JUDGE = {"openinference.span.kind": "EVALUATOR", "input.value": "grade this", "output.value": "8"}
ONE_ID = {"gen_ai.response.id": "r"}
# A trace, and the status, seconds, input tokens and answer of each of its turns.
SHAPES = {
    "turns under one missing parent": (
        [(1, 9, 0, 2, AGENT), (2, 9, 10, 13, AGENT, "step", True)],
        [("success", 2, None, "a"), ("failed", 3, None, "a")],
    ),
    "steps under one missing parent": (
        [(1, 9, 0, 2, ASKED, "classify", True), (2, 9, 2, 5, AGENT, "answer")],
        [("success", 5, None, "a")],
    ),
    "calls under one missing parent": (
        [(1, 9, 0, 2, SAID | {"gen_ai.prompt": "q"}), (2, 9, 100, 102, SAID | {"gen_ai.prompt": "q"})],
        [("success", 102, 200, "a")],
    ),
    "roots that are steps": (
        [(1, None, 0, 1, ASKED, "search"), (2, None, 1, 2, ASKED, "search"), (3, None, 2, 5, AGENT, "answer")],
        [("success", 5, None, "a")],
    ),
    "turns that overlap": (
        [(1, None, 0, 4, AGENT), (2, None, 1, 3, AGENT), (3, 1, 2, 4, call())],
        [("success", 4, 100, "a"), ("success", 2, None, "a")],
    ),
    "a root added afterwards": (
        [(1, None, 0, 2, AGENT), (2, None, 300, 301, ASKED | {"output.value": "saved"}, "feedback", True)],
        [("success", 2, None, "a")],
    ),
    "a stream that starts after its root": (
        [(1, None, 0, 1, STREAM), (2, 1, 0, 1, call()), (3, 1, 2, 6, SAID)],
        [("success", 6, 200, "a")],
    ),
    "a stream that breaks": ([(1, None, 0, 1, ASKED), (2, 1, 0, 6, call(), "chat", True)], [("failed", 6, 100, None)]),
    "a call after the answer": (
        [(1, None, 0, 2, AGENT), (2, 1, 0, 2, SAID), (3, 1, 3, 9, call(), "title", True)],
        [("success", 2, 200, "a")],
    ),
    "a judge as a second root": (
        [(1, None, 0, 2, ASKED), (2, 1, 0, 2, SAID), (3, None, 3, 9, JUDGE, "grade", True), (4, 3, 3, 9, call(800))],
        [("success", 2, 100, "a")],
    ),
    "a judge below the call": (
        [(1, None, 0, 2, SAID), (2, 1, 1, 2, {}, "llm_judge"), (3, 2, 1, 2, call(800))],
        [("success", 2, 100, "a")],
    ),
    "two calls with a stub's id": (
        [(1, None, 0, 4, AGENT), (2, 1, 0, 1, call(100, **ONE_ID)), (3, 1, 2, 3, call(200, **ONE_ID))],
        [("success", 4, 300, "a")],
    ),
}
FIELDS = "status, duration_ms / 1000, input_tokens, answer"


def requests():
    def request(trace, number, parent, start, end, attributes, name="step", fails=False):
        shift = 1000 * trace
        return span(number, parent, shift + start, shift + end, attributes, name=name, trace=trace, fails=fails)

    return [request(trace, *each) for trace, (spans, _) in enumerate(SHAPES.values(), 1) for each in spans]


@settings(max_examples=4)
@given(st.permutations(requests()), st.integers(0, 20))
def test_shapes_of_traces_in_any_order(lines, cut):
    folder = Path(tempfile.mkdtemp(dir="."))
    project = Project(store=folder / "store.duckdb")
    for number, piece in enumerate(filter(None, (lines[:cut], lines[cut:]))):
        project.ingest(write(piece, folder / f"{number}.jsonl"))
    expected = [turn for _, made in SHAPES.values() for turn in made]
    assert turns(project, FIELDS) == expected
    assert (project.report().turns.finished, *fates(project)) == (len(expected), len(lines) - len(expected), 0)


@pytest.mark.parametrize("order", [1, -1])
def test_an_empty_trace_is_a_turn_only_if_it_starts_as_turns_do(report, order):
    empty = [
        span(1, None, 10, 11, {"http.route": "/health"}, name="GET /health", trace=2),
        span(2, 1, 10, 11, {"db.system": "postgresql"}, name="SELECT", trace=2),
        span(1, None, 15, 16, {}, name="faq", trace=6),
        span(2, 1, 15, 16, {}, name="hitl", trace=6),
        span(1, None, 20, 21, {"http.route": "/chat"}, name="POST /chat", trace=3, fails=True),
        span(1, None, 30, 31, {"gen_ai.operation.name": "embeddings", "gen_ai.prompt": "a page"}, trace=4),
        span(1, None, 40, 42, JUDGE, name="grade", trace=5),
        span(2, 1, 40, 42, call(), trace=5),
    ]
    project = ingested(*[empty, [span(1, None, 0, 2, AGENT, name="POST /chat")]][::order])
    assert (counts(report(), "failed"), fates(project)) == ((1, 3), (1, 5))


def test_a_later_turn_of_a_trace_takes_the_scores_that_name_it():
    spans = [span(number, None, 100 * number, 100 * number + 2, AGENT) for number in (1, 2, 3)]
    given = [
        {"span_id": f"{1:016X}", "name": "tone", "value": 1},
        {"trace_id": f"{1:032x}#2", "name": "tone", "value": 2},
        {"trace_id": f"{1:032x}", "name": "tone", "value": 3, "timestamp": at(310)},
    ]
    project = ingested(spans, given)
    assert (scores(project), fates(project)) == ([{"tone": 1}, {"tone": 2}, {"tone": 3}], (3, 0))


ROWS = [{"id": "1", "started_at": at(start), "duration_ms": 2000, "question": f"q{start}"} for start in (0, 500, 9000)]
EVENTS = [
    {"id": 1, "trace_id": "1", "event": "route", "at": at(1)},
    {"id": 1, "trace_id": "1", "event": "hitl", "at": at(498)},
    {"id": 2, "trace_id": "1", "event": "route", "at": at(501)},
]


@pytest.mark.parametrize(
    "files", [(ROWS, EVENTS), (EVENTS, ROWS), (ROWS[:1], EVENTS, ROWS[1:]), (ROWS[2:], EVENTS, ROWS[:2])]
)
def test_events_find_their_turn_by_time_where_ids_are_reused(files):
    project = ingested(*files)
    assert turns(project, "question, events.names()") == [("q0", ["route"]), ("q500", ["hitl", "route"]), ("q9000", [])]
    assert fates(project) == (3, 0)


def test_a_log_whose_ids_restart_and_are_then_mapped_otherwise(report):
    lines = [
        {"ts": at(day * 86400 + step), "request_id": "1", "call": f"c{day}", "event": name}
        for day in range(3)
        for step, name in enumerate(("start", "end"))
    ]
    source = f'[source]\npath = "{write(lines)}"\n'
    for change in ("", 'events.turn_id = "call"'):
        configure(source + change)
        assert report()["turns"]["finished"] == 3
        assert turns(Project(), "duration_ms") == [(1000,)] * 3


def test_turns_taken_for_events_are_neither_merged_nor_timed_at_nothing():
    row = {"trace_id": "same", "event": "answered", "question": "q", "answer": "a"}
    rows = [row | {"ts": at(number), "duration_ms": stated} for number, stated in enumerate((700, 900, None))]
    assert turns(ingested(as_csv(rows)), "duration_ms") == [(700,), (900,), (None,)]
