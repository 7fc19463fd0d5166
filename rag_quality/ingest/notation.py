"""Settles, once for a whole column, whether dates have the day first and whether a comma is the decimal mark."""

from typing import NamedTuple

from rag_quality.config.model import SourceConfig
from rag_quality.errors import SourceError
from rag_quality.ingest.mapping import Mapping, Notation
from rag_quality.sources.base import Rows
from rag_quality.sources.fields import NUMBER_FIELDS, TOKEN_FIELDS

CLEAR_MAJORITY = 9  # to one: a stray cell in another notation settles nothing, and spoils nothing


class Evidence(NamedTuple):
    """How many cells can only be read with the day first or with a decimal comma, and how many only the other way."""

    yes: int
    no: int
    either: str | None  # a cell that could be read both ways

    @property
    def verdict(self) -> bool | None:
        return True if self.yes > CLEAR_MAJORITY * self.no else False if self.no > CLEAR_MAJORITY * self.yes else None


def configured_notation(config: SourceConfig) -> Notation:
    marks = dict.fromkeys(NUMBER_FIELDS, config.decimal_mark == ",") if config.decimal_mark else {}
    return Notation(config.day_first, marks)


def settled_notation(rows: Rows, mapping: Mapping, evidence: dict[str, Evidence], earlier: Notation) -> Notation:
    """What the config says stands. `earlier` is how the source's earlier rows were read."""
    numbers = {field: found for field, found in evidence.items() if field in NUMBER_FIELDS}
    verdicts = {field: _own_mark(field, found) for field, found in numbers.items()}
    of_file = {verdict for verdict in verdicts.values() if verdict is not None}
    marks = {}
    for field, found in numbers.items():
        options = (
            mapping.notation.decimal_comma.get(field),
            verdicts[field],
            min(of_file) if len(of_file) == 1 and not (found.yes or found.no) else None,
            earlier.decimal_comma.get(field),
            _usual_mark(field, found, rows, mapping),
        )
        if (mark := next((option for option in options if option is not None), None)) is None:
            raise SourceError(
                f"{rows.origin}: {field} '{found.either}' may or may not be thousands, and no other cell tells; "
                'set decimal_mark = "," or "." under [source]'
            )
        marks[field] = mark
    return Notation(_day_first(rows, mapping.notation.day_first, evidence.get("day_first"), earlier.day_first), marks)


def _own_mark(field: str, found: Evidence) -> bool | None:
    if found.verdict is None and found.either and field in TOKEN_FIELDS:
        return "." in found.either  # there are no fractions of a token
    return found.verdict


def _usual_mark(field: str, found: Evidence, rows: Rows, mapping: Mapping) -> bool | None:
    """Outside spreadsheets a point is the decimal mark, and nobody writes milliseconds to three places with a comma."""
    is_in_milliseconds = field == "duration_ms" and not any(own.is_in_seconds for own in mapping.fields[field])
    if not found.either or (not rows.is_spreadsheet and not found.yes and ("." in found.either or is_in_milliseconds)):
        return False
    return None


def _day_first(rows: Rows, configured: bool | None, found: Evidence | None, earlier: bool | None) -> bool | None:
    if configured is not None or not found:
        return configured
    day_first = earlier if found.verdict is None and not (found.yes or found.no) else found.verdict
    if day_first is None and (found.either or found.yes):
        cause = (
            "some dates have the day first and others the month"
            if found.yes
            else (f"'{found.either}' may have the day or the month first, and no other date tells")
        )
        raise SourceError(f"{rows.origin}: {cause}; set day_first = true or false under [source]")
    return True if day_first is None else day_first
