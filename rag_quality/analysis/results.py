"""The results of a report. Their fields are the keys of its JSON."""

from datetime import date, datetime
from typing import Any, Literal

from msgspec import Struct

from rag_quality.config.model import Direction
from rag_quality.ingest.results import Reject
from rag_quality.messages import Note
from rag_quality.result import Result, Tabular
from rag_quality.rules.model import Kind


class Estimate(Struct, frozen=True, omit_defaults=True):
    """A metric's value with its 95% interval. `count` is None for a mean or quantile."""

    count: int | None
    of: int | None
    value: float | None
    low: float | None
    high: float | None
    total: int | None = None
    missing: Note | None = None  # why the source cannot show it


Estimates = dict[str, Estimate]


class Definition(Struct, frozen=True):
    kind: Kind
    better: Direction | None
    unit: str
    label: str | None
    is_users: bool
    measures: str
    of: str

    @property
    def is_rate(self) -> bool:
        return self.kind in ("rate", "share")


def family(metric: str) -> str:
    """`tier.regex` is one value of the share `tier`."""
    return metric.partition(".")[0]


class Period(Struct, frozen=True):
    since: datetime | None
    until: datetime | None
    timezone: str


class Turns(Struct, frozen=True):
    finished: int
    running: int
    rejected: int
    conversations: int


class Contract(Struct, frozen=True):
    name: str
    broken: int
    of: int


class Trend(Struct, frozen=True):
    """Consecutive days or weeks, by their first day. One without turns has no estimates."""

    unit: Literal["day", "week"]
    points: dict[date, Estimates]


class Report(Result, frozen=True):
    period: Period
    turns: Turns
    metrics: Estimates
    comparisons: list[Any]
    notes: list[Note]
    routes: dict[str, Estimates]
    by: str | None
    groups: dict[str, Estimates]
    contracts: list[Contract]  # the most broken first
    trend: Trend
    route: str | None
    pack: str
    sources: list[str]
    newest_turn: datetime | None
    as_of: datetime
    rejects: list[Reject]
    definitions: dict[str, Definition]

    def table(self) -> Tabular:
        """A row for each metric: overall, and then in each group of `by`."""
        figures, label = ("count", "of", "value", "low", "high", "total"), [self.by] if self.by else []
        rows = [
            (metric, *[group] * len(label), *(getattr(estimate, name) for name in figures))
            for group, estimates in ((None, self.metrics), *self.groups.items())
            for metric, estimate in estimates.items()
        ]
        return ("metric", *["group"] * len(label), *figures), rows
