"""Everything that a store knew at some time, and the part of it that a command selects."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property, lru_cache
from string import digits

from msgspec.structs import replace

from rag_quality.config.model import Settings
from rag_quality.config.selection import Selection, midnight, week_start
from rag_quality.config.units import LATEST, TICK
from rag_quality.errors import ConfigError, UsageError, nearest_hint
from rag_quality.ingest.mapping import stored_mappings
from rag_quality.measure.scope import ROUTE, Facts, Scope
from rag_quality.results.changes import Change
from rag_quality.results.commands import Invocation
from rag_quality.rules.aggregates import NEWEST, OLDEST, TURNS
from rag_quality.rules.model import RuleSet
from rag_quality.sqltext import literal
from rag_quality.store.connection import Store
from rag_quality.store.day_sums import stored_sums
from rag_quality.store.facts.erased import editions_of
from rag_quality.store.facts.refresh import SETTLES_AFTER, columns_left_out, late_columns

LOOK_BACK = timedelta(weeks=9)  # before a period, for its trend of eight whole weeks
REMEMBERED_QUERIES = 256  # a page and its gate ask much the same


class History:
    def __init__(
        self,
        store: Store,
        rules: RuleSet,
        settings: Settings,
        selection: Selection,
        invocation: Invocation | None = None,
        whole: Facts | None = None,
    ) -> None:
        self.invocation = invocation or Invocation()
        self.store, self.rules, self.settings, self.selection = store, rules, settings, selection
        self.zone, self._whole = settings.config.timezone, whole or _all_facts(store, rules)
        as_of = selection.as_of if selection.as_of and selection.as_of <= self._whole.newest else None
        newest = Scope(self._whole).between(None, as_of).overview.newest if as_of else self._whole.newest
        self.newest = newest and newest.astimezone(UTC)
        self.everything = Scope(self._known_at(as_of)).between(None, as_of)
        self.traffic = self.everything.on_routes(selection.routes)
        self.period = self.traffic.between(selection.since, selection.until)
        if selection.route is not None and selection.route not in self.routes:
            raise UsageError(f"no turn took the route '{selection.route}'{nearest_hint(selection.route, self.routes)}")

    @cached_property
    def routes(self) -> list[str]:
        return sorted(name for name, _ in Scope(self._whole).sums([ROUTE], [TURNS]))

    @property
    def source_names(self) -> list[str]:
        return [name for (name,) in self.store.rows("select distinct source from parts order by source")]

    @property
    def part_names(self) -> set[str]:
        """Each file by its resolved path, and each table."""
        return {name for (name,) in self.store.rows("select if(modified_at is null, source, name) from parts")}

    @property
    def is_undated(self) -> bool:
        return any(mapping.is_undated for mapping in stored_mappings(self.store))

    @property
    def latest(self) -> Scope:
        """The window that ends at the newest turn."""
        return self.traffic.between(self.end - self.settings.config.compare.window, None)

    def check_routes(self, change: Change) -> None:
        """A route with no turns may be new, but one that is nearly another's name, and no version of it, is a slip."""
        for route in (route for route in change.routes if route not in self.routes):
            others = [known.lower() for known in self.routes if not route.startswith(known.rstrip(digits))]
            if get_close_matches(route.lower(), others, cutoff=0.8):
                hint = nearest_hint(route, self.routes)
                raise ConfigError(f"the change {change.id} is on the route '{route}', which no turn took{hint}")

    def is_final(self, scope: Scope) -> bool:
        """Whether its turns have all settled, and all their resumes are known."""
        if not scope.until or scope.until >= self.end - SETTLES_AFTER:
            return False
        return not self.selection.as_of or not scope.where(f"resumed_at >= {literal(self.selection.as_of)}").count

    def over(self, selection: Selection) -> "History":
        return History(self.store, self.rules, self.settings, selection, self.invocation, self._whole)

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

    def _known_at(self, as_of: datetime | None) -> Facts:
        """A turn's fate is open until it has settled, and a resume after `as_of` has not happened."""
        settled, sums = (self.newest or self._whole.oldest) - SETTLES_AFTER, self._whole.sums
        days = [
            day
            if day.newest < settled and (day.resumed or day.newest) < (as_of or LATEST)
            else replace(day, is_summed=False)
            for day in sums.days
        ]
        late = late_columns(self.store, self.rules, self.newest, as_of)
        return replace(self._whole, late_columns=late, sums=replace(sums, days=days))


def _all_facts(store: Store, rules: RuleSet) -> Facts:
    """Without the columns that depend on other turns."""
    sums, rows = stored_sums(store), lru_cache(REMEMBERED_QUERIES)(store.rows)
    extents = [(day.oldest, day.newest) for day in sums.days] or rows(f"select {OLDEST}, {NEWEST} from facts")
    oldest, newest = min(oldest for oldest, _ in extents), max(newest for _, newest in extents)
    lost, left_out = editions_of(store, rules).lost, columns_left_out(store)
    return Facts(rows, rules, oldest.astimezone(UTC), newest.astimezone(UTC), "null", lost, left_out, sums)
