"""What `traces` gives."""

import json
from datetime import datetime
from typing import Any

from msgspec import Struct

from rag_quality.results.base import Result, Tabular, tabulate


class TurnLine(Struct, frozen=True):
    id: str
    started_at: datetime
    route: str | None
    status: str
    value: bool | float | str | None
    question: str | None


class TurnList(Result, frozen=True):
    metric: str
    counted: bool  # False if these are the turns of the denominator that the metric does not count
    matches: int
    turns: list[TurnLine]

    def table(self) -> Tabular:
        return tabulate(TurnLine, self.turns)


class Event(Struct, frozen=True):
    name: str | None
    kind: str | None
    detail: str | None
    at: datetime | None
    attributes: Any


class Timeline(Result, frozen=True):
    turn: dict[str, Any]
    events: list[Event]
    signals: dict[str, Any]
    contracts: dict[str, bool]  # those that apply, and whether each is kept

    def table(self) -> Tabular:
        rows = [
            (event.name, event.kind, event.detail, event.at, json.dumps(event.attributes, ensure_ascii=False))
            for event in self.events
        ]
        return Event.__struct_fields__, rows
