"""A set of turns to analyse, and what is known about it before any metric is computed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.messages import Note
from rag_quality.rules import aggregates
from rag_quality.rules.guardrails import SET_BY
from rag_quality.rules.model import Metric, RuleSet
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.day_sums import GRAIN, Day, DaySums, on_days, summing
from rag_quality.store.facts.columns import BUCKETS
from rag_quality.store.facts.masked import LEFT_OUT
from rag_quality.store.facts.refresh import BUCKET, CLUSTER

MOST_COUNTED, SAMPLED_BUCKETS, FEWEST_SAMPLED = 500_000, 8, 1000
Row = tuple[Any, ...]


class Key(NamedTuple):
    """SQL to group by, and the one column that it reads."""

    sql: str
    column: str

    @classmethod
    def of(cls, column: str) -> "Key":
        return cls(identifier(column), column)


ROUTE, DAY, ALL = Key("coalesce(route, 'unknown')", "route"), Key.of("day"), Key("''", "day")


class Overview(Struct, frozen=True):
    turns: int = 0
    finished: int = 0
    oldest: datetime | None = None
    newest: datetime | None = None
    evidence: frozenset[str] = frozenset({"anything"})


class Facts(Struct, frozen=True):
    """A store's facts, as they were known at some time."""

    rows: Callable[[str], list[Row]]
    rules: RuleSet
    oldest: datetime
    newest: datetime
    late_columns: str
    lost: dict[str, set[int]]  # by column, the editions of erased turns for which it has no value
    left_out: set[str]  # the columns that some turns have no value for, as their text was masked before
    sums: DaySums  # a day counts as summed only if its sums held then
    final: dict[str, Any] = {}  # comparisons that are the same at any later time


