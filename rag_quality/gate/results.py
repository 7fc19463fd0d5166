"""What the gate found."""

from typing import Any, Literal

from msgspec import Struct

from rag_quality.analysis.results import Report
from rag_quality.errors import RagQualityError, without_passwords
from rag_quality.messages import Note
from rag_quality.result import Result, Tabular, tabulate

Outcome = Literal["error", "fail", "inconclusive", "pass"]
Status = Outcome | Literal["skipped"]
WORST_FIRST: tuple[Status, ...] = ("error", "fail", "inconclusive", "pass", "skipped")


class Check(Struct, frozen=True):
    kind: Literal["prompt", "limit", "regression", "gate"]
    subject: str
    status: Status
    message: Note
    metric: str | None = None
    route: str | None = None
    change: str | None = None
    file: str | None = None
    line: int | None = None
    needed_turns: int | None = None
    detail: str | None = None  # tells apart the checks of one subject

    @property
    def name(self) -> str:
        return f"{self.subject}: {self.detail}" if self.detail else self.subject


class Gate(Struct, frozen=True):
    outcome: Outcome
    checks: list[Check]  # the worst first


class Checked(Result, frozen=True):
    gate: Gate
    report: Report | None = None  # on the latest window, if traces were read

    def to_dict(self) -> dict[str, Any]:
        """The report's keys, and `gate`."""
        whole = super().to_dict()
        return (whole.pop("report") or {}) | whole

    def table(self) -> Tabular:
        header, rows = tabulate(Check, self.gate.checks)
        return header, [[str(cell) if isinstance(cell, Note) else cell for cell in row] for row in rows]


def gate_of(checks: list[Check]) -> Gate:
    ordered = sorted(checks, key=lambda check: WORST_FIRST.index(check.status))
    worst = ordered[0].status if ordered else "skipped"
    return Gate("inconclusive" if worst == "skipped" else worst, ordered)


def error_check(error: RagQualityError, name: str = "gate") -> Check:
    return Check("gate", name, "error", Note("gate.cause", cause=without_passwords(str(error))))
