"""Settles which columns give each field of a turn, and says so."""

from typing import Literal

from rag_quality.config.model import SourceConfig
from rag_quality.errors import ConfigError, MappingError, nearest_hint
from rag_quality.messages import Note
from rag_quality.rules.packs import PROMPT_LOG_NOTE
from rag_quality.sources.base import Rows
from rag_quality.sources.fields import (
    DOUBTFUL,
    FIELD_NAMES,
    SECONDS,
    among,
    candidates,
    holds_results,
    is_read,
    plain_name,
)

# No field of a stored turn holds the first two, and a column such as question_id may mean more than the case.
KEPT_AMONG_OTHERS = ("error", "finished_at", "case_id")
# A prompt log has a typed text under one of these names, and no field but these.
TYPED_NAMES, PROMPT_LOG_FIELDS = (
    ("prompt", "display", "text"),
    {"id", "case_id", "session_id", "started_at", "question"},
)
SHORTEST_PROMPT = 9  # bytes: "open a PR" is a request, and "continue" is not
SAY_WHICH = "name the one that has each turn's time under [source.columns]"
# What rows are read for. A store that is kept needs their times. In a test run, rows that share an id are repeats.
Purpose = Literal["store", "one-off", "test run"]


class Mapping:
    """`expressions` has the columns of each field that the user computes."""

    def __init__(
        self, rows: Rows, config: SourceConfig, expressions: dict[str, list[str]], is_prompt_log: bool, purpose: Purpose
    ) -> None:
        self.expressions, self.notes, self._rows = expressions, list[Note](), rows
        wanted = {field: expressions.get(field, [name.strip('"')]) for field, name in config.columns.items()}
        self.columns = _with_later_keys(rows.columns, wanted) if rows.is_json else rows.columns
        found = {field: self._recognised(field) for field in FIELD_NAMES if field not in wanted}
        if found.get("output_tokens") and among(FIELD_NAMES["input_tokens"][-1], found.get("input_tokens", ())):
            found["output_tokens"] = []  # the total has them already
        self.has_duration = "duration_ms" in wanted or bool(found["duration_ms"]) or not found.get("finished_at", True)
        self.is_in_seconds = bool(among(SECONDS.split(), found.get("duration_ms", ())))
        typed = among(TYPED_NAMES, found.get("question") or rows.columns) if "question" in found else []
        has_no_more = {field for field, columns in (found | wanted).items() if columns} <= PROMPT_LOG_FIELDS
        is_typed = bool(typed and (found["question"] or found.get("session_id")))  # `text` alone could be anything
        self.is_prompt_log = is_prompt_log or (is_typed and has_no_more)
        if self.is_prompt_log and typed:
            found["question"] = typed[:1]
        self._explain(found)
        self.notes += [Note(PROMPT_LOG_NOTE, bytes=SHORTEST_PROMPT)] * self.is_prompt_log
        self.sources = {
            field: self._named(field, wanted[field]) if field in wanted else self._with_fallbacks(field, found[field])
            for field in FIELD_NAMES
        }
        self.purpose, has_time = purpose, "started_at" in wanted or bool(found["started_at"])
        self.is_undated = purpose != "store" and not has_time and holds_results(rows.columns, config.columns)
        if self.is_undated:
            self.notes.append(Note("note.undated"))
        elif not self.sources["started_at"]:
            raise self.lacks_time()

    def lacks_time(self) -> MappingError:
        columns = ", ".join(self._rows.columns[:20])
        return MappingError(f"{self._rows.origin} has no started_at column among {columns}; {SAY_WHICH}")

    @property
    def others(self) -> list[str]:
        """The columns that stay available to rules. Nothing that names the user does."""
        used = {
            column
            for field, found in self.sources.items()
            if field not in (*KEPT_AMONG_OTHERS, *self.expressions)
            for column in found
        }
        used |= {
            *self.sources["user_id"],
            *among((name for group in FIELD_NAMES["user_id"] for name in group), self.columns),
        }
        return [column for column in self.columns if column not in used]

    def _recognised(self, field: str) -> list[str]:
        found = candidates(field, self._rows.columns, {})
        if len(set(map(plain_name, found))) <= 1:
            return found
        if field in ("id", "started_at"):
            raise MappingError(
                f"{self._rows.origin}: {field} could be {' or '.join(found)}; say which under [source.columns]"
            )
        self.notes.append(Note("note.ambiguous", field=field, columns=", ".join(found)))
        return []

    def _explain(self, found: dict[str, list[str]]) -> None:
        told = {note.values["field"] for note in self.notes}
        for field, pattern in DOUBTFUL.items():
            doubtful = [column for column in self._rows.columns if pattern.fullmatch(plain_name(column))]
            if (
                doubtful
                and found.get(field) == []
                and field not in told
                and (field != "duration_ms" or self.has_duration)
            ):
                self.notes.append(Note("note.doubtful", field=field, columns=", ".join(doubtful)))
        pairs = [
            f"{field} ← {columns[0]}"
            for field, columns in found.items()
            if columns and columns[0] not in (field, "route_type") and (field != "finished_at" or not self.has_duration)
        ]
        if pairs:
            self.notes.insert(0, Note("note.mapped", pairs=", ".join(pairs)))

    def _with_fallbacks(self, field: str, found: list[str]) -> list[str]:
        if found or not self._rows.is_json:
            return found
        return among(_later_names(field), self.columns)

    def _named(self, field: str, names: list[str]) -> list[str]:
        for name in names:
            if not among([name], self.columns):
                hint = nearest_hint(name, self.columns)
                raise ConfigError(f"source.columns.{field}: {self._rows.origin} has no column '{name}'{hint}")
        return [among([name], self.columns)[0] for name in names]


def _later_names(field: str) -> list[str]:
    """A key may first appear far into a file. An error's often does."""
    if field == "error":
        return [name for group in FIELD_NAMES[field] for name in group]
    return [field, *{"route": ["route_type"], "session_id": ["sessionId"]}.get(field, [])]


def _with_later_keys(sampled: list[str], wanted: dict[str, list[str]]) -> list[str]:
    first_spellings: dict[str, str] = {}
    for names in (sampled, *wanted.values(), *map(_later_names, FIELD_NAMES)):
        for column in names:
            first_spellings.setdefault(column.lower(), column)
    return [column for column in first_spellings.values() if is_read(column) and not column.startswith("#")]
