"""Writes the SQL that turns a source's rows into spans."""

from rag_quality.config.model import SourceConfig
from rag_quality.errors import ConfigError, SourceError
from rag_quality.ingest.cells import filled_rows, json_lines
from rag_quality.ingest.mapping import SCORE_TABLE
from rag_quality.ingest.spans import scores, values
from rag_quality.rules.packs import is_private_event
from rag_quality.sources.base import Rows
from rag_quality.sources.fields import FIELD_NAMES, SECONDS, among, plain_name
from rag_quality.sources.span_formats import EVENT_NAMES, TURN_IDS, VAGUE_EVENT_NAMES
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.connection import Store

FORMAT_NAMES = {
    "otlp": "OTLP",
    "langfuse": "Langfuse",
    "langsmith": "LangSmith",
    "phoenix": "Phoenix",
    "events": "an event log",
    "scores": SCORE_TABLE,
}
CASE_NAME = "(?:(?:test_?)?case|test|(?:reference_?)?example|(?:dataset|experiment)[_.]?item|question)[_.]?id"
# On an event, these hold what one step was given or gave, and not the turn's question or answer.
OF_A_STEP = ("input", "prompt", "display", "output", "completion", "text", "content", "result", *VAGUE_EVENT_NAMES)


def define_span_macros(store: Store) -> None:
    store.define("otlp_as_json", values.otlp_as_json, ["VARCHAR", "VARCHAR"], "VARCHAR")
    store.define("python_as_json", values.python_as_json, ["VARCHAR"], "VARCHAR")
    store.define(
        "dotted_entries", values.dotted_entries, ["VARCHAR", "VARCHAR"], "STRUCT(key VARCHAR, value VARCHAR)[]"
    )
    store.define("score_event", scores.score_event, ["VARCHAR"], scores.EVENT_TYPE)
    store.define("score_row", scores.score_row, ["VARCHAR"], scores.ROW_TYPE)
    store.rows(query("spans/macros"))


def spans_sql(rows: Rows, config: SourceConfig) -> str:
    pairs = ", ".join(f"{literal(column)}, {identifier(column)}" for column in rows.columns)
    as_json = f"""select "#seq", "#part", "#line", "#problem", "#may_be_decomposed", json_object({pairs}) as json"""
    table = f"select *, json_keys(json) as keys from ({as_json} from ({filled_rows(rows.columns)}))"
    documents = query("spans/documents", rows=json_lines() if rows.is_json else table)
    mapped = query(
        f"spans/{rows.spans}", documents=documents, **(_event_columns(rows, config) if rows.spans == "events" else {})
    )
    if rows.spans in ("otlp", "phoenix"):
        mapped = query("spans/conventions", spans=mapped)
    return query(
        "spans/logged",
        spans=mapped,
        is_private=is_private_event(),
        case_key=literal(rf"(?i)(?:^|\.){CASE_NAME}$"),
        case_in_json=literal(rf'(?i)"{CASE_NAME}": ?"?([^",}}]+)'),
    )


def _event_columns(rows: Rows, config: SourceConfig) -> dict[str, str]:
    """For each slot of the event log's map, the names to look for."""
    usual = {field: [name for group in groups for name in group] for field, groups in FIELD_NAMES.items()}
    usual |= {
        "turn_id": list(TURN_IDS),
        "name": [*EVENT_NAMES, *VAGUE_EVENT_NAMES],
        "at": ["at", *usual["started_at"], "occurred_at"],
    }
    usual |= {
        "input_tokens": ["input_tokens", "prompt_tokens"],
        "question": [name for name in usual["question"] if name not in OF_A_STEP],
        "answer": [name for name in usual["answer"] if name not in OF_A_STEP],
        "milliseconds": [name for name in usual["duration_ms"] if name.endswith("_ms")],
        "seconds": SECONDS.split(),
    }
    for slot in ("turn_id", "name", "at"):
        if name := getattr(config.events, slot):
            if not rows.is_json and not among([name], rows.columns):
                raise ConfigError(f"source.events.{slot}: {rows.origin} has no column '{name}'")
            usual[slot] = [name]
        elif slot != "at" and not among(usual[slot], rows.columns):
            raise SourceError(f"{rows.origin}: say which column has each event's {slot} with source.events.{slot}")
    slots = {slot: f"[{literals(map(plain_name, names))}]" for slot, names in usual.items()}
    return slots | {"role": literal("event" if config.events.table else "line")}
