import json

import pytest

from rag_quality.sources.span_formats import span_format, telling_keys
from tests.ingest.spans.reading import AGENT, CASES, WRITTEN, at, call, ingested, pairs, scores, span, turns, typed
from tests.rows import configure, read, write

TOKENS = "input_tokens + coalesce(output_tokens, 0)"
TOOLS = "[event.attributes ->> 'tool' for event in events if event.kind = 'tool']"
QUESTION, ANSWER = "What is the refund period?", "Thirty days."


@pytest.mark.parametrize(
    ("case", "columns", "expected"),
    [
        ("parent-not-exported.jsonl", "status", [("failed",), ("success",)]),
        ("langfuse-under-a-web-span.json", "status", [("failed",)]),
        ("three-roots.jsonl", "duration_ms, question, answer", [(2000, f"q{n}", f"a{n}") for n in range(3)]),
        ("streamed-answer.jsonl", "duration_ms", [(6000,)]),
        ("judge-inside-the-trace.jsonl", f"{TOKENS}, model", [(120, "answer-model")]),
        ("one-call-two-spans.jsonl", TOKENS, [(120,)]),
        ("langsmith-current.jsonl", f"status, {TOKENS}, cost_usd, session_id", [("success", 110, 0.01, "th1")]),
        ("page-with-an-extra-key.json", "duration_ms", [(1500,)] * 3),
        ("otlp-null-fields.json", f"question, {TOKENS}", [("Refund?", 100)]),
        ("otlp-structured-messages.json", "question, answer", [(QUESTION, ANSWER)]),
        ("openllmetry-embedding-first.json", "question, model", [(QUESTION, "gpt-4o")]),
        ("vercel-tool.json", f"{TOOLS}, route, prompt_version", [(["search"], "SEARCH", "v2")]),
        ("vercel-object.json", "answer", [('{"answer":"Thirty days."}',)]),
        ("langfuse-sdk-otlp.json", f"{TOKENS}, route, prompt_version", [(110, "SEARCH", "v2")]),
        ("not-an-event-log.jsonl", "duration_ms, is_folded", [(1000, False)] * 5),
    ],
)
def test_cases(case, columns, expected):
    assert turns(ingested(CASES / case), columns) == expected


SHARED_FIELDS = "question, session_id, route, prompt_version, model"
SHARED_VALUES = (QUESTION, "s1", "SEARCH", "v2", "gpt-4o")


@pytest.mark.parametrize("version", ["5", "6", "7", "7-legacy"])
def test_the_vercel_ai_sdk(version):
    project = ingested(WRITTEN / f"vercel-{version}.json")
    assert turns(project, SHARED_FIELDS) == [SHARED_VALUES] * 3
    assert turns(project, f"status, answer, {TOKENS}, {TOOLS}") == [
        ("success", ANSWER, 330, ["search"]),
        ("success", ANSWER, 110, []),
        ("failed", None, None, []),
    ]
    assert "member-4711" not in str(project.sql_rows("from spans").rows)


@pytest.mark.parametrize(
    ("files", "tokens", "tools"),
    [
        (["openllmetry.json"], 117, ["search"]),
        (["two-instrumentors.json"], 110, []),
        (["langsmith-otlp.json"], 110, ["search"]),
        (["langsmith-feedback.jsonl", "langsmith.jsonl"], 110, ["search"]),
        (["langfuse.json", "langfuse-scores.jsonl"], 110, ["search"]),
        (["phoenix.jsonl", "phoenix-annotations.csv"], 110, []),
        (["phoenix-annotations.csv", "phoenix.csv"], 110, []),
        (["phoenix-rest.json", "phoenix-rest-annotations.json"], 110, []),
        (["phoenix-rest-otlp.json", "phoenix-rest-traces.json", "phoenix-rest-annotations.json"], 110, []),
    ],
)
def test_python_tracers(files, tokens, tools):
    project = ingested(*(WRITTEN / name for name in files))
    assert turns(project, f"{SHARED_FIELDS}, answer, {TOKENS}, {TOOLS}") == [(*SHARED_VALUES, ANSWER, tokens, tools)]
    assert scores(project) == [{"faithfulness": 0.2, "thumbs": 0} if files[1:] else {}]
    assert "member-4711" not in str(project.sql_rows("from spans").rows)


def test_the_phoenix_cli_nests_annotations_in_spans_and_spans_in_traces():
    spans, annotations = (read(WRITTEN / f"phoenix-rest{name}.json")[0]["data"] for name in ("", "-annotations"))
    [root] = [span for span in spans if not span["parent_id"]]
    root["annotations"] = annotations[:1]
    trace_id = root["context"]["trace_id"]
    on_trace = {"trace_id": trace_id, "name": "tone", "annotator_kind": "LLM", "result": {"score": 3}}
    trace = {"traceId": trace_id, "spans": spans, "rootSpan": root, "annotations": [on_trace], "status": "OK"}
    trace |= {"startTime": root["start_time"], "endTime": root["end_time"], "duration": 121}
    project = ingested(write([json.dumps([trace, {"traceId": "none", "spans": []}], indent=2)], "px.json"))
    assert (turns(project, f"answer, {TOKENS}"), scores(project)) == ([(ANSWER, 110)], [{"thumbs": 0, "tone": 3}])
    assert project.sql_rows("from rejects").rows == []


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda request: request | {"id": "export-1", "exported_at": at(9)},
        lambda request: {"id": 7, "timestamp": at(9), "body": request},
        lambda request: {"status": "ok", "data": [request], "warnings": []},
    ],
)
def test_a_wrapper_may_have_any_other_keys(wrapped):
    project = ingested([wrapped(span(1, None, 0, 2, AGENT))])
    assert (turns(project, "duration_ms, answer"), project.sql_rows("from rejects").rows) == ([(2000, "a")], [])


