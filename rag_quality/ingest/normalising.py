"""Writes the SQL that turns a source's rows into masked turns."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy
import pyarrow

from rag_quality.config.units import EARLIEST, LATEST
from rag_quality.ingest.mapping import SHORTEST_PROMPT, Mapping
from rag_quality.ingest.masking import Masker, suspect_pattern
from rag_quality.rules.packs import is_private_event
from rag_quality.sources.base import LINE, MAX_NESTING, MAX_ROW_BYTES, PART, PROBLEM, TOO_LONG, Rows
from rag_quality.sources.fields import NEVER_READ, among
from rag_quality.sources.json_rows import SAMPLED_ROWS
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.connection import Store
from rag_quality.store.files import secret_key

EVENT = dict.fromkeys(("name", "title", "kind", "type", "detail", "at"), "varchar") | {
    "attributes": "json",
    "payload": "json",
}
KEPT_AS_TYPED = ("question", "answer", "events")
SAYS_ENOUGH = (
    f"coalesce(problem, answer) is not null or strlen(trim(question)) >= {SHORTEST_PROMPT} or question like '/_%'"
)
TIME_CELL = re.compile(r'": ?"?(\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:[\d:.+Z -]+|1[5-9]\d{8}(\d{3})*(\.\d+)?)"?\s*[,}]')
UNTIL_FINISHED = "nullif(greatest(date_diff('microsecond', started, parsed_time(finished_at)), -1), -1) / 1000"


def define_functions(store: Store) -> None:
    key = secret_key(store.path)
    store.define("mask", Masker(key).mask, ["VARCHAR"], "STRUCT(text VARCHAR, kinds VARCHAR[])")
    store.define("nesting", _nesting, ["VARCHAR"], "BIGINT")
    limits = {"max_nesting": MAX_NESTING, "earliest": literal(EARLIEST), "latest": literal(LATEST)}
    store.rows(query("ingest_macros", suspect=literal(suspect_pattern()), key=literal(key), **limits))


def turns_sql(rows: Rows, first: pyarrow.RecordBatch, mapping: Mapping) -> str:
    """Reads the stream registered as `incoming`, of which `first` is the first batch."""
    sources, expressions = mapping.sources, mapping.expressions
    as_json = set(mapping.others if rows.is_json else ())
    is_loose = _has_loose_events(first, rows.is_json, sources["events"])
    # Events that are a JSON array are parsed along with their line, which saves writing them out and in again.
    in_expressions = {column for field in expressions for column in sources[field]}
    is_inline = (
        rows.is_json
        and not is_loose
        and len(sources["events"]) == 1
        and not in_expressions.intersection(sources["events"])
    )
    inline = sources["events"][0] if is_inline else None

    def text(column: str) -> str:
        if column == inline:
            return '"#events"'
        if column in as_json:
            return f"({identifier(column)} ->> '$')"
        is_nested = not rows.is_json and pyarrow.types.is_nested(first.schema.field(column).type)
        return f"to_json({identifier(column)})::varchar" if is_nested else f"{identifier(column)}::varchar"

    selected = [f"{identifier(inline) if inline else 'null'} as parsed_events"]
    for field, found in sources.items():
        texts = ", ".join(map(text, found))
        value = f"source_{field}({texts})::varchar" if field in expressions else f"coalesce({texts or 'null::varchar'})"
        if field == "started_at" and mapping.is_undated:
            value = f"coalesce({value}, {_file_time(rows, first, mapping)})"
        if field == "status" and among(["success"], found):
            value = f"case {value} when '1' then 'true' when '0' then 'false' else {value} end"
        selected.append(f"nullif({value if field in KEPT_AS_TYPED else f'trim({value})'}, '') as {field}")
    return query(
        "insert_turns",
        fields=", ".join([*selected, f"{_attributes(mapping.others, rows.is_json)} as attributes"]),
        rows=_json_rows(mapping.columns, as_json, inline) if rows.is_json else filled_rows(mapping.columns),
        usual_events=f"from_json(null, {literal(json.dumps([EVENT]))})" if is_loose else _parsed_events(EVENT),
        event_texts=_parsed_events("json"),
        milliseconds_in_unit=1000 if mapping.is_in_seconds else 1,
        duration_from_times="null" if mapping.has_duration else UNTIL_FINISHED,
        has_semicolons=rows.has_semicolons,
        is_wanted=SAYS_ENOUGH if mapping.is_prompt_log else "true",
        is_private=is_private_event(),
        years=f"the years {EARLIEST.year} to {LATEST.year - 1}",
        max_bytes=MAX_ROW_BYTES,
        max_nesting=MAX_NESTING,
        too_long=literal(TOO_LONG),
    )


def _file_time(rows: Rows, first: pyarrow.RecordBatch, mapping: Mapping) -> str:
    """SQL for the time of rows that have none. One under an unusual name must not turn a log into a test run."""
    sample = first.drop_columns([PART, LINE, PROBLEM]).slice(0, 1).to_pylist()[0]
    if mapping.purpose != "test run" and TIME_CELL.search(str(sample.get("json") or json.dumps(sample, default=str))):
        raise mapping.lacks_time()
    now = datetime.now(UTC)
    return literal(min(max(rows.modified.values(), default=now), now).isoformat())


def json_lines() -> str:
    return query("json_lines", max_nesting=MAX_NESTING)


def _parsed_events(shape: object) -> str:
    tries = (
        f"try(from_json({text}, {literal(json.dumps([shape]))}))"
        for text in ("events", "without_half_characters(events)")
    )
    return f"coalesce({', '.join(tries)})"


def _has_loose_events(first: pyarrow.RecordBatch, is_json: bool, columns: list[str]) -> bool:
    """Whether events have keys of their own beside their attributes. All are then read the slower way."""
    for column in columns:
        for cell in first["json" if is_json else column][:SAMPLED_ROWS].to_pylist():
            with suppress(ValueError, TypeError, LookupError, RecursionError):
                value = json.loads(cell)[column] if is_json else cell
                events = json.loads(value) if isinstance(value, str) else value
                if any(not isinstance(event, dict) or event.keys() - {"id", *EVENT} for event in events):
                    return True
    return False


def _json_rows(columns: list[str], as_json: set[str], inline: str | None) -> str:
    known = [*columns, NEVER_READ]
    structure = {
        column: [EVENT] if column == inline else "json" if column in as_json else "varchar" for column in columns
    }
    return query(
        "json_rows",
        json_lines=json_lines(),
        structure=literal(json.dumps(structure)),
        events_key=literal(inline),
        events_are_parsed=f"coalesce(are_whole(document.{identifier(inline)}), false)" if inline else "true",
        known_keys=f"[{literals(known)}]",
        without_known=literal(json.dumps(dict.fromkeys(known))),
    )


def filled_rows(columns: list[str]) -> str:
    filled = " or ".join(f"{identifier(column)} is not null" for column in (PROBLEM, *columns))
    return f"select * from incoming where {filled}"


def _attributes(columns: list[str], is_json: bool) -> str:
    pairs = ", ".join(f"{literal(column)}, {identifier(column)}" for column in columns)
    listed = f"json_object({pairs})"
    return (
        f'case when "#rest" is null then {listed} else json_merge_patch("#rest", {listed}) end' if is_json else listed
    )


def _nesting(document: str) -> int:
    outside_strings = re.sub(r'"[^"]*"', "", document.replace("\\\\", "").replace('\\"', ""))
    folded = numpy.frombuffer(outside_strings.encode(), numpy.uint8) | 0x20  # [ and ] become { and }
    steps = (folded == ord("{")).astype(numpy.int8) - (folded == ord("}"))
    return int(steps[steps != 0].cumsum().max(initial=0))
