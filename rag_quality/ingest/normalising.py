"""Writes the SQL that turns a source's rows into masked turns."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy
import pyarrow

from rag_quality.config.units import EARLIEST, LATEST
from rag_quality.ingest.mapping import LAST_ANSWERED, LAST_ASKED, SHORTEST_PROMPT, Column, Mapping
from rag_quality.ingest.masking import Masker, suspect_pattern
from rag_quality.ingest.written_times import DAY_AND_MONTH, as_iso
from rag_quality.rules.contents import LOGGED_LATER
from rag_quality.rules.packs import is_private_event
from rag_quality.sources.base import ABSENT, MAX_NESTING, MAX_ROW_BYTES, PROBLEM, TOO_LONG, Rows
from rag_quality.sources.fields import FIELD_NAMES, NEVER_READ, NUMBER_FIELDS, TIME_FIELDS, TOKEN_FIELDS, among
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.connection import Store
from rag_quality.store.files import secret_key

EVENT = dict.fromkeys(("name", "title", "kind", "type", "detail", "at"), "varchar") | {
    "attributes": "json",
    "payload": "json",
}
KEPT_AS_TYPED = ("question", "answer", "events")
ROLES = {LAST_ASKED: "['user', 'human']", LAST_ANSWERED: "['assistant', 'ai', 'bot', 'model']"}
YES_OR_NO_NAMES = ("success", "succeeded", "is_success", "ok")
SAYS_ENOUGH = f"answer is not null or strlen(trim(question)) >= {SHORTEST_PROMPT} or question like '/_%'"
# In place of a row's problem: it has a telling name, with its shape to follow; or a cell whose notation is not settled.
LATE_MARK, NOTATION_MARK = "#late ", "#notation"


def define_functions(store: Store) -> None:
    key = secret_key(store.path)
    store.define("mask", Masker(key).mask, ["VARCHAR"], "STRUCT(text VARCHAR, kinds VARCHAR[])")
    store.define("nesting", _nesting, ["VARCHAR"], "BIGINT")
    store.define("as_iso", as_iso, ["VARCHAR", "BOOLEAN"], "VARCHAR")
    limits = {"max_nesting": MAX_NESTING, "earliest": literal(EARLIEST), "latest": literal(LATEST)}
    store.rows(query("ingest_macros", suspect=literal(suspect_pattern()), key=literal(key), **limits))


class RowsSql:
    """SQL over the stream registered as `incoming`. `watched` are the names to look out for, at the top and nested."""

    def __init__(
        self,
        rows: Rows,
        schema: pyarrow.Schema,
        mapping: Mapping,
        expressions: Iterable[str],
        watched: tuple[set[str], set[str]],
    ) -> None:
        self._rows, self._schema, self._mapping, self._watched = rows, schema, mapping, watched
        self._expressions = set(expressions)
        used = [column.name for columns in mapping.fields.values() for column in columns]
        self._keys = list(dict.fromkeys((*used, *mapping.others)))
        # DuckDB takes names that differ only in case for one, so a key's further spellings are looked up apart.
        self._parsed = list({key.lower(): key for key in reversed(self._keys)}.values())[::-1]
        # Events that are a JSON array are parsed along with their line, which saves writing them out and in again.
        events = mapping.fields.get("events", [])
        is_plain = len(events) == 1 and not events[0].path and used.count(events[0].name) == 1
        self._inline = events[0].name if rows.is_json and is_plain and "events" not in self._expressions else None

    def insert(self) -> str:
        mapping = self._mapping
        selected = [f"{self._value(field)} as {field}" for field in FIELD_NAMES]
        day_first = mapping.notation.day_first is not False
        until_finished = f"date_diff('microsecond', started, written_time(finished_at, {day_first}))"
        return query(
            "insert_turns",
            fields=", ".join([*selected, *self._further_columns()]),
            rows=self._source(),
            late_mark=literal(LATE_MARK),
            notation_mark=literal(NOTATION_MARK),
            needs_notation=" or ".join(self._unsettled_cells()) or "false",
            is_wanted=SAYS_ENOUGH if mapping.prompt_log == "known" else "true",
            day_first=day_first,
            numbers="{" + ", ".join(f"'{field}': {self._number(field)}" for field in NUMBER_FIELDS) + "} as numbers",
            unreadable=_names_where(
                {
                    field: f"in_range(numbers.{field}) is null and not says_none({field})"
                    for field in NUMBER_FIELDS
                    if field in mapping.fields
                }
            ),
            usual_events=_parsed_events(EVENT),
            event_texts=_parsed_events("json"),
            duration_from_times="null" if "duration_ms" in mapping.fields else f"in_range({until_finished}) / 1000",
            is_private=is_private_event(),
            years=f"the years {EARLIEST.year} to {LATEST.year - 1}",
            max_bytes=MAX_ROW_BYTES,
            max_nesting=MAX_NESTING,
            too_long=literal(TOO_LONG),
        )

    def notation_evidence(self) -> str:
        fields = [field for field in (*TIME_FIELDS, *NUMBER_FIELDS) if field in self._mapping.fields]
        return query(
            "ingest/notation_evidence",
            fields=", ".join(f"{self._value(field)} as {field}" for field in fields),
            rows=self._source(),
            day_and_month=literal(DAY_AND_MONTH),
            has_typed_numbers=self._rows.is_json,
        )

    def _further_columns(self) -> list[str]:
        mapping, durations = self._mapping, self._mapping.fields.get("duration_ms", [])
        in_seconds = [
            f"when {self._text(column)} is not null then 1000"
            for column in durations
            if column.is_in_seconds and "duration_ms" not in mapping.configured
        ]
        followed = dict.fromkeys((*LOGGED_LATER, *mapping.configured))
        nulls = {field: f"{self._raw(field)} is null" for field in followed}
        if self._inline:
            nulls["events"] += f" and {identifier(self._inline)} is null"
        parsed_events = f'case when "#events" is null then {identifier(self._inline)} end' if self._inline else "null"
        return [
            f"{parsed_events} as parsed_events",
            f"case {' '.join(in_seconds)} when true then 1 end as milliseconds_in_unit",
            f'{self._attributes()} as "#attributes"',
            '"#attributes" as attributes',
            f"case when {self._has_late_name()} then {self._shape()} end as late_shape",
            f"{_names_where({field: self._is_absent(field) for field in LOGGED_LATER})} as absent",
            f"{_names_where(nulls)} as nulls",
        ]

    def _value(self, field: str) -> str:
        value = self._raw(field)
        names = [column.words[-1] for column in self._mapping.fields.get(field, ())]
        if field == "status" and among(YES_OR_NO_NAMES, names):
            value = f"case {value} when '1' then 'true' when '0' then 'false' else {value} end"
        if field == "started_at" and among(["time"], names) and (dates := among(["date"], self._mapping.others)):
            date = f"regexp_replace({self._text(Column(dates[0]))}, '[ T]00:00:00$', '')"
            value = rf"if(regexp_matches({value}, '^\d\d?:\d\d'), {date} || ' ' || {value}, {value})"
        if field == "started_at" and self._mapping.is_undated:
            now = datetime.now(UTC)
            value = literal(min(max(self._rows.modified.values(), default=now), now).isoformat())
        return f"nullif({value if field in KEPT_AS_TYPED else f'trim({value})'}, '')"

    def _raw(self, field: str) -> str:
        columns = self._mapping.fields.get(field, [])
        if field in self._expressions and field in self._mapping.fields:
            return f"source_{field}({', '.join(map(self._text, columns))})::varchar"
        texts = list(map(self._text, columns))
        for column in (column for column in columns if column.path and field in ("question", "answer")):
            if among((name for group in FIELD_NAMES[field] for name in group), [column.name]):
                whole = self._text(Column(column.name))  # in some rows it may be the bare text
                texts.append(f"case when left({whole}, 1) not in ('{{', '[') then {whole} end")
        return f"coalesce({', '.join(texts) or 'null::varchar'})"

    def _text(self, column: Column) -> str:
        if column.path and column.path[-1] in ROLES:
            return f"last_said({self._text(Column(column.name, column.path[:-1]))}, {ROLES[column.path[-1]]})"
        if column.path:
            path = "$" + "".join(step if step == "[0]" else f'."{step}"' for step in column.path)
            return f"try(json_extract_string({self._text(Column(column.name))}, {literal(path)}))"
        name = self._column(column.name)
        if column.name == self._inline:
            return '"#events"'
        if self._rows.is_json:
            return f"({name} ->> '$')" if column.name in self._mapping.others else name
        is_nested = pyarrow.types.is_nested(self._schema.field(column.name).type)
        return f"to_json({name})::varchar" if is_nested else f"{name}::varchar"

    def _column(self, name: str) -> str:
        if name in self._parsed or not self._rows.is_json:
            return identifier(name)
        found = f"""try(json_extract("#json", {literal(f"$.{identifier(name)}")}))"""
        return found if name in self._mapping.others else f"({found} ->> '$')"

    def _number(self, field: str) -> str:
        is_comma = self._mapping.notation.decimal_comma.get(field, False)
        return f"amount({field}, {is_comma})" if field in self._mapping.fields else "null::double"

    def _unsettled_cells(self) -> list[str]:
        fields, notation = self._mapping.fields, self._mapping.notation
        conditions = [
            f"regexp_matches({field}, {literal(DAY_AND_MONTH)})"
            for field in TIME_FIELDS
            if field in fields and notation.day_first is None
        ]
        for field in (field for field in NUMBER_FIELDS if field in fields and field not in notation.decimal_comma):
            conditions.append(f"contains({field}, ',')")
            if self._rows.is_spreadsheet or (field in TOKEN_FIELDS and not self._rows.is_json):
                conditions.append(f"may_be_thousands(bare_number({field}), false)")
        return conditions

    def _is_absent(self, field: str) -> str:
        names = f"[{literals(column.name for column in self._mapping.fields.get(field, ()))}]::varchar[]"
        if self._rows.is_json:
            return f'not list_has_any("#keys", {names})'
        if field in self._mapping.fields and ABSENT in self._schema.names:
            return f"list_has_any({identifier(ABSENT)}, {names})"
        return str(field not in self._mapping.fields)

    def _has_late_name(self) -> str:
        nested = self._watched[1]
        pattern = literal(rf'"{_spellings(nested)}\\?"\s*:')
        is_nested = f'regexp_matches("#attributes", {pattern})' if nested else "false"
        return f'"#has_late_key" or {is_nested}' if self._rows.is_json else is_nested

    def _shape(self) -> str:
        if self._rows.is_json:
            return 'shape_of("#json")'
        shapes = (
            f"{literal(name)}, " + (f"shape_of({self._text(Column(name))})" if name in self._mapping.others else "null")
            for name in self._rows.columns
        )
        return f"json_object({', '.join(shapes)})"

    def _attributes(self) -> str:
        pairs = ", ".join(f"{literal(name)}, {self._column(name)}" for name in self._mapping.others)
        listed = f"json_object({pairs})"
        merged = f'case when "#rest" is null then {listed} else json_merge_patch("#rest", {listed}) end'
        return merged if self._rows.is_json else listed

    def _source(self) -> str:
        if not self._rows.is_json:
            return filled_rows(self._rows.columns)
        structure = {
            key: [EVENT] if key == self._inline else "json" if key in self._mapping.others else "varchar"
            for key in self._parsed or ["id"]
        }
        known, inline = [*self._keys, *self._mapping.dropped, NEVER_READ], self._inline
        are_parsed = "true"
        if inline:
            keys = f"try(json_keys(json, {literal(f'$.{identifier(inline)}[*]')}))"
            are_parsed = f"coalesce(are_whole(document.{identifier(inline)}) and has_only_usual_keys({keys}), false)"
        return query(
            "json_rows",
            json_lines=json_lines(),
            structure=literal(json.dumps(structure)),
            events_key=literal(inline),
            events_are_parsed=are_parsed,
            known_keys=f"[{literals(known)}]",
            without_known=literal(json.dumps(dict.fromkeys(known))),
            watched=literal(_spellings(self._watched[0])) if self._watched[0] else "null",
        )


def json_lines() -> str:
    return query("json_lines", max_nesting=MAX_NESTING)


def filled_rows(columns: list[str]) -> str:
    filled = " or ".join(f"{identifier(column)} is not null" for column in (PROBLEM, *columns))
    return f"select * from incoming where {filled}"


def _names_where(conditions: dict[str, str]) -> str:
    """SQL for a list of the names whose condition holds."""
    names = ", ".join(f"case when {sql} then {literal(name)} end" for name, sql in conditions.items())
    return f"list_filter([{names}]::varchar[], lambda name: name is not null)"


def _spellings(plain_names: Iterable[str]) -> str:
    """A pattern for those names in any case, with any separators."""
    return "(?i:@?(?:" + "|".join("[ _-]?".join(map(re.escape, name)) for name in sorted(plain_names)) + "))"


def _parsed_events(shape: object) -> str:
    tries = (
        f"try(from_json({text}, {literal(json.dumps([shape]))}))"
        for text in ("events", "without_half_characters(events)")
    )
    return f"coalesce({', '.join(tries)})"


def _nesting(document: str) -> int:
    outside_strings = re.sub(r'"[^"]*"', "", document.replace("\\\\", "").replace('\\"', ""))
    folded = numpy.frombuffer(outside_strings.encode(), numpy.uint8) | 0x20  # [ and ] become { and }
    steps = (folded == ord("{")).astype(numpy.int8) - (folded == ord("}"))
    return int(steps[steps != 0].cumsum().max(initial=0))
