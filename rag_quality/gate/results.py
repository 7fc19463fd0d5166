"""The gate's result."""

from typing import Any

from msgspec.structs import replace

from rag_quality.errors import RagQualityError, without_passwords
from rag_quality.messages import Note
from rag_quality.results.base import SCHEMA, Result, Tabular, tabulate
from rag_quality.results.cases import BrokenCase, with_cases
from rag_quality.results.checks import WORST_FIRST, Check, Gate
from rag_quality.results.reports import Report


class Checked(Result, frozen=True):
    gate: Gate
    report: Report | None = None  # on the latest window, if traces were read

    def to_dict(self) -> dict[str, Any]:
        """The report's keys, and `gate`."""
        gate = replace(self, report=None)
        return (self.report.to_dict() if self.report else {"schema": SCHEMA}) | {"gate": Result.to_dict(gate)["gate"]}

    def table(self) -> Tabular:
        header, rows = tabulate(Check, self.gate.checks)
        cells = [[str(cell) if isinstance(cell, Note) else cell for cell in row] for row in rows]
        return with_cases((header, cells), self.broken_cases)

    @property
    def broken_cases(self) -> list[BrokenCase]:
        return [case for found in (self.report.comparisons if self.report else ()) for case in found.broken_cases]


def gate_of(checks: list[Check]) -> Gate:
    ordered = sorted(checks, key=lambda check: WORST_FIRST.index(check.status))
    worst = ordered[0].status if ordered else "skipped"
    return Gate("inconclusive" if worst == "skipped" else worst, ordered)


def error_check(error: RagQualityError, name: str = "gate") -> Check:
    cause = error.args[0] if isinstance(error.args[0], Note) else without_passwords(str(error))
    return Check("gate", name, "error", Note("gate.cause", cause=cause))
