"""Sets each metric on one side against the other, pooled and for each route, as two independent samples."""

import math
from datetime import timedelta
from functools import cached_property

from msgspec.structs import replace

from rag_quality.compare.designs import DAY, Design
from rag_quality.measure.side import SideSamples
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Contrast, Contrasts, Figure, Needed
from rag_quality.rules.model import Metric
from rag_quality.stats import verdicts
from rag_quality.stats.differences import (
    ByRoute,
    Difference,
    as_they_are,
    matched,
    mean_difference,
    quantile_difference,
    rate_difference,
)
from rag_quality.stats.stratified import StratifiedMean

RECENT = timedelta(days=7)
FIRST_GUESS = 200  # turns to wait for while one side has none to go by


class TwoSampleTests:
    def __init__(self, design: Design, only: str | None = None) -> None:
        self.before = SideSamples(design.before, days=design.has_days, only=only)
        self.after = SideSamples(design.after, days=design.has_days, only=only, earlier=design.before)
        self.routes = sorted({*self.before.routes, *self.after.routes})
        self._design, self._rules = design, design.after.rules
        self._metrics, self._margin = self._rules.metrics, design.history.settings.config.compare.margin_share

    def all_contrasts(self, primary: list[str], budget_part: float = 1) -> tuple[Contrasts, dict[str, Contrasts]]:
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
        directions = {name: self._rules.better(name) for name in testable}
        budgets = verdicts.metric_budgets(directions, primary)
        pooled: Contrasts = {}
        by_route: dict[str, Contrasts] = {route: {} for route in self.routes}
        for name, (before, after) in samples.items():
            later = _sizes(after)
            sizes = {route: size + later[route] for route, size in _sizes(before).items() if route in later}
            budget = budgets.get(name, verdicts.UNDIRECTED_BUDGET)
            alpha, alphas = verdicts.route_budgets(budget * budget_part, sizes)
            boost = max(verdicts.even_budget(directions) / budget, 1) if directions.get(name) else 1
            pooled[name] = self._contrast(name, before, after, alpha, boost, is_pooled=True)
            for route in self.routes if family(name) != "route" else ():
                first, second = ({route: side[route]} if route in side else {} for side in (before, after))
                by_route[route][name] = (
                    pooled[name]
                    if self.routes == [route]
                    else self._contrast(name, first, second, alphas.get(route, 0), boost, is_pooled=False)
                )
        return pooled, by_route

    def pooled(self, name: str, alpha: float) -> Contrast:
        return self._contrast(name, self.before.samples(name), self.after.samples(name), alpha, 1, is_pooled=True)

    def _contrast(
        self, name: str, before: ByRoute, after: ByRoute, alpha: float, boost: float, *, is_pooled: bool
    ) -> Contrast:
        """A harm past the margin is tested at `boost` times the level, so no choice of primary metrics hides it."""
        metric, better = self._rules.metric(name), self._rules.better(name)
        first, second = self.before.figure(metric, before, is_pooled), self.after.figure(metric, after, is_pooled)
        if first.value is None or second.value is None or not (means := matched(before, after)):
            missing = self.after.scope.missing(metric) or self.before.scope.missing(metric)
            needed = self._needed(FIRST_GUESS, False) if first.of and not missing else None
            return Contrast(first, second, None, None, None, None, "too_few", None, needed, missing=missing)
        raw, margin = second.value - first.value, margin_of(first, self._margin)
        difference = _difference(metric, means, (before, after), raw, alpha)
        if boost > 1 and verdicts.harm(difference.delta, better) > margin:
            difference = _difference(metric, means, (before, after), raw, alpha * boost)
        word = verdicts.verdict(difference, better, margin)
        contrast = Contrast(first, second, raw, difference.delta, *finite_ends(difference), word)
        if word == "no_change":
            return replace(contrast, could_miss=max(verdicts.worst_case(difference, better), 0))
        if word == "too_few":
            growth, on_both_sides = verdicts.growth_needed(difference, better, margin)
            return replace(
                contrast, needed=self._needed((growth - 1) * self.after.scope.overview.finished, on_both_sides)
            )
        return contrast

    def _needed(self, turns: float, on_both_sides: bool) -> Needed:
        days = math.ceil(10 * rounded_up(turns) / self._turns_a_day) / 10 if self._turns_a_day else None
        return Needed(rounded_up(turns), days, on_both_sides)

    @cached_property
    def _turns_a_day(self) -> float | None:
        traffic, end = self._design.traffic, self._design.history.end
        recent = traffic and traffic.between(end - RECENT, None).overview
        return recent.finished / max((end - recent.oldest) / DAY, 1) if recent and recent.oldest else None


def margin_of(before: Figure, share: float) -> float:
    """In points for a rate, and otherwise as that share of the value before."""
    return share * (1 if before.count is not None else abs(before.value or 0))


def finite_ends(difference: Difference) -> tuple[float | None, float | None]:
    low, high = (end if math.isfinite(end) else None for end in (difference.low, difference.high))
    return low, high


def rounded_up(turns: float) -> int:
    step: int = 10 ** max(int(math.log10(max(min(turns, 1e9), 1))) - 1, 1)
    return math.ceil(min(turns, 1e9) / step) * step or step


def _names(metric: Metric, found: dict[str, None], routes: int) -> list[str]:
    if metric.kind != "share":
        return [metric.id]
    return [name for name in sorted(found) if family(name) == metric.id and (metric.id != "route" or routes > 1)]


def _sizes(side: ByRoute) -> dict[str, int]:
    return {route: sample.by_cluster.size for route, sample in side.items() if sample.by_cluster.size}


def _difference(
    metric: Metric,
    means: tuple[StratifiedMean, StratifiedMean],
    sides: tuple[ByRoute, ByRoute],
    raw: float,
    alpha: float,
) -> Difference:
    if metric.kind == "mean":
        return mean_difference(*means, alpha)
    if metric.kind != "quantile":
        return rate_difference(*means, alpha)
    # The exact quantiles, each moved by as much as the common mix moves that side's curve.
    first, second = (
        mean.quantile(metric.quantile) - (as_they_are(side) or mean).quantile(metric.quantile)
        for mean, side in zip(means, sides, strict=True)
    )
    return quantile_difference(*means, metric.quantile, raw + second - first, alpha)
