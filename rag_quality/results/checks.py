"""What the gate found, in a form that a report can hold."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from rag_quality.messages import Note

Outcome = Literal["error", "fail", "inconclusive", "pass"]
Status = Outcome | Literal["skipped"]
WORST_FIRST: tuple[Status, ...] = ("error", "fail", "inconclusive", "pass", "skipped")


class Check(Struct, frozen=True):
    kind: Literal["prompt", "limit", "regression", "health", "gate"]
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
    command: str | None = None  # shows more

    @property
    def name(self) -> str:
        return f"{self.subject}: {self.detail}" if self.detail else self.subject


class Gate(Struct, frozen=True):
    outcome: Outcome
    checks: list[Check]  # the worst first
    as_of: datetime | None = None
