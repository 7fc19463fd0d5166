"""Made-up traces with the oddities of each vendor's exports."""

import json

from tests.ingest.spans.reading import at, call, ingested, scores, span, turns
from tests.sources.test_files import saved
from tests.spans import langfuse_ui, phoenix, trace

QUESTION, ANSWER = "What is the refund period?", "Thirty days."
STEPS = "len([event for event in events if event.kind is distinct from 'imported'])"
FIELDS = f"question, answer, input_tokens, output_tokens, {STEPS}"
TRACE = trace(0)[0]["trace"]
SCORE = {"id": "s", "traceId": TRACE, "timestamp": at(20), "name": "tone", "dataType": "NUMERIC", "value": 3}


def document(content):
    return saved("export.json", json.dumps(content, indent=2))


def test_a_langfuse_download_lists_each_observation_twice_and_has_the_text_on_its_trace():
    observations = [langfuse_ui(one) | {"input": None, "output": None, "sessionId": None} for one in trace(0)]
    whole = {"id": TRACE, "timestamp": at(0), "sessionId": "s1", "latency": 9, "metadata": '{"route": "SEARCH"}'}
    whole |= {"input": json.dumps(QUESTION), "output": json.dumps(ANSWER)}
    whole |= {"observations": observations, "scores": [SCORE | {"source": "EVAL", "observationId": None}]}
    project = ingested(document({"trace": whole, "observations": observations}))
    assert turns(project, f"{FIELDS}, session_id, route") == [(QUESTION, ANSWER, 300, 30, 5, "s1", "SEARCH")]
    assert scores(project) == [{"tone": 3}]


def test_a_langfuse_download_may_have_a_root_that_never_ends_in_place_of_its_trace():
    root, *others = map(langfuse_ui, trace(0))
    stand_in = root | {"id": f"t-{TRACE}", "endTime": None, "output": None, "usageDetails": {}, "totalCost": None}
    stand_in["input"] = json.dumps({"question": QUESTION})
    root |= {"parentObservationId": stand_in["id"], "input": None}
    score = SCORE | {"source": "API", "observationId": root["id"]}
    project = ingested(document({"observations": [stand_in, root, *others], "scores": [score]}))
    assert turns(project, f"{FIELDS}, duration_ms") == [(QUESTION, "[ok] Yes", 300, 30, 6, 9000)]
    assert scores(project) == [{"tone": 3}]


def test_the_halves_of_langchain_runs_have_tokens_only_in_their_outputs():
    def halves(number, kind, inputs, outputs):
        ids = {"id": f"run-{number}", "name": kind, "trace_id": "run-0", "parent_run_id": "run-0" if number else None}
        ids["dotted_order"] = f"order-{number}"
        return [
            {"operation": "post", **ids, "run_type": kind, "start_time": at(number)[:19], "inputs": inputs},
            {"operation": "patch", **ids, "end_time": at(9 - number)[:19], "error": None, "outputs": outputs},
        ]

    def serialized(kind, **kwargs):
        return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": kwargs}

    asked, answered = {"type": "human", "content": QUESTION}, {"type": "ai", "content": ANSWER}
    prompt = {"messages": [[serialized("HumanMessage", **asked)]]}
    reply = serialized("AIMessage", **answered, usage_metadata={"input_tokens": 200, "output_tokens": 20})
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 64}}
    runs = [
        *halves(0, "chain", {"messages": [asked]}, {"messages": [asked, answered]}),
        *halves(1, "llm", prompt, {"llm_output": {"token_usage": usage}}),
        *halves(2, "llm", prompt, {"generations": [[{"text": ANSWER, "message": reply}]]}),
    ]
    assert turns(ingested(runs), f"{FIELDS}, duration_ms") == [(QUESTION, ANSWER, 300, 30, 3, 9000)]


def test_three_layers_under_a_web_server_report_one_call_and_only_the_last_has_its_numbered_messages():
    messages = {
        "prompt.0": ("system", "Be brief."),
        "prompt.1": ("user", QUESTION),
        "completion.0": ("assistant", ANSWER),
    }
    numbered = {
        f"gen_ai.{place}.{key}": value
        for place, message in messages.items()
        for key, value in zip(("role", "content"), message, strict=True)
    }
    layers = [{"http.request.method": "POST"}, call(), call(), call(**numbered)]
    spans = [span(depth + 1, depth or None, depth, 9 - depth, logged) for depth, logged in enumerate(layers)]
    assert turns(ingested(spans), FIELDS) == [(QUESTION, ANSWER, 100, 20, 4)]


def test_a_phoenix_dataframe_of_only_model_calls_has_no_root_and_may_have_no_columns_of_tokens():
    said = {"tokens": None, "input": {"prompt": QUESTION}, "output": {"text": ANSWER}}
    rows = [phoenix(one | said) | {"events": []} for one in trace(0) if one["kind"] == "llm"]
    assert turns(ingested(rows), f"{FIELDS}, status") == [(QUESTION, ANSWER, None, None, 2, "success")]
