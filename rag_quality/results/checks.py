"""What the gate found, in a form that a report can hold."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, to_builtins

from rag_quality.messages import Note
from rag_quality.results.base import Tabular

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
    finding: Note | None = None  # the part of the message that says what got worse; not in the JSON or CSV

    @property
    def name(self) -> str:
        return f"{self.subject}: {self.detail}" if self.detail else self.subject


class Gate(Struct, frozen=True):
    outcome: Outcome
    checks: list[Check]  # the worst first
    as_of: datetime | None = None

    def to_dict(self) -> dict[str, Any]:
        whole: dict[str, Any] = to_builtins(self, enc_hook=str)
        for check in whole["checks"]:
            del check["finding"]
        return whole

    def table(self) -> Tabular:
        header = tuple(name for name in Check.__struct_fields__ if name != "finding")
        return header, [[check[name] for name in header] for check in self.to_dict()["checks"]]
