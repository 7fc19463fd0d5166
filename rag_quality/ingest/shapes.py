"""Which columns, and which values nested in them, rows are known to have."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow

from rag_quality.ingest.mapping import LAST_ANSWERED, LAST_ASKED, Column
from rag_quality.sources.base import Rows
from rag_quality.sources.fields import is_read, plain_name

SAMPLED_ROWS, DEEPEST, MOST_NESTED = 200, 5, 100


class Shapes:
    """The first rows give a start. An ingest adds each later row that has a telling name, and reads again."""

    def __init__(self) -> None:
        self.rows: set[frozenset[Column]] = set()
        self.columns: dict[Column, None] = {}  # in the order found
        self.structured: set[Column] = set()  # those that held an object or a list
        self.words: set[str] = set()  # every key, however deep
        self.samples: dict[Column, list[Any]] = {}
        self.is_final = False  # later rows can teach no more

    def add_sample(self, rows: Rows, batch: pyarrow.RecordBatch) -> None:
        if not rows.is_json:
            self.add(dict.fromkeys(rows.columns))
            for row in batch.select(rows.columns).slice(0, SAMPLED_ROWS).to_pylist():
                self.add(row)
            return
        for line in filter(None, batch["json"][:SAMPLED_ROWS].to_pylist()):
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line[max(line.find("{"), 0) :]), dict):
                    self.add(row)

    def add(self, row: dict[str, Any], *, has_values: bool = True) -> None:
        found = []
        for name, cell in row.items():
            if is_read(name) and name.isprintable() and not name.startswith("#"):
                for column, value in self._walk(Column(name), None if plain_name(name) == "events" else _decoded(cell)):
                    found.append(column)
                    if has_values and value is not None and column not in self.structured:
                        self.samples.setdefault(column, []).append(value)
        self.add_known([found])

    def add_late(self, structures: Iterable[str]) -> None:
        """Each is a row with its values left out."""
        before = len(self.columns), len(self.words)
        for structure in structures:
            with suppress(ValueError, RecursionError):
                self.add(json.loads(structure) or {}, has_values=False)
        self.is_final = before == (len(self.columns), len(self.words))

    def add_known(self, rows: Iterable[Iterable[Column]]) -> None:
        for row in rows:
            self.columns |= dict.fromkeys(own := list(row))
            self.structured |= {Column(column.name, column.path[:-1]) for column in own if column.path}
            self.words |= {plain_name(word) for column in own for word in (column.name, *column.path)}
            self.rows.add(frozenset(own))

    def are_together(self, one: Column, other: Column) -> bool:
        return any(one in row and other in row for row in self.rows)

    def _walk(self, column: Column, value: Any) -> Iterator[tuple[Column, Any]]:
        if isinstance(value, dict | list):
            self.structured.add(column)
        yield column, value
        if isinstance(value, dict) and len(column.path) < DEEPEST and len(value) <= MOST_NESTED:
            for key, child in value.items():
                if key.isprintable() and '"' not in key:
                    yield from self._walk(Column(column.name, (*column.path, key)), child)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            if "role" in value[0]:
                yield from ((Column(column.name, (*column.path, step)), None) for step in (LAST_ASKED, LAST_ANSWERED))
            elif column.words[-1] == "choices":
                yield from self._walk(Column(column.name, (*column.path, "[0]")), value[0])
            else:
                self.words |= {plain_name(key) for key in value[0]}


def _decoded(cell: Any) -> Any:
    """A table holds an object as JSON text."""
    if isinstance(cell, str) and cell[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
