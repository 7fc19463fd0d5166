import json
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_quality.api import Project
from rag_quality.ingest.spans import folding
from rag_quality.ingest.writers import masked
from rag_quality.sources import formats, json_rows
from tests.rows import SHARED, configure, counts, write
from tests.sources.test_files import as_csv, saved
from tests.spans import LINES, iso, langfuse, langsmith, otlp, trace

FIELDS = """select status, duration_ms, input_tokens, output_tokens, cost_usd, session_id, model, prompt_version,
    question[:10], masked.question, answer, events.names() from turns order by started_at"""
SPANS = trace(0) + trace(1, root_fails=True)
EXPECTED = [
    (
        status,
        9000,
        300,
        30,
        0.3,
        "talk-0",
        "small",
        "7",
        "Rent help?",
        ["email"],
        "[ok] Yes",
        ["agent", "search", "wrapper", "chat", "chat"],
    )
    for status in ("success", "failed")
]


def lines(form, spans=SPANS):
    return [line for span in spans for line in LINES[form](span)]


def nested_runs():
    runs = {span["id"]: {**langsmith(span)[0], **langsmith(span)[1], "child_runs": []} for span in SPANS}
    for run in runs.values():
        runs.get(run["parent_run_id"], {"child_runs": []})["child_runs"].append(run)
    return write(run for run in runs.values() if not run["parent_run_id"])


def as_parquet(form):
    duckdb.execute(f"copy (from read_json('{write(lines(form))}')) to 'spans.parquet'")
    return "spans.parquet"


def as_table(form):
    names = dict.fromkeys(name for line in lines(form) for name in line)
    return as_csv([names | line for line in lines(form)])