def test_the_text_of_a_call_may_come_as_log_records():
    def record(seconds, name, body):
        ids = {"traceId": f"{1:032x}", "spanId": f"{1:016x}"}
        return ids | {"timeUnixNano": 1_793_613_600 * 10**9 + seconds * 1000, "eventName": name, "body": typed(body)}

    records = [
        record(1, "gen_ai.user.message", {"content": "Hello"}),
        record(2, "gen_ai.user.message", {"content": QUESTION}),
        record(3, "gen_ai.choice", {"message": {"content": ANSWER}}),
        {"timeUnixNano": "1", "body": typed("server started"), "attributes": pairs({"port": 80})},
    ]
    logs = [{"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}, {"resourceMetrics": []}]
    project = ingested([*logs, span(1, None, 0, 2, call())])
    assert turns(project, f"question, answer, {TOKENS}, len(events)") == [(QUESTION, ANSWER, 120, 1)]
    assert project.sql_rows("from rejects").rows == []


def test_what_the_counts_of_tokens_mean():
    total, cached, reasoning = (
        f"gen_ai.usage.{name}" for name in ("total_tokens", "cache_read.input_tokens", "reasoning.output_tokens")
    )
    usage = "langfuse.observation.usage_details"
    meanings = [
        (call(100, 20, **{total: 120, cached: 60, reasoning: 5}), (100, 20)),
        (call(100, 20, **{total: 1020, cached: 900}), (1000, 20)),
        (call(100, 20, **{total: 170, reasoning: 50}), (100, 70)),
        (call(100, 20, **{total: 1070, cached: 900, reasoning: 50}), (1000, 70)),
        (call(3, 20, **{cached: 900}), (903, 20)),
        (call(0, 0, **{total: 120}), (120, None)),
        (call(0, 0, **{total: 0}), (None, None)),
        ({usage: '{"input": 100, "input_cached_tokens": 60, "output": 20, "total": 120}'}, (100, 20)),
        ({usage: '{"input": 40, "input_cached_tokens": 60, "output": 20, "total": 120}'}, (100, 20)),
        ({usage: '{"input": 100, "output": 20, "output_reasoning_tokens": 5, "total": 120}'}, (100, 20)),
    ]
    spans = [span(1, None, n, n + 1, AGENT | logged, trace=n + 1) for n, (logged, _) in enumerate(meanings)]
    assert turns(ingested(spans), "input_tokens, output_tokens") == [meant for _, meant in meanings]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("trace_id created_at rating comment user_id", "scores"),
        ("request_id thumbs page", "scores"),
        ("id rating", "scores"),
        ("context.span_id label score explanation", "scores"),
        ("trace_id faithfulness answer_relevancy", "scores"),
        ("trace_id created_at question answer rating", None),
        ("trace_id created_at q a rating", None),
        ("request_id ts latency rating", None),
        ("id ts customer score", None),
        ("trace_id ts stage question answer", None),
        ("trace_id ts event question answer", "events"),
        ("trace_id ts step score", "events"),
        ("trace_id ts name top_score", "events"),
    ],
)
def test_the_kind_of_table(columns, expected):
    assert span_format(columns.split()) == expected


def test_the_rows_of_json_tell_turns_from_events():
    def kind(*rows):
        keys = tuple(dict.fromkeys(key for row in rows for key in row))
        return span_format(telling_keys(keys, "\n".join(map(json.dumps, rows)).encode()))

    whole = {"trace_id": "a", "ts": at(0), "event": "answered", "question": "q", "answer": "a"}
    assert kind(whole, whole | {"trace_id": "b", "event": "failed"}) is None
    assert kind({"trace_id": "a", "stage": "in", "question": "q"}, {"trace_id": "a", "stage": "out", "answer": "a"})
    assert kind({"id": "a", "ts": at(0), "results": [{"span_id": "d", "score": 1}]}) is None


@pytest.mark.parametrize(
    ("entry", "phrase"),
    [
        ("route = '\"app.intnet\"'", "nearest is 'app.intent'"),
        ('duration_ms = "latency"', "only spans"),
        ('route = "upper(intent)"', "intent"),
    ],
)
def test_a_mapping_that_does_nothing_for_spans_is_an_error(cli, entry, phrase):
    configure(f"[source.columns]\n{entry}")
    source = write([span(1, None, 0, 1, AGENT | {"app.intent": "FAQ"})])
    assert cli("report", source).fails_with(f"source.columns.{entry.split()[0]}", phrase)


def test_a_mapping_need_match_only_one_span_of_the_store():
    configure("[source.columns]\nroute = '\"app.intent\"'")
    plain = [span(1, None, n, n + 1, AGENT, trace=n) for n in range(1, 302)]
    project = ingested([*plain[:300], span(1, None, 400, 401, AGENT | {"app.intent": "FAQ"}, trace=400)], plain[300:])
    assert turns(project, "route") == [(None,)] * 301 + [("FAQ",)]
