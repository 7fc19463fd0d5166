"""How a source's rows were understood. It is stored with the source, and its sentences are made from it."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from rag_quality.config.appending import toml_string
from rag_quality.messages import Note
from rag_quality.sources.fields import SECONDS, among
from rag_quality.sqltext import identifier, literal
from rag_quality.store.connection import Store

# What rows are read for. A store that is kept needs their times. In a test run, rows that share an id are repeats.
Purpose = Literal["store", "one-off", "test run"]
SHORTEST_PROMPT = 9  # bytes: "open a PR" is a request, and "continue" is not
LAST_ASKED, LAST_ANSWERED = "[user]", "[assistant]"  # as the last step of a path, they pick from a list of messages


class Column(Struct, frozen=True, order=True, array_like=True, omit_defaults=True):
    """A column or key of the rows, or a value nested within it."""

    name: str
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ".".join((self.name, *self.path))

    @property
    def words(self) -> list[str]:
        """A flattened table has dots in its columns' names."""
        return [*self.name.split("."), *self.path]

    @property
    def is_in_seconds(self) -> bool:
        return bool(among(SECONDS.split(), [self.words[-1], "_".join(self.words[-2:])]))

    @property
    def setting(self) -> str:
        """As `[source.columns]` names it."""
        return str(self) if re.fullmatch(r"[^\W\d][\w.]*", str(self)) else identifier(str(self))


class Doubt(Struct, frozen=True):
    """A field that was not read, and the columns that may hold it."""

    field: str
    columns: list[Column]
    is_ambiguous: bool = False  # they all have its usual names
    is_in_seconds: bool = False  # to judge by its values

    @property
    def line(self) -> str:
        """For `[source.columns]`."""
        first = self.columns[0]
        sql = first.setting
        if self.is_in_seconds:
            outer = identifier(first.name) if "." in first.name else Column(first.name).setting
            nested = f"({outer} ->> {literal('$.' + '.'.join(first.path))})::double"
            sql = f"{nested if first.path else outer} * 1000"
        return f"{self.field} = {toml_string(sql)}"

    @property
    def note(self) -> Note:
        key = "note.ambiguous" if self.is_ambiguous else "note.doubtful"
        return Note(key, field=self.field, columns=", ".join(map(str, self.columns)), line=self.line)


class Notation(Struct, frozen=True, omit_defaults=True):
    """How dates and numbers are written, where that had to be settled."""

    day_first: bool | None = None
    decimal_comma: dict[str, bool] = {}  # by field


class Mapping(Struct, frozen=True, omit_defaults=True):
    span_format: str | None = None  # its name; None if each row is a turn
    fields: dict[str, list[Column]] = {}  # several columns of a field are names that it had in different rows
    configured: list[str] = []  # the fields that `[source.columns]` gives
    others: list[str] = []  # the columns that rules see as attributes
    dropped: list[str] = []  # further columns that name the user
    doubts: list[Doubt] = []
    prompt_log: Literal["known", "guessed"] | None = None
    is_undated: bool = False
    notation: Notation = Notation()
    shapes: list[frozenset[Column]] = []  # each set of telling columns that some row had

    @property
    def recognised(self) -> dict[str, Column]:
        """The fields that were found under another name than their own."""
        return {
            field: columns[0]
            for field, columns in self.fields.items()
            if field not in self.configured
            and str(columns[0]) not in (field, "route_type")
            and (field != "finished_at" or "duration_ms" not in self.fields)
        }

    def notes(self) -> Iterator[Note]:
        if self.span_format:
            yield Note("note.spans", format=self.span_format)
        if self.recognised:
            pairs = (f"{field} ← {' or '.join(map(str, self.fields[field]))}" for field in self.recognised)
            yield Note("note.mapped", pairs=", ".join(pairs))
        yield from (doubt.note for doubt in self.doubts)
        if self.notation.day_first is not None:
            yield Note("note.day_first" if self.notation.day_first else "note.month_first")
        if commas := [field for field, is_comma in self.notation.decimal_comma.items() if is_comma]:
            yield Note("note.decimal_comma", fields=", ".join(commas))
        if self.prompt_log:
            yield Note(
                "note.prompt_log" if self.prompt_log == "known" else "note.like_prompt_log", bytes=SHORTEST_PROMPT
            )
        if self.is_undated:
            yield Note("note.undated")


def say_which(mappings: list[Mapping]) -> str:
    """What to do about rows without a time."""
    lines = [doubt.line for mapping in mappings for doubt in mapping.doubts if doubt.field == "started_at"]
    return "name the one that has each turn's time under [source.columns]" + (f", as in {lines[0]}" if lines else "")


def stored_mappings(store: Store, table: str = "parts", condition: str = "true") -> list[Mapping]:
    rows = store.rows(f"select distinct reading from {table} where reading is not null and ({condition}) order by 1")
    return [msgspec.json.decode(reading, type=Mapping) for (reading,) in rows]


def mapping_notes(store: Store, table: str = "parts") -> list[Note]:
    return list(dict.fromkeys(note for mapping in stored_mappings(store, table) for note in mapping.notes()))