CONTAINERS = {
    **{f"{form} lines": lambda form=form: write(lines(form)) for form in LINES},
    **{f"{form} parquet": lambda form=form: as_parquet(form) for form in ("phoenix", "langfuse", "langsmith")},
    **{f"{form} csv": lambda form=form: as_table(form) for form in ("phoenix", "langfuse")},
    "otlp document": lambda: saved("a.jsonl", json.dumps(otlp(*SPANS), indent=1)),
    "otlp under a payload": lambda: write([{"payload": otlp(*SPANS), "received": 1}]),
    "otlp in snake case": lambda: saved(
        "a.json", json.dumps(otlp(*SPANS)).replace("Spans", "_spans").replace("Id", "_id").replace("gValue", "g_value")
    ),
    "sdk dump": lambda: saved("a.txt", "\n".join(json.dumps(line, indent=4) for line in lines("sdk"))),
    "phoenix rest": lambda: write([{"data": lines("sdk"), "next_cursor": None}]),
    "langfuse api list": lambda: write([{"data": lines("langfuse"), "meta": {}}]),
    "langsmith nested": nested_runs,
    "langsmith batch": lambda: write([{"post": lines("langsmith")[::2], "patch": lines("langsmith")[1::2]}]),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_format_folds_to_the_same_turns(container):
    project = Project()
    assert project.ingest(CONTAINERS[container]()).added == 2
    assert project.sql_rows(FIELDS).rows == EXPECTED
    stored = str([project.sql_rows(f"from {table}").rows for table in ("turns", "spans")])
    assert "kim@" not in stored
    assert "member-4711" not in stored


@settings(max_examples=10)
@given(st.sampled_from(list(LINES)), st.randoms(use_true_random=False))
def test_order_duplication_and_splitting_change_nothing(form, rng):
    folder, pieces = Path(tempfile.mkdtemp(dir=".")), [[], [], []]
    for line in rng.sample(lines(form) + rng.choices(lines(form), k=6), len(lines(form)) + 6):
        rng.choice(pieces).append(line)
    project = Project(store=folder / "store.duckdb")
    for number, piece in enumerate(filter(None, pieces)):
        project.ingest(write(piece, folder / f"{number}.jsonl"))
    assert project.sql_rows(FIELDS).rows == EXPECTED
    assert project.report().turns.finished == 2


def test_a_document_of_any_size_is_read_and_folded_in_pieces(report, monkeypatch):
    for module, name in ((formats, "BATCH_BYTES"), (json_rows, "BATCH_BYTES"), (folding, "FOLD_BYTES")):
        monkeypatch.setattr(module, name, 20_011)
    monkeypatch.setattr(json_rows, "MAX_ROW_BYTES", 60_000)
    halves = [otlp(*(span for number in range(start, start + 30) for span in trace(number))) for start in (0, 30)]
    result = report(
        saved("a.json", json.dumps({"resourceSpans": [half["resourceSpans"][0] for half in halves]}, indent=1))
    )
    assert (counts(result, "route.SEARCH"), result["turns"]["rejected"]) == ((60, 60), 0)
    assert result["metrics"]["tokens"]["value"] == 330


def test_long_spans_are_masked_and_folded_a_few_at_a_time(cli, report, monkeypatch):
    """More spans than DuckDB reads at once, and each lot of them is over half of its memory."""
    configure('memory_limit = "120MB"')
    monkeypatch.setattr(folding, "FOLD_BYTES", 8 * 2**20)
    monkeypatch.setattr(masked, "MASK_BYTES", 8 * 2**20)
    given = {"question": "Rent?", "context": "The office pays monthly. " * 1400}
    path = write(langfuse(span | {"input": given}) for number in range(450) for span in trace(number))
    outcome = cli("ingest", path)
    assert outcome.code == 0, outcome.err
    tokens = report()["metrics"]["tokens"]
    assert (tokens["of"], tokens["value"]) == (450, 330)


def test_a_span_that_repeats_a_key_is_rejected(report):
    twice = json.dumps(langfuse(trace(2)[0])).replace('{"id":', '{"name": "other", "id":')
    assert report(write([*lines("langfuse"), twice]))["turns"]["rejected"] == 1


def test_spans_say_nothing_of_hand_offs_until_a_rule_does(report):
    scores = [
        {
            "id": "s",
            "trace_id": SPANS[0]["trace"],
            "name": "fact",
            "value": 0.5,
            "source": "EVAL",
            "data_type": "NUMERIC",
            "timestamp": iso(SPANS[0]["end"]),
        }
    ]
    write([*lines("langfuse"), "{broken"], "export/observations/a.jsonl")
    write(scores, "export/scores/a.jsonl")
    result = report("export")
    assert (result["metrics"]["hitl"]["value"], result["turns"]["rejected"]) == (None, 1)
    configure("""
        [source.columns]
        route = "events.first_named('search').attributes ->> 'tool'"
        [signals]
        hitl_recovery = "events.has('wrapper')"
        [metrics.fact]
        mean = "(events.first_named('judge').attributes ->> '$.scores.fact')::double"
    """)
    result = report("export")
    assert (counts(result, "hitl", "route.search"), result["metrics"]["fact"]["value"]) == ([(1, 2), (2, 2)], 0.5)


def test_a_loop_of_parents_and_a_missing_root_end_well(report):
    first, second = (langfuse(span) for span in trace(0)[2:4])
    result = report(write([first | {"parent_observation_id": second["id"]}, second, langfuse(trace(1)[1])]))
    assert counts(result, "failed") == (0, 2)


@pytest.mark.skipif(not SHARED.exists(), reason="the public samples are not beside this checkout")
@pytest.mark.parametrize(
    ("sample", "turns", "spans", "tokens"),
    [
        ("langfuse/ui-trace-download-qa-chatbot.json", 1, 5, 1115),
        ("langfuse/observations-and-scores.json", 1, 14, 42410 + 29846 + 65075),
        ("langfuse/ui-events-export.csv", 29, 72, None),
        ("langsmith/post-patch-sql-agent.jsonl", 1, 15, None),
        ("otlp/array-base64-rag-earnings.json", 1, 18, 629),
        ("otlp/tempo-batches-kagent.json", 1, 86, 4648),
        ("phoenix/dataframe-llm-spans.jsonl", 1, 34, None),
    ],
)
def test_public_samples(sample, turns, spans, tokens):
    sql = "select count(*), (select count(distinct span_id) from spans where role = 'span'), "
    sql += "sum(input_tokens), count(question) from turns"
    [found] = Project().sql_rows(sql, SHARED / "samples" / sample).rows
    assert found[:3] == (turns, spans, tokens or found[2])
    assert found[3] > 0


def test_a_real_langgraph_agent_under_openinference(cli, report):
    from google.protobuf.json_format import MessageToDict
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import MemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import Command, interrupt
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    kept, exporter, provider = Counter(), InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    @tool
    def search(query: str) -> str:
        """Always fails, which the agent survives."""
        raise TimeoutError

    def clarify(state):
        if "vague" in state["messages"][-1].content:
            interrupt("Which city?")
        if "crash" in state["messages"][-1].content:
            raise RuntimeError
        with pytest.raises(TimeoutError):
            search.invoke({"query": "rent"})

    def answer(state):
        kept["tokens"] += 15
        reply = AIMessage("[ok] Yes", usage_metadata={"input_tokens": 10, "output_tokens": 5, "total_tokens": 15})
        return {"messages": [GenericFakeChatModel(messages=iter([reply])).invoke(state["messages"])]}

    agent = StateGraph(MessagesState).add_sequence([clarify, answer]).add_edge(START, "clarify").compile(MemorySaver())
    LangChainInstrumentor().instrument(tracer_provider=provider)
    try:
        for number, question in enumerate(["clear", "vague", "crash", "vague", "clear", "vague"]):
            thread = {"configurable": {"thread_id": f"talk-{number}"}}
            kept["turns"] += 1
            try:
                is_asked = "__interrupt__" in agent.invoke({"messages": [("user", question)]}, thread)
            except RuntimeError:
                kept["failed"] += 1
                continue
            kept["hitl"] += is_asked
            if is_asked and number < 5:
                agent.invoke(Command(resume="Seoul"), thread)
                kept.update(["turns", "resumed"])
    finally:
        LangChainInstrumentor().uninstrument()
    configure('[contracts.tagged]\nstarts_with = "[ok]"')
    result = report(write(MessageToDict(encode_spans([span])) for span in exporter.get_finished_spans()))
    assert counts(result, "hitl", "failed", "resume_success", "format_compliance") == [
        (kept["hitl"], kept["turns"]), (kept["failed"], kept["turns"]), (kept["resumed"], kept["resumed"]), (4, 4),
    ]  # fmt: skip
    tokens = result["metrics"]["tokens"]
    assert (tokens["value"] * tokens["of"], result["turns"]["conversations"]) == (kept["tokens"], 6)
    assert result["metrics"]["search_retry"]["value"] is None
    assert [turn["question"] for turn in cli("traces", "hitl", "traces.jsonl", "--format", "json").json["turns"]] == [
        "vague"
    ] * 3
