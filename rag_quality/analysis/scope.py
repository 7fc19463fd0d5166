"""A set of turns to analyse, and what is known about it before any metric is computed."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.model import Settings
from rag_quality.config.selection import Selection, midnight, week_start
from rag_quality.config.units import TICK
from rag_quality.errors import UsageError, nearest_hint
from rag_quality.messages import Note
from rag_quality.rules.facts import late_columns
from rag_quality.rules.guardrails import SET_BY
from rag_quality.rules.model import Metric, RuleSet, evidence_column
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.connection import Store

ROUTE = "coalesce(route, 'unknown')"


class Overview(Struct, frozen=True):
    finished: int
    running: int
    conversations: int
    oldest: datetime | None
    newest: datetime | None
    evidence: frozenset[str]

    @property
    def turns(self) -> int:
        return self.finished + self.running


class Scope(Struct, frozen=True, dict=True):
    store: Store
    rules: RuleSet
    late_columns: str
    conditions: tuple[str, ...] = ()

    @property
    def facts(self) -> str:
        """SQL for the turns' stored facts, which is much quicker to bind than `all_facts`."""
        return "select * from facts" + self._filter

    @property
    def all_facts(self) -> str:
        """With the signals and metrics that depend on other turns."""
        return f"select *, {self.late_columns} from facts" + self._filter

    @property
    def _filter(self) -> str:
        return " where " + " and ".join(self.conditions) if self.conditions else ""

    def where(self, condition: str) -> "Scope":
        return replace(self, conditions=(*self.conditions, f"({condition})"))

    def facts_with(self, *columns: str | None) -> str:
        rules = self.rules.rules
        return self.all_facts if any(column in rules and rules[column].is_late for column in columns) else self.facts

    def between(self, since: datetime | None, until: datetime | None) -> "Scope":
        bounds = [f"started_at {sign} {literal(bound)}" for sign, bound in ((">=", since), ("<", until)) if bound]
        return self.where(" and ".join(bounds)) if bounds else self

    def on_routes(self, routes: Collection[str]) -> "Scope":
        """No routes stands for all traffic."""
        return self.where(f"{ROUTE} in ({literals(routes)})") if routes else self

    @cached_property
    def overview(self) -> Overview:
        prefix = evidence_column("")
        names = [
            column.removeprefix(prefix)
            for column, rule in self.rules.rules.items()
            if column.startswith(prefix) and not rule.is_late
        ]
        evidence = ", ".join(f"bool_or({identifier(evidence_column(name))})" for name in names)
        row = self.store.rows(query("overview", facts=self.facts, evidence=evidence))[0]
        found = frozenset(name for name, present in zip(names, row[5:], strict=True) if present)
        return Overview(row[0], row[1], row[2], row[3], row[4], found | {"anything"})

    def missing(self, metric: Metric) -> Note | None:
        """Why these turns cannot show the metric, if they cannot."""
        found = self.overview.evidence
        if metric.lacks_signal in SET_BY:
            return Note("missing.setting", table=SET_BY[metric.lacks_signal])
        if metric.lacks_signal:
            return Note("missing.signal", pack=self.rules.pack, signal=metric.lacks_signal)
        if not self.overview.turns:
            return None
        if metric.definition.shown_if:
            return None if metric.column in found else Note("missing.condition", condition=metric.definition.shown_if)
        if "keeps_contracts" in self.rules.rules[f"value.{metric.id}"].names and not self.rules.contracts:
            return Note("missing.contract", pack=self.rules.pack)
        if "answer" in metric.evidence - found:
            return Note("missing.answer")
        if metric.evidence and not metric.evidence & found:
            return Note(f"missing.{max(metric.evidence)}", pack=self.rules.pack)
        return None


class History:
    """Everything that a store knew at the selection's `as_of`."""

    def __init__(self, store: Store, rules: RuleSet, settings: Settings, selection: Selection) -> None:
        self.store, self.rules, self.settings, self.selection = store, rules, settings, selection
        self.zone = settings.config.timezone
        known = f"where started_at < {literal(selection.as_of)}" if selection.as_of else ""
        newest: datetime | None = store.value(f"select max(started_at) from facts {known}")
        self.newest = newest and newest.astimezone(UTC)
        self.everything = Scope(store, rules, late_columns(store, rules, self.newest, selection.as_of)).between(
            None, selection.as_of
        )
        self.traffic = self.everything.on_routes([] if selection.route is None else [selection.route])
        self.period = self.traffic.between(selection.since, selection.until)
        if selection.route is not None and selection.route not in self.routes:
            raise UsageError(f"no turn took the route '{selection.route}'{nearest_hint(selection.route, self.routes)}")

    @cached_property
    def routes(self) -> list[str]:
        return sorted(name for (name,) in self.store.rows(f"select distinct {ROUTE} from facts"))

    def over(self, selection: Selection) -> "History":
        return History(self.store, self.rules, self.settings, selection)

    def weeks(self) -> Iterator["History"]:
        """Each ISO week that the period touches, as far as it is known."""
        selection, overview = self.selection, self.period.overview
        since, until = selection.since or overview.oldest or self.end, selection.until or self.end
        monday = week_start(since.astimezone(self.zone).date())
        while (start := midnight(monday, self.zone)) < min(until, max(selection.now, self.end)):
            monday += timedelta(weeks=1)
            end = midnight(monday, self.zone)
            yield self.over(replace(selection, since=start, until=min(end, selection.as_of or end)))

    @property
    def end(self) -> datetime:
        """Just after the newest turn."""
        return self.newest + TICK if self.newest else self.selection.now

    def local(self, moment: datetime | None) -> datetime | None:
        return moment and moment.astimezone(self.zone)
