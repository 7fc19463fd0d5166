"""Spans: each format is a field map onto one table, and one step folds a trace's spans into its turn."""

import pyarrow

from rag_quality.config.model import SourceConfig
from rag_quality.errors import ConfigError, SourceError
from rag_quality.ingest.expressions import is_name
from rag_quality.ingest.messages import said
from rag_quality.ingest.normalising import filled_rows, json_lines
from rag_quality.rules.facts import define_macros
from rag_quality.rules.packs import is_private_event
from rag_quality.rules.parsing import enclosed
from rag_quality.sources.base import Rows
from rag_quality.sources.fields import FIELD_NAMES, among, plain_name
from rag_quality.sources.span_formats import EVENT_NAMES, TURN_IDS, VAGUE_EVENT_NAMES
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.connection import Store

FORMAT_NAMES = {
    "otlp": "OTLP",
    "langfuse": "Langfuse",
    "langsmith": "LangSmith",
    "phoenix": "Phoenix",
    "events": "an event log",
}
FOLD_BYTES = 32 * 2**20  # of spans at a time, as DuckDB builds lists in memory
CASE_NAME = "(?:(?:test_?)?case|test|(?:reference_?)?example|(?:dataset|experiment)[_.]?item|question)[_.]?id"
OVERRIDABLE = ("case_id", "session_id", "route", "model", "prompt_version", "question", "answer")


def define_span_macros(store: Store) -> None:
    store.rows(query("span_macros"))


def spans_sql(rows: Rows, _: pyarrow.RecordBatch, config: SourceConfig) -> str:
    pairs = ", ".join(f"{literal(column)}, {identifier(column)}" for column in rows.columns)
    document, source = ("json", json_lines()) if rows.is_json else (f"json_object({pairs})", filled_rows(rows.columns))
    documents = query("span_documents", document=document, rows=source)
    mapped = query(
        f"spans_{rows.spans}", documents=documents, **(_event_columns(rows, config) if rows.spans == "events" else {})
    )
    if rows.spans in ("otlp", "phoenix"):
        mapped = query("spans_by_convention", spans=mapped)
    return query(
        "insert_spans",
        spans=mapped,
        is_private=is_private_event(),
        case_key=literal(rf"(?i)(?:^|\.){CASE_NAME}$"),
        case_in_json=literal(rf'(?i)"{CASE_NAME}": ?"?([^",}}]+)'),
    )


def fold_spans(store: Store, first_seq: int, config: SourceConfig) -> tuple[int, int, int]:
    """Fold again each trace that this ingest touched. Return the turns added, the turns updated, and the spans read."""
    if not store.value("select count(*) from spans"):
        return 0, 0, 0
    define_macros(store)
    define_span_macros(store)
    store.define(
        "said", said, ["STRUCT(text VARCHAR, kinds VARCHAR[])[]", "VARCHAR"], "STRUCT(text VARCHAR, kinds VARCHAR[])"
    )
    spans, next_seq = (
        store.value(f"select count(*) from spans where seq >= {first_seq}"),
        int(store.setting("next_seq") or 1),
    )
    store.rows(query("touched_traces", first_seq=first_seq, next_seq=next_seq, batch_bytes=FOLD_BYTES))
    store.rows("set force_compression = 'zstd'")
    for batch, lowest, highest in store.rows(
        "select batch, min(lowest_seq), max(highest_seq) from touched group by batch order by batch"
    ):
        store.rows(query("fold_spans", batch=batch, lowest=lowest, highest=highest, overrides=_overrides(config)))
    store.rows("set force_compression = 'auto'")
    added, updated, touched = store.rows(query("folded_counts", first_seq=first_seq, next_seq=next_seq))[0]
    store.rows(
        f"delete from turns where seq < {next_seq} and id in (select id from turns where seq >= {next_seq}) "
        "and (is_folded or seq in (select own_seq from touched))"
    )
    store.remember("next_seq", str(next_seq + touched))
    return added, updated, spans


def _overrides(config: SourceConfig) -> str:
    """For spans, `[source.columns]` names an attribute, or gives SQL over the folded turn."""
    replaced = ["id as id"]
    for field, sql in config.columns.items():
        if field in OVERRIDABLE:
            path = literal("$." + identifier(sql.strip('"')))
            value = f"first_attribute(attributes, events, {path})" if is_name(sql) else f"{enclosed(sql)}::varchar"
            replaced.append(f"coalesce(case when is_folded then {value} end, {field}) as {field}")
    return ", ".join(replaced)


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
        "question": usual["question"][:-3],
        "answer": usual["answer"][:-2],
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
