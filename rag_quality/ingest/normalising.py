"""Writes the SQL that turns a source's rows into turns."""

import json
import re
from datetime import UTC, datetime

import numpy

from rag_quality.config.units import EARLIEST, LATEST
from rag_quality.ingest.cells import EVENT, Cells
from rag_quality.ingest.composing import compose
from rag_quality.ingest.mapping import SHORTEST_PROMPT, Column
from rag_quality.ingest.written_times import DAY_AND_MONTH, as_iso
from rag_quality.rules.packs import is_private_event
from rag_quality.sources.base import MAX_NESTING, MAX_ROW_BYTES, TOO_LONG
from rag_quality.sources.fields import FIELD_NAMES, NUMBER_FIELDS, TIME_FIELDS, TOKEN_FIELDS, among
from rag_quality.sqltext import identifier, literal, literals, names_where, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.contents import LOGGED_LATER

KEPT_AS_TYPED = ("question", "answer", "events")
YES_OR_NO_NAMES = ("success", "succeeded", "is_success", "ok")
SAYS_ENOUGH = f"answer is not null or strlen(trim(question)) >= {SHORTEST_PROMPT} or question like '/_%'"
# In place of a row's problem: it has a telling name, with its shape to follow; or a cell whose notation is not settled.
LATE_MARK, NOTATION_MARK = "#late ", "#notation"


def define_functions(store: Store) -> None:
    store.define("compose", compose, ["VARCHAR"], "VARCHAR")
    store.define("nesting", _nesting, ["VARCHAR"], "BIGINT")
    store.define("as_iso", as_iso, ["VARCHAR", "BOOLEAN"], "VARCHAR")
    limits = {"max_nesting": MAX_NESTING, "earliest": literal(EARLIEST), "latest": literal(LATEST)}
    store.rows(query("ingest/macros", **limits))


class RowsSql:
    def __init__(self, cells: Cells) -> None:
        self._cells, self._rows, self._mapping = cells, cells.rows, cells.mapping

    def turns(self) -> str:
        mapping = self._mapping
        selected = [f"{self._value(field)} as {field}" for field in FIELD_NAMES]
        day_first = mapping.notation.day_first is not False
        until_finished = f"date_diff('microsecond', started, written_time(finished_at, {day_first}))"
        return query(
            "ingest/logged_turns",
            fields=", ".join([*selected, *self._further_columns()]),
            rows=self._cells.source(),
            late_mark=literal(LATE_MARK),
            notation_mark=literal(NOTATION_MARK),
            needs_notation=" or ".join(self._unsettled_cells()) or "false",
            is_wanted=SAYS_ENOUGH if mapping.prompt_log == "known" else "true",
            day_first=day_first,
            numbers="{" + ", ".join(f"'{field}': {self._number(field)}" for field in NUMBER_FIELDS) + "} as numbers",
            unreadable=names_where(
                {
                    field: f"in_range(numbers.{field}) is null and not says_none({field})"
                    for field in NUMBER_FIELDS
                    if field in mapping.fields
                }
            ),
            has_both_token_counts={"input_tokens", "output_tokens"} <= mapping.fields.keys(),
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
            rows=self._cells.source(),
            day_and_month=literal(DAY_AND_MONTH),
            typed=f"[{literals(field for field in fields if self._cells.is_typed(field))}]::varchar[]",
            with_points=f"[{literals(() if self._rows.is_spreadsheet else ('duration_ms', 'cost_usd'))}]::varchar[]",
        )

    def _further_columns(self) -> list[str]:
        mapping, durations = self._mapping, self._mapping.fields.get("duration_ms", [])
        in_seconds = [
            f"when {self._cells.text(column)} is not null then 1000"
            for column in durations
            if column.is_in_seconds and "duration_ms" not in mapping.configured
        ]
        followed = dict.fromkeys((*LOGGED_LATER, *mapping.configured))
        nulls = {field: f"{self._raw(field)} is null" for field in followed}
        if self._cells.inline:
            nulls["events"] += f" and {identifier(self._cells.inline)} is null"
        parsed_events = (
            f'case when "#events" is null then {identifier(self._cells.inline)} end' if self._cells.inline else "null"
        )
        return [
            f"{parsed_events} as parsed_events",
            f"case {' '.join(in_seconds)} when true then 1 end as milliseconds_in_unit",
            f'{self._cells.attributes()} as "#attributes"',
            '"#attributes" as attributes',
            f"case when {self._cells.has_late_name()} then {self._cells.shape()} end as late_shape",
            f"{names_where({field: self._cells.is_absent(field) for field in LOGGED_LATER})} as absent",
            f"{names_where(nulls)} as nulls",
        ]

    def _value(self, field: str) -> str:
        value = self._raw(field)
        names = [column.words[-1] for column in self._mapping.fields.get(field, ())]
        if field == "status" and among(YES_OR_NO_NAMES, names):
            value = f"case {value} when '1' then 'true' when '0' then 'false' else {value} end"
        if field == "started_at" and among(["time"], names) and (dates := among(["date"], self._mapping.others)):
            date = f"regexp_replace({self._cells.text(Column(dates[0]))}, '[ T]00:00:00$', '')"
            value = rf"if(regexp_matches({value}, '^\d\d?:\d\d'), {date} || ' ' || {value}, {value})"
        if field == "started_at" and self._mapping.is_undated:
            now = datetime.now(UTC)
            value = literal(min(max(self._rows.modified.values(), default=now), now).isoformat())
        return f"nullif({value if field in KEPT_AS_TYPED else f'trim({value})'}, '')"

    def _raw(self, field: str) -> str:
        columns = self._mapping.fields.get(field, [])
        if field in self._cells.expressions and field in self._mapping.fields:
            return f"source_{field}({', '.join(map(self._cells.text, columns))})::varchar"
        texts = list(map(self._cells.text, columns))
        for column in (column for column in columns if column.path and field in ("question", "answer")):
            if among((name for group in FIELD_NAMES[field] for name in group), [column.name]):
                whole = self._cells.text(Column(column.name))  # in some rows it may be the bare text
                texts.append(f"case when left({whole}, 1) not in ('{{', '[') then {whole} end")
        return f"coalesce({', '.join(texts) or 'null::varchar'})"

    def _number(self, field: str) -> str:
        if field not in self._mapping.fields:
            return "null::double"
        is_comma = self._mapping.notation.decimal_comma.get(field, False)
        number = f"amount({field}, {is_comma})"
        return (
            f"coalesce(try_cast({field} as double), {number})" if is_comma and self._cells.is_typed(field) else number
        )

    def _unsettled_cells(self) -> list[str]:
        fields, notation = self._mapping.fields, self._mapping.notation
        conditions = [
            f"regexp_matches({field}, {literal(DAY_AND_MONTH)})"
            for field in TIME_FIELDS
            if field in fields and notation.day_first is None
        ]
        for field in (field for field in NUMBER_FIELDS if field in fields and field not in notation.decimal_comma):
            conditions.append(f"contains({field}, ',')")
            if not self._cells.is_typed(field) and (self._rows.is_spreadsheet or field in TOKEN_FIELDS):
                conditions.append(f"may_be_thousands(bare_number({field}), false)")
        return conditions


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
