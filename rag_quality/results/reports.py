"""The results of a report. Their fields are the keys of its JSON."""

from datetime import date, datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from rag_quality.config.model import Direction
from rag_quality.messages import Note
from rag_quality.results.base import Result, Tabular
from rag_quality.results.cases import BrokenCase, Cases, with_cases
from rag_quality.results.changes import Change
from rag_quality.results.checks import Gate
from rag_quality.results.commands import Invocation
from rag_quality.results.display import Display
from rag_quality.results.ingests import Reject, RowCounts
from rag_quality.results.metric_names import Kind, family
from rag_quality.stats.verdicts import Verdict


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
    is_guardrail: bool
    measures: str
    of: str

    @property
    def is_rate(self) -> bool:
        return self.kind in ("rate", "share")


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
    partial: list[date] = []  # those that the traces, or the period, cover only in part


class Figure(Struct, frozen=True):
    count: int | None
    of: int
    value: float | None


class Needed(Struct, frozen=True):
    """About what would settle a verdict: more turns, and days of them at the current traffic."""

    turns: int
    days: float | None
    on_both_sides: bool  # the before side is too small for any amount of waiting


class Contrast(Struct, frozen=True):
    """One metric on the two sides of a change. `delta`, `low` and `high` are adjusted for the route mix, or paired."""

    before: Figure
    after: Figure
    raw_delta: float | None
    delta: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    could_miss: float | None = None  # with no_change: the largest harm that is not ruled out
    needed: Needed | None = None  # with too_few
    vanished: bool = False  # it rests on a frequent event that is no longer logged
    missing: Note | None = None
    thinned: bool = False  # far fewer turns than before have a value
    broke: int | None = None  # for test runs that are paired: the cases that got worse, and better
    fixed: int | None = None


Contrasts = dict[str, Contrast]


class Side(Struct, frozen=True):
    since: datetime | None
    until: datetime | None
    turns: int  # finished


class Finding(Struct, frozen=True):
    """A metric that got better or worse, and where."""

    metric: str
    verdict: Verdict
    route: str | None  # whose figures these are; None for the pooled ones
    contrast: Contrast
    mostly_on: str | None = None  # for pooled figures, the route that contributes most
    contract: str | None = None
    examples: list[str] = []


OccasionKind = Literal["time", "baseline", "drift", "shift", "period"]


class Occasion(Struct, frozen=True):
    """Names a comparison that is about no change, with the keys by which the JSON names a change."""

    id: str
    at: datetime | None
    label: str
    kind: OccasionKind
    route: str | None = None
    routes: list[str] = []


class Comparison(Struct, frozen=True):
    change: Change | Occasion
    title: str
    context: Note  # what is set against what, in a sentence
    before: Side
    after: Side
    metrics: Contrasts  # those that matter first
    routes: dict[str, Contrasts]
    findings: list[Finding]  # the worst first
    is_filling: bool
    vanished_events: list[str]
    erased_metrics: list[str]  # whose rules are newer than the erasing of some of these turns
    notes: list[Note]
    cases: Cases | None = None  # for test runs
    broken_cases: list[BrokenCase] = []  # only if examples were asked for
    command: str | None = None  # lists the cases that broke

    @property
    def diff(self) -> str | None:
        return self.change.diff if isinstance(self.change, Change) else None

    @property
    def is_paired(self) -> bool:
        return bool(self.cases and self.cases.matched_by)

    def awaits_turns(self, names: list[str]) -> bool:
        """Whether more turns would settle the verdict on any of these metrics."""
        return any(self.metrics[name].needed for name in names if name in self.metrics)


class Flow(Struct, frozen=True):
    source: str
    target: str
    turns: int


class Example(Struct, frozen=True):
    id: str
    metric: str
    question: str | None
    answer: str | None


class Layer(Struct, frozen=True):
    """One guardrail. Its figures are ordinary metrics, such as `fired.<name>`."""

    name: str
    state: Literal["silent", "too_tight", "may_widen", "holds", "too_few"]
    advice: Note


class Bounded(Struct, frozen=True):
    value: float
    low: float
    high: float


class JudgeAudit(Struct, frozen=True):
    """The judge's verdicts against people's labels."""

    true_passes: int
    false_passes: int
    false_blocks: int
    true_blocks: int
    kappa: Bounded | None
    corrected_pass_rate: Bounded | None


class Guardrails(Struct, frozen=True):
    layers: list[Layer]
    judge: JudgeAudit | None
    failing_fields: dict[str, int]  # of structured answers, the commonest first


class Details(Struct, frozen=True):
    """What only the HTML page, and a notification, need."""

    trend: Trend
    changes: list[Change]  # those within the trend
    loop: list[Flow]
    contracts: dict[str, list[Contract]]  # by route
    examples: list[Example]
    reject_causes: list[str]
    guardrails: Guardrails
    previous: Comparison | None = None  # the period against the one before it
    gate: Gate | None = None


class Report(Result, frozen=True):
    period: Period
    turns: Turns
    rows: RowCounts  # of the whole source
    metrics: Estimates
    comparisons: list[Comparison]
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
    primary: list[str]
    displays: dict[str, Display]  # by family
    details: Details | None = None
    invocation: Invocation = Invocation()

    def definition(self, metric: str) -> Definition:
        return self.definitions[family(metric, self.definitions)]

    def display(self, metric: str) -> Display:
        return self.displays.get(family(metric), Display())

    def to_dict(self) -> dict[str, Any]:
        whole = Result.to_dict(replace(self, details=None))
        del whole["displays"], whole["details"], whole["invocation"]
        return whole

    def table(self) -> Tabular:
        """A row for each metric: overall, and then in each group of `by`."""
        figures = ("count", "of", "value", "low", "high", "total")
        rows = []
        for group, estimates in ((None, self.metrics), *self.groups.items()):
            for metric, estimate in estimates.items():
                names = (metric, group) if self.by else (metric,)
                rows.append((*names, *(getattr(estimate, name) for name in figures)))
        return ("metric", "group", *figures) if self.by else ("metric", *figures), rows


class Compared(Report, frozen=True):
    """A report on the time around one change, with that change as its only comparison."""

    def table(self) -> Tabular:
        """A row for each metric: pooled, and then on each route."""
        comparison, figures = self.comparisons[0], ("raw_delta", "delta", "low", "high", "verdict")
        counts = ("broke", "fixed") if comparison.cases else ()
        sides = [f"{side}_{name}" for side in ("before", "after") for name in Figure.__struct_fields__]
        rows = [
            (
                metric,
                route,
                *astuple(found.before),
                *astuple(found.after),
                *(getattr(found, name) for name in figures + counts),
            )
            for route, contrasts in ((None, comparison.metrics), *comparison.routes.items())
            for metric, found in contrasts.items()
        ]
        return with_cases((("metric", "route", *sides, *figures, *counts), rows), comparison.broken_cases)


class GuardrailReport(Report, frozen=True, kw_only=True):
    guardrails: Guardrails
