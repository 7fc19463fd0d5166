"""Writes the SQL that takes values out of a source's rows, whether those are JSON or a table's."""

import json
import re
from collections.abc import Iterable
from functools import reduce
from typing import Any

import pyarrow

from rag_quality.ingest.mapping import LAST_ANSWERED, LAST_ASKED, Column, Mapping
from rag_quality.ingest.shapes import Watched
from rag_quality.sources.base import ABSENT, MAX_NESTING, PROBLEM, Rows
from rag_quality.sources.fields import NEVER_READ
from rag_quality.sqltext import identifier, literal, literals, query

EVENT = dict.fromkeys(("name", "title", "kind", "type", "detail", "at"), "varchar") | {
    "attributes": "json",
    "payload": "json",
}
USUAL_EVENTS = 20  # a turn with more has its line parsed once more, for their keys
TEXT_TYPES = (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())
ROLES = {LAST_ASKED: "['user', 'human']", LAST_ANSWERED: "['assistant', 'ai', 'bot', 'model']"}


class Cells:
    """Of the stream registered as `incoming`. `expressions` are the fields that the user computes."""

    def __init__(
        self, rows: Rows, schema: pyarrow.Schema, mapping: Mapping, expressions: Iterable[str], watched: Watched
    ) -> None:
        self.rows, self._schema, self.mapping, self._watched = rows, schema, mapping, watched
        self.expressions = set(expressions)
        used = [column.name for columns in mapping.fields.values() for column in columns]
        self._keys = list(dict.fromkeys((*used, *mapping.others)))
        # DuckDB takes names that differ only in case for one, so a key's further spellings are looked up apart.
        self._parsed = list({key.lower(): key for key in reversed(self._keys)}.values())[::-1]
        # Events that are a JSON array are parsed along with their line, which saves writing them out and in again.
        events = mapping.fields.get("events", [])
        is_plain = len(events) == 1 and not events[0].path and used.count(events[0].name) == 1
        self.inline = events[0].name if rows.is_json and is_plain and "events" not in self.expressions else None

    def source(self) -> str:
        if not self.rows.is_json:
            return filled_rows(self.rows.columns)
        structure = {
            key: [EVENT] if key == self.inline else "json" if key in self.mapping.others else "varchar"
            for key in self._parsed or ["id"]
        }
        known, inline = [*self._keys, *self.mapping.dropped, NEVER_READ], self.inline
        are_parsed, paths = "true", []
        if inline:
            events, path = f"document.{identifier(inline)}", f"$.{identifier(inline)}"
            paths = [f"{path}[{place}]" for place in range(USUAL_EVENTS)]
            of_all = f"has_only_usual_keys(flatten(try(json_keys(json, {literal(f'{path}[*]')}))))"
            are_usual = (
                f"if(len({events}) <= {USUAL_EVENTS}, has_only_usual_keys(flatten(all_keys)[len(keys) + 1:]), {of_all})"
            )
            are_parsed = f"coalesce(are_whole({events}) and {are_usual}, false)"
        return query(
            "ingest/json_rows",
            json_lines=json_lines(paths),
            structure=literal(json.dumps(structure)),
            events_key=literal(inline),
            events_are_parsed=are_parsed,
            known_keys=literals(dict.fromkeys(known)),
            without_known=literal(json.dumps(dict.fromkeys(known))),
            watched=literal(_spellings(self._watched.at_top)) if self._watched.at_top else "null",
        )

    def text(self, column: Column) -> str:
        if column.path and column.path[-1] in ROLES:
            return f"last_said({self.text(Column(column.name, column.path[:-1]))}, {ROLES[column.path[-1]]})"
        if column.path:
            path = "$" + "".join(step if step == "[0]" else f'."{step}"' for step in column.path)
            return f"try(json_extract_string({self.text(Column(column.name))}, {literal(path)}))"
        name = self._column(column.name)
        if column.name == self.inline:
            return '"#events"'
        if self.rows.is_json:
            return f"({name} ->> '$')" if column.name in self.mapping.others else name
        is_nested = pyarrow.types.is_nested(self._schema.field(column.name).type)
        return f"to_json({name})::varchar" if is_nested else f"{name}::varchar"

    def is_typed(self, field: str) -> bool:
        """Whether its values are true numbers, in which a point never parts the thousands."""
        if self.rows.is_json or field in self.expressions:
            return True
        columns = self.mapping.fields[field]
        return all(column.path or self._schema.field(column.name).type not in TEXT_TYPES for column in columns)

    def is_absent(self, field: str) -> str:
        names = f"[{literals(column.name for column in self.mapping.fields.get(field, ()))}]::varchar[]"
        if self.rows.is_json:
            present = (
                f'list_contains("#keys", {literal(column.name)})' for column in self.mapping.fields.get(field, ())
            )
            return f"not ({' or '.join(present) or 'false'})"
        if field in self.mapping.fields and ABSENT in self._schema.names:
            return f"list_has_any({identifier(ABSENT)}, {names})"
        return str(field not in self.mapping.fields)

    def attributes(self) -> str:
        pairs = ", ".join(f"{literal(name)}, {self._attribute(name)}" for name in self.mapping.others)
        listed = f"json_object({pairs})"
        merged = f'case when "#rest" is null then {listed} else json_merge_patch("#rest", {listed}) end'
        return merged if self.rows.is_json else listed

    def has_late_name(self) -> str:
        watched, conditions = self._watched, ['"#has_late_key"'] if self.rows.is_json else []
        if watched.nested:
            conditions.append(_has_key('"#attributes"', watched.nested))
        if watched.elsewhere:
            patch = _without((column.name, *column.path) for column in watched.searched)
            rest = f'json_merge_patch("#attributes", {patch})'
            conditions.append(
                f"""case when contains("#attributes", '":{{') then {_has_key(rest, watched.elsewhere)} end"""
            )
        return " or ".join(conditions) or "false"

    def shape(self) -> str:
        if self.rows.is_json:
            return 'shape_of("#json")'
        shapes = (
            f"{literal(name)}, " + (f"shape_of({self.text(Column(name))})" if name in self.mapping.others else "null")
            for name in self.rows.columns
        )
        return f"json_object({', '.join(shapes)})"

    def _attribute(self, name: str) -> str:
        if not (users := [column for column in self.mapping.dropped_within if column.name == name]):
            return self._column(name)
        anonymous = f"json_merge_patch({self.text(Column(name))}, {_without(column.path for column in users)})"
        has_user = f"coalesce({', '.join(map(self.text, users))}) is not null"
        return f"case when {has_user} then {anonymous} else to_json({self._column(name)}) end"

    def _column(self, name: str) -> str:
        if name in self._parsed or not self.rows.is_json:
            return identifier(name)
        found = f"""try(json_extract("#json", {literal(f"$.{identifier(name)}")}))"""
        return found if name in self.mapping.others else f"({found} ->> '$')"


def json_lines(paths: Iterable[str] = ()) -> str:
    return query("ingest/json_lines", max_nesting=MAX_NESTING, paths=f"[{literals(['$', *paths])}]")


def filled_rows(columns: list[str]) -> str:
    filled = " or ".join(f"{identifier(column)} is not null" for column in (PROBLEM, *columns))
    return f"select * from incoming where {filled}"


def _without(paths: Iterable[tuple[str, ...]]) -> str:
    """A JSON merge patch that takes these out."""
    patch: dict[str, Any] = {}
    for *outer, key in sorted(paths, key=len, reverse=True):
        reduce(lambda within, step: within.setdefault(step, {}), outer, patch)[key] = None
    return literal(json.dumps(patch))


def _has_key(document: str, plain_names: set[str]) -> str:
    pattern = rf'"{_spellings(plain_names)}\\?"\s*:'
    return f"regexp_matches({document}, {literal(pattern)})"


def _spellings(plain_names: Iterable[str]) -> str:
    """A pattern for those names in any case, with any separators."""
    return "(?i:@?(?:" + "|".join("[ _-]?".join(map(re.escape, name)) for name in sorted(plain_names)) + "))"
