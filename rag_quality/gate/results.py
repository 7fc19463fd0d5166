"""The gate's result."""

from typing import Any

from rag_quality.errors import RagQualityError, without_passwords
from rag_quality.messages import Note
from rag_quality.results.base import SCHEMA, Result, Tabular
from rag_quality.results.cases import BrokenCase, with_cases
from rag_quality.results.checks import WORST_FIRST, Check, Gate
from rag_quality.results.reports import Report


class Checked(Result, frozen=True):
    gate: Gate
    report: Report | None = None  # on the latest window, if traces were read

    def to_dict(self) -> dict[str, Any]:
        """The report's keys, and `gate`."""
        return (self.report.to_dict() if self.report else {"schema": SCHEMA}) | {"gate": self.gate.to_dict()}

    def table(self) -> Tabular:
        return with_cases(self.gate.table(), self.broken_cases)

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