class Scope(Struct, frozen=True, dict=True):
    source: Facts
    since: datetime | None = None
    until: datetime | None = None
    conditions: tuple[str, ...] = ()
    fits_day_sums: bool = True  # whether the conditions can be put to the stored sums too
    assumed: frozenset[str] = frozenset()  # evidence that the agent would have logged, had there been cause

    @property
    def rules(self) -> RuleSet:
        return self.source.rules

    @property
    def facts(self) -> str:
        """SQL for the turns' stored facts, which is quicker to bind than `all_facts`."""
        return f"select * from facts where {self.filter}"

    @property
    def all_facts(self) -> str:
        """With the signals and metrics that depend on other turns."""
        return f"select *, {self.source.late_columns} from facts where {self.filter}"

    @property
    def filter(self) -> str:
        """For the facts or, if the scope is coarse, for the turns."""
        bounds = [f"started_at {sign} {literal(at)}" for sign, at in ((">=", self.since), ("<", self.until)) if at]
        return " and ".join([*self.conditions, *bounds]) or "true"

    def facts_for(self, *expressions: str) -> str:
        """The quicker of the two, if these need no more. They must quote the names of signals."""
        needs_late = any(name in sql for sql in expressions for name in self.rules.late_names)
        return self.all_facts if needs_late or not self.fits_day_sums else self.facts

    def rows(self, sql: str) -> list[Row]:
        return self.source.rows(sql)

    def where(self, condition: str, *, on: str | None = None) -> "Scope":
        """`on` is the column that the condition reads, if it reads only one."""
        conditions = tuple(dict.fromkeys((*self.conditions, f"({condition})")))
        return replace(self, conditions=conditions, fits_day_sums=self.fits_day_sums and on in GRAIN)

    def between(self, since: datetime | None, until: datetime | None) -> "Scope":
        """A bound that leaves out no turn is dropped, so that the same turns make the same queries."""
        starts = [at for at in (self.since, since) if at and at > self.source.oldest]
        ends = [at for at in (self.until, until) if at and at <= self.source.newest]
        return replace(self, since=max(starts, default=None), until=min(ends, default=None))

    def on_routes(self, routes: Collection[str]) -> "Scope":
        """No routes stands for all traffic."""
        route = ROUTE.sql if "unknown" in routes else "route"  # the bare column is filtered as it is read
        return self.where(f"{route} in ({literals(routes)})", on="route") if routes else self

    def sums(self, keys: Sequence[Key], wanted: Sequence[str], sets: Sequence[Sequence[Key]] = ()) -> list[Row]:
        """The keys and then the aggregates, for each cell of each grouping set: by default, of all the keys."""
        names = {key: identifier(f"key.{place}") for place, key in enumerate(keys)}
        if rows := self._with_stored_sums([key.column for key in keys], wanted):
            wanted = list(map(aggregates.merged, wanted))
        else:
            rows = self.facts_for(*wanted, *(key.sql for key in keys))
        return self.rows(
            query(
                "measure/sums",
                names=", ".join(names[key] for key in keys),
                sums=", ".join(wanted),
                keys=", ".join(f"{key.sql} as {name}" for key, name in names.items()),
                rows=rows,
                sets=", ".join(f"({', '.join(names[key] for key in own)})" for own in sets or [keys]),
            )
        )

    def _with_stored_sums(self, columns: list[str], wanted: Sequence[str]) -> str | None:
        """SQL for the stored sums of the days that are wholly inside, and for the rest in the same form."""
        days = [
            day for day in self.source.sums.days if self._is_after_start(day.newest) and self._is_before_end(day.oldest)
        ]
        whole = list(filter(self._takes_sums_of, days))
        for table in self.source.sums.tables if whole and self.fits_day_sums else ():
            if {*columns} <= {*table.keys} and {*wanted} <= {*table.aggregates}:
                selected = ", ".join(map(identifier, dict.fromkeys((*columns, *wanted))))
                stored = f"select {selected} from {table.name} where {' and '.join((on_days(whole), *self.conditions))}"
                rest = [day for day in days if not self._takes_sums_of(day)]
                facts = self.where(on_days(rest), on="day").facts_for(*wanted, *map(identifier, columns))
                return f"{stored} union all {summing(facts, columns, wanted)}" if rest else stored
        return None

    def _takes_sums_of(self, day: Day) -> bool:
        return day.is_summed and self._is_after_start(day.oldest) and self._is_before_end(day.newest)

    def _is_after_start(self, moment: datetime) -> bool:
        return not self.since or moment >= self.since

    def _is_before_end(self, moment: datetime) -> bool:
        return not self.until or moment < self.until

    @cached_property
    def overview(self) -> Overview:
        evidence = aggregates.of_evidence(self.rules)
        extent = (aggregates.TURNS, aggregates.FINISHED, aggregates.OLDEST, aggregates.NEWEST)
        for _, turns, finished, oldest, newest, *present in self.sums([ALL], [*extent, *evidence.values()]):
            found = (name for name, is_present in zip(evidence, present, strict=True) if is_present)
            return Overview(turns, finished, oldest, newest, Overview().evidence.union(found, self.assumed))
        return Overview()

    @property
    def count(self) -> int:
        """Quicker than an overview."""
        count: int = self.rows(f"select count(*) from ({self.facts_for()})")[0][0]
        return count

    def distinct(self, expression: str) -> int:
        count: int = self.rows(f"select count(distinct {expression}) from ({self.facts_for(expression)})")[0][0]
        return count

    def values(self, column: str) -> list[Any]:
        """Those that occur."""
        return [value for value, _ in self.sums([Key.of(column)], [aggregates.TURNS]) if value is not None]

    @property
    def newest_finished(self) -> datetime:
        newest: datetime = self.rows(f"select {aggregates.NEWEST} from ({self.where(aggregates.IS_FINISHED).facts})")[
            0
        ][0]
        return newest

    @property
    def rough_clusters(self) -> int:
        """Among very many turns, to within a few percent, from those of a few buckets."""
        is_large = self.overview.turns > MOST_COUNTED
        sampled = self.where(f"{BUCKET} < {SAMPLED_BUCKETS}").distinct(CLUSTER) if is_large else 0
        return sampled * BUCKETS // SAMPLED_BUCKETS if sampled >= FEWEST_SAMPLED else self.distinct(CLUSTER)

    def has_values(self, metric: Metric) -> bool:
        column = identifier(metric.column or "")
        return bool(
            metric.column and self.rows(f"select 1 from ({self.facts_for(column)}) where {column} is not null limit 1")
        )

    def has_lost(self, metric: Metric) -> bool:
        """Whether some of these turns lost their text before the metric's rule could read it."""
        editions = self.source.lost.get(metric.column or "")
        return bool(editions and self.where(f"edition in ({literals(sorted(editions))})").count)

    def left_out(self, columns: Iterable[str]) -> int:
        """How many of these turns were masked before the rule of one of these columns could read them."""
        lacked = literals(sorted(self.source.left_out.intersection(columns)))
        return self.where(f"list_has_any({LEFT_OUT}, [{lacked}])").count if lacked else 0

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
        if self.rules.reads_contracts(metric.id) and not self.rules.contracts:
            return Note("missing.contract", pack=self.rules.pack)
        if "answer" in metric.evidence - found:
            return Note("missing.answer")
        if metric.evidence and not metric.evidence & found:
            return Note(f"missing.{max(metric.evidence)}", pack=self.rules.pack)
        return None
