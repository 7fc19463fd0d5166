"""Sets each metric on one side against the other, pooled and for each route."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from rag_quality.config.model import CompareConfig
from rag_quality.measure.side import SideData
from rag_quality.results.reports import Contrast, Contrasts, Figure, Needed
from rag_quality.rules.model import Metric, family
from rag_quality.stats import verdicts
from rag_quality.stats.blend import Blend
from rag_quality.stats.differences import (
    ByRoute,
    Difference,
    as_they_are,
    matched,
    mean_difference,
    quantile_difference,
    rate_difference,
)

FREQUENT = 8  # an event has vanished if this many turns should have had it, and none did
FIRST_GUESS = 200  # turns to wait for while one side has none to go by


class Contraster:
    def __init__(
        self, before: SideData, after: SideData, config: CompareConfig, turns_a_day: Callable[[], float | None]
    ) -> None:
        self.before, self.after, self._config, self._turns_a_day = before, after, config, turns_a_day
        self.routes = sorted({*before.routes, *after.routes})
        self._metrics = after.scope.rules.metrics
        self._vanished: dict[tuple[str, ...], list[str]] = {}

    def all_contrasts(self, budget_part: float = 1) -> tuple[Contrasts, dict[str, Contrasts]]:
        """The pooled ones, and each route's. `budget_part` is this comparison's share of the error budget."""
        found = dict.fromkeys((*self.before.names, *self.after.names))
        names = [name for metric in self._metrics.values() for name in _names(metric, found, len(self.routes))]
        samples = {name: (self.before.samples(name), self.after.samples(name)) for name in names}
        # What never happened on either side cannot raise a false alarm, so it takes none of the budget.
        testable = [
            name
            for name, sides in samples.items()
            if all(map(_sizes, sides)) and any(sample.by_cluster.total for side in sides for sample in side.values())
        ]
        budgets = verdicts.metric_budgets(
            {name: self._metrics[family(name, self._metrics)].better for name in testable}, self._config.primary
        )
        pooled: Contrasts = {}
        by_route: dict[str, Contrasts] = {route: {} for route in self.routes}
        for name, (before, after) in samples.items():
            later = _sizes(after)
            sizes = {route: size + later[route] for route, size in _sizes(before).items() if route in later}
            alpha, alphas = verdicts.route_budgets(budgets.get(name, verdicts.UNDIRECTED_BUDGET) * budget_part, sizes)
            pooled[name] = self._contrast(name, before, after, alpha, self.routes)
            for route in self.routes if family(name) != "route" else ():
                own = [{route: side[route]} if route in side else {} for side in (before, after)]
                is_all = self.routes == [route]
                by_route[route][name] = (
                    pooled[name] if is_all else self._contrast(name, own[0], own[1], alphas.get(route, 0), [route])
                )
        return pooled, by_route

    def pooled(self, name: str, alpha: float) -> Contrast:
        return self._contrast(name, self.before.samples(name), self.after.samples(name), alpha, self.routes)

    def vanished_events(self, routes: list[str]) -> list[str]:
        if (key := tuple(routes)) not in self._vanished:
            events = self.after.scope.rules.events
            self._vanished[key] = [name for name in events if self._has_vanished(name, routes)]
        return self._vanished[key]

    def new_events(self) -> list[str]:
        before, after = self.before, self.after
        return [
            name
            for name in after.scope.rules.events
            if before.finished(self.routes)
            and not before.with_event(name, self.routes)
            and after.with_event(name, self.routes) >= 3
        ]

    def _has_vanished(self, event: str, routes: list[str]) -> bool:
        if self.after.with_event(event, routes):
            return False
        rates = {
            route: self.before.with_event(event, [route]) / max(self.before.finished([route]), 1) for route in routes
        }
        expected = sum(rate * self.after.finished([route]) for route, rate in rates.items())
        return min(expected, self.before.with_event(event, routes)) >= FREQUENT

    def _contrast(self, name: str, before: ByRoute, after: ByRoute, alpha: float, routes: list[str]) -> Contrast:
        metric, is_pooled = self._metrics[family(name, self._metrics)], routes == self.routes
        first, second = self.before.figure(metric, before, is_pooled), self.after.figure(metric, after, is_pooled)
        vanished = self._rests_on_vanished(metric, first, second, routes)
        if first.value is None or second.value is None or not (blends := matched(before, after)):
            missing = self.after.scope.missing(metric) or self.before.scope.missing(metric)
            is_waiting = first.of and not missing and not vanished
            needed = self._needed(FIRST_GUESS, False) if is_waiting else None
            return Contrast(first, second, None, None, None, None, "too_few", None, needed, vanished, missing)
        raw = second.value - first.value
        difference = _difference(metric, blends, (before, after), raw, alpha)
        margin = float(self._config.margin.number) / 100 * (1 if first.count is not None else abs(first.value))
        word = verdicts.verdict(difference, metric.better, margin)
        low, high = (end if math.isfinite(end) else None for end in (difference.low, difference.high))
        contrast = Contrast(first, second, raw, difference.delta, low, high, word, vanished=vanished)
        if vanished and word in ("better", "no_change"):
            return replace(contrast, verdict="too_few")
        if word == "no_change":
            return replace(contrast, could_miss=max(verdicts.worst_case(difference, metric.better), 0))
        if word == "too_few":
            growth, on_both_sides = verdicts.growth_needed(difference, metric.better, margin)
            return replace(
                contrast, needed=self._needed((growth - 1) * self.after.scope.overview.finished, on_both_sides)
            )
        return contrast

    def _rests_on_vanished(self, metric: Metric, before: Figure, after: Figure, routes: list[str]) -> bool:
        if metric.events.intersection(self.vanished_events(routes)):
            return True
        turns_before, turns_after = (side.finished(routes) for side in (self.before, self.after))
        if not metric.evidence or not turns_before or metric.kind == "share":
            return False
        # What is counted, or the whole denominator, can vanish while the event itself is still logged.
        was, expected = before.count or 0, (before.value or 0) * after.of
        can_be_renamed = metric.is_users or metric.evidence != {"answer"}
        lost_count = can_be_renamed and not after.count and min(was, expected) >= FREQUENT
        lost_turns = (
            not after.of and metric.better and min(before.of, before.of * turns_after / turns_before) >= FREQUENT
        )
        return bool(lost_count or lost_turns)

    def _needed(self, turns: float, on_both_sides: bool) -> Needed:
        step = 10 ** max(int(math.log10(max(turns, 1))) - 1, 1)
        rounded = math.ceil(min(turns, 1e9) / step) * step or step
        days = math.ceil(10 * rounded / pace) / 10 if (pace := self._turns_a_day()) else None
        return Needed(rounded, days, on_both_sides)


def _names(metric: Metric, found: dict[str, None], routes: int) -> list[str]:
    if metric.kind != "share":
        return [metric.id]
    return [name for name in sorted(found) if family(name) == metric.id and (metric.id != "route" or routes > 1)]


def _sizes(side: ByRoute) -> dict[str, int]:
    return {route: sample.by_cluster.size for route, sample in side.items() if sample.by_cluster.size}


def _difference(
    metric: Metric, blends: tuple[Blend, Blend], sides: tuple[ByRoute, ByRoute], raw: float, alpha: float
) -> Difference:
    if metric.kind == "mean":
        return mean_difference(*blends, alpha)
    if metric.kind != "quantile":
        return rate_difference(*blends, alpha)
    # The exact quantiles, each moved by as much as the common mix moves that side's curve.
    first, second = (
        blend.quantile(metric.quantile) - (as_they_are(side) or blend).quantile(metric.quantile)
        for blend, side in zip(blends, sides, strict=True)
    )
    return quantile_difference(*blends, metric.quantile, raw + second - first, alpha)
