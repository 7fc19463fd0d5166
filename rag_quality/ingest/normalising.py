"""Writes the SQL that turns a source's rows into masked turns."""

import json
import re

import numpy
import pyarrow

from rag_quality.config.model import SourceConfig
from rag_quality.config.units import EARLIEST, LATEST
from rag_quality.errors import ConfigError, SourceError, nearest_hint
from rag_quality.ingest.masking import Masker, suspect_pattern
from rag_quality.rules.packs import is_private_event
from rag_quality.sources.base import MAX_NESTING, MAX_ROW_BYTES, PROBLEM, TOO_LONG, Rows
from rag_quality.sources.fields import FIELD_NAMES, NEVER_READ, columns_for, is_read
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.connection import Store
from rag_quality.store.files import secret_key

EVENT = dict.fromkeys(("name", "title", "kind", "type", "detail", "at"), "varchar") | {
    "attributes": "json",
    "payload": "json",
}
KEPT_AS_TYPED = ("question", "answer", "events")


def define_functions(store: Store) -> None:
    key = secret_key(store.path)
    store.define("mask", Masker(key).mask, ["VARCHAR"], "STRUCT(text VARCHAR, kinds VARCHAR[])")
    store.define("nesting", _nesting, ["VARCHAR"], "BIGINT")
    limits = {"max_nesting": MAX_NESTING, "earliest": literal(EARLIEST), "latest": literal(LATEST)}
    store.rows(query("ingest_macros", suspect=literal(suspect_pattern()), key=literal(key), **limits))


def insert_sql(rows: Rows, schema: pyarrow.Schema, config: SourceConfig, expressions: dict[str, list[str]]) -> str:
    """Reads the stream registered as `incoming`. `expressions` has the columns of each computed field."""
    wanted = {field: expressions.get(field, [name.strip('"')]) for field, name in config.columns.items()}
    columns = _json_columns(rows, wanted) if rows.is_json else rows.columns
    sources = _sources(rows.origin, columns, wanted)
    mapped = {
        column
        for field, found in sources.items()
        for column in found
        if field == "user_id" or (field != "error" and field not in expressions)
    }
    others = [column for column in columns if column not in mapped]
    as_json = set(others if rows.is_json else ())
    in_expressions = {column for field in expressions for column in sources[field]}
    # Events that are a JSON array are parsed along with their line, which saves writing them out and in again.
    inline = sources["events"][0] if rows.is_json and not in_expressions.intersection(sources["events"]) else None

    def text(column: str) -> str:
        if column == inline:
            return '"#events"'
        if column in as_json:
            return f"({identifier(column)} ->> '$')"
        is_nested = not rows.is_json and pyarrow.types.is_nested(schema.field(column).type)
        return f"to_json({identifier(column)})::varchar" if is_nested else f"{identifier(column)}::varchar"

    selected = [f"{identifier(inline) if inline else 'null'} as parsed_events"]
    for field, found in sources.items():
        texts = ", ".join(map(text, found))
        value = f"source_{field}({texts})::varchar" if field in expressions else f"coalesce({texts or 'null::varchar'})"
        selected.append(f"nullif({value if field in KEPT_AS_TYPED else f'trim({value})'}, '') as {field}")
    return query(
        "insert_turns",
        fields=", ".join([*selected, f"{_attributes(others, rows.is_json)} as attributes"]),
        rows=_json_rows(columns, as_json, inline) if rows.is_json else _filled_rows(columns),
        event_list=literal(json.dumps([EVENT])),
        has_semicolons=rows.has_semicolons,
        is_private=is_private_event(),
        years=f"the years {EARLIEST.year} to {LATEST.year - 1}",
        max_bytes=MAX_ROW_BYTES,
        max_nesting=MAX_NESTING,
        too_long=literal(TOO_LONG),
    )


def _sources(origin: str, columns: list[str], wanted: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns behind each field."""
    sources = {field: columns_for(field, columns, {}) for field in FIELD_NAMES}
    for field, names in wanted.items():
        sources[field] = []
        for name in names:
            if not (found := columns_for(field, columns, {field: name})):
                raise ConfigError(
                    f"source.columns.{field}: {origin} has no column '{name}'{nearest_hint(name, columns)}"
                )
            sources[field].append(found[0])
    if not sources["started_at"]:
        raise SourceError(
            f"{origin} has no started_at column; name the one that has each turn's time under [source.columns]"
        )
    return sources


def _json_columns(rows: Rows, wanted: dict[str, list[str]]) -> list[str]:
    """A key may first appear far into a file, so every name that matters is looked for."""
    named = [name for names in wanted.values() for name in names]
    usual = [name for names in FIELD_NAMES.values() for name in names]
    first_spellings: dict[str, str] = {}
    for column in (*rows.columns, *named, *usual):
        first_spellings.setdefault(column.lower(), column)
    return [column for column in first_spellings.values() if is_read(column) and not column.startswith("#")]


def _json_rows(columns: list[str], as_json: set[str], inline: str | None) -> str:
    known = [*columns, NEVER_READ]
    structure = {
        column: [EVENT] if column == inline else "json" if column in as_json else "varchar" for column in columns
    }
    return query(
        "json_rows",
        structure=literal(json.dumps(structure)),
        events_key=literal(inline),
        events_are_parsed=f"document.{identifier(inline)} is not null" if inline else "true",
        known_keys=f"[{literals(known)}]",
        without_known=literal(json.dumps(dict.fromkeys(known))),
        max_nesting=MAX_NESTING,
    )


def _filled_rows(columns: list[str]) -> str:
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
