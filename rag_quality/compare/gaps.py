"""Gaps in what was logged, which can make a metric look better than it is."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec.structs import replace

from rag_quality.measure.counts import Counts
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results.reports import Contrast, Contrasts
from rag_quality.rules.model import Metric

FREQUENT = 8  # an event has vanished if this many turns should have had it, and none did
FEWEST_NEW = 3
Count = Callable[[list[str] | None], int]
Sizes = dict[str | None, tuple[int, int]]  # for a route, or None for all: the turns with a value, before and after


class Gaps:
    """On live traffic, where whatever vanishes outright is more likely renamed than cured."""

    # Values have thinned out if this share of them is gone, by this many standard errors.
    thinned_share, thinned_errors = 0.25, 4.0

    def __init__(self, before: Scope, after: Scope, *, asks_alike: bool = False) -> None:
        """If both sides ask alike, a turn that takes another route does not excuse its missing value."""
        self._asks_alike = asks_alike
        self.before, self.after, self._rules = Counts(before), Counts(after), after.rules
        self._vanished: dict[tuple[str, ...], list[str]] = {}

    @cached_property
    def routes(self) -> list[str]:
        return sorted({*self.before.routes, *self.after.routes})

    def marked(
        self, pooled: Contrasts, by_route: dict[str, Contrasts], primary: list[str]
    ) -> tuple[Contrasts, dict[str, Contrasts]]:
        """The contrasts, with none that rests on a gap called better or unchanged."""
        thinned = {name for name in pooled if self._has_thinned(name, pooled[name], by_route, primary)}

        def checked(contrasts: Contrasts, routes: list[str]) -> Contrasts:
            return {name: self.checked(name, found, routes, name in thinned) for name, found in contrasts.items()}

        return checked(pooled, self.routes), {route: checked(own, [route]) for route, own in by_route.items()}

    def checked(self, name: str, contrast: Contrast, routes: list[str], thinned: bool = False) -> Contrast:
        vanished = self.rests_on_vanished(self._rules.metric(name), contrast, routes)
        if not vanished and not thinned:
            return contrast
        verdict = "too_few" if contrast.verdict in ("better", "no_change") else contrast.verdict
        return replace(
            contrast, vanished=vanished, thinned=thinned and not vanished, verdict=verdict, could_miss=None, needed=None
        )

    def notes(self, pooled: Contrasts) -> Iterator[Note]:
        if note := self.vanished_note(pooled):
            yield note
        yield from (
            self.thinned_note(name, found.before.of, found.after.of) for name, found in pooled.items() if found.thinned
        )
        if new := [name for name in self._rules.events if self._is_new(name)]:
            yield Note("compare.new_events", names=_quoted(new))

    def vanished_note(self, pooled: Contrasts) -> Note | None:
        if events := self.vanished_events(self.routes):
            return Note("compare.vanished", names=_quoted(events))
        gone = [name for name, found in pooled.items() if found.vanished]
        return Note("compare.vanished_metric", names=", ".join(gone)) if gone else None

    def thinned_note(self, name: str, before: int, after: int) -> Note:
        return Note(
            "compare.thinned",
            metric=name,
            before=before,
            turns_before=self.before.finished(),
            after=after,
            turns_after=self.after.finished(),
        )

    def vanished_events(self, routes: list[str]) -> list[str]:
        if (key := tuple(routes)) not in self._vanished:
            self._vanished[key] = [name for name in self._rules.events if self.has_vanished(name, routes)]
        return self._vanished[key]

    def has_vanished(self, event: str, routes: list[str]) -> bool:
        if self.after.with_event(event, routes):
            return False
        expected = sum(
            self.before.with_event(event, [route])
            / max(self.before.finished([route]), 1)
            * self.after.finished([route])
            for route in routes
        )
        return min(expected, self.before.with_event(event, routes)) >= FREQUENT

    def rests_on_vanished(self, metric: Metric, contrast: Contrast, routes: list[str]) -> bool:
        if metric.events.intersection(self.vanished_events(routes)):
            return True
        turns_before, turns_after = (side.finished(routes) for side in (self.before, self.after))
        if not metric.evidence or not turns_before or metric.kind == "share":
            return False
        # What is counted, or the whole denominator, can vanish while the event itself is still logged.
        before, after = contrast.before, contrast.after
        can_be_renamed = metric.is_users or metric.evidence != {"answer"}
        expected = min(before.count or 0, (before.value or 0) * after.of)
        if can_be_renamed and not after.count and expected >= FREQUENT:
            return True
        return bool(metric.better) and not after.of and before.of * min(turns_after / turns_before, 1) >= FREQUENT

    def _is_new(self, event: str) -> bool:
        return (
            bool(self.before.finished())
            and not self.before.with_event(event)
            and (self.after.with_event(event) >= FEWEST_NEW)
        )

    def _has_thinned(self, name: str, pooled: Contrast, by_route: dict[str, Contrasts], primary: list[str]) -> bool:
        """Whether turns lack a value that they used to have, other than by failing or asking in place of answering."""
        metric = self._rules.metric(name)
        # A denominator such as the retried turns is trouble in itself, and may well shrink.
        is_of_all = metric.definition.of == "true" or name in primary or metric.gate.quality
        if not metric.better or not (is_of_all or pooled.before.of > self.before.succeeded() / 2):
            return False
        sizes: Sizes = {
            route: (own[name].before.of, own[name].after.of) for route, own in by_route.items() if name in own
        }
        whole: Sizes = {None: (pooled.before.of, pooled.after.of)}
        return self.has_lost_values(sizes) or (self._asks_alike and self.has_lost_values(whole))

    def has_lost_values(self, sizes: Sizes) -> bool:
        return any(
            self._is_too_few(own, self.before.finished, self.after.finished)
            and self._is_too_few(own, self.before.answered, self.after.answered)
            for own in (sizes, *({route: pair} for route, pair in sizes.items()))
        )

    def _is_too_few(self, sizes: Sizes, turns_before: Count, turns_after: Count) -> bool:
        """A Mantel–Haenszel test of the share of turns that have a value, route by route."""
        expected = shortfall = variance = 0.0
        for route, (before, after) in sizes.items():
            routes = None if route is None else [route]
            first, second = max(turns_before(routes), before), max(turns_after(routes), after)
            if first and second:
                pooled = (before + after) / (first + second)
                expected += second * before / first
                shortfall += second * before / first - after
                variance += second**2 * pooled * (1 - pooled) * (1 / first + 1 / second)
        return shortfall > max(self.thinned_share * expected, self.thinned_errors * math.sqrt(variance))


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
