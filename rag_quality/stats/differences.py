"""The difference between two sides, adjusted for the route mix, allowing for conversations and for days."""

import math
from collections.abc import Mapping

from msgspec import Struct

from rag_quality.stats.distributions import t_critical
from rag_quality.stats.intervals import quantile_ranks, wilson
from rag_quality.stats.samples import Sample, sum_of_squares
from rag_quality.stats.stratified import StratifiedMean

# With fewer, the t value is so large that no regression could be shown; a comparison then says that it has few days.
FEWEST_DAY_DEGREES = 5
MATERIAL_SHARE = 0.02
ByRoute = Mapping[str, Sample]


class Difference(Struct, frozen=True):
    """After minus before. An end of the interval is infinite if the turns are too few to bound it."""

    delta: float
    low: float
    high: float
    after_part: float  # how much of the uncertainty comes from the after side


class ErrorBars(Struct, frozen=True):
    """How far below and above its estimate one side's true value may be."""

    down: float
    up: float


def matched(before: ByRoute, after: ByRoute) -> tuple[StratifiedMean, StratifiedMean] | None:
    """Both sides at one mix of routes: Cochran's weights, which favour the routes that both have much of."""
    sizes = {
        route: (sample.by_cluster.size, after[route].by_cluster.size)
        for route, sample in before.items()
        if route in after
    }
    weights = {route: one * other / (one + other) for route, (one, other) in sizes.items() if one and other}
    if weights and not unmatched_routes(before, after):
        return _stratified(before, weights), _stratified(after, weights)
    first, second = as_they_are(before), as_they_are(after)
    return (first, second) if first and second else None


def unmatched_routes(before: ByRoute, after: ByRoute) -> list[str]:
    """Those that adjusting would hide: one that came or went, or a surge of turns that never got a route."""
    wholes = [sum(sample.by_cluster.size for sample in side.values()) or 1 for side in (before, after)]
    found = []
    for route in sorted({*before, *after}):
        less, more = sorted(
            side[route].by_cluster.size / whole if route in side else 0
            for side, whole in zip((before, after), wholes, strict=True)
        )
        if more - less > MATERIAL_SHARE and more > less * (1.5 if route == "unknown" else 10):
            found.append(route)
    return found


def as_they_are(side: ByRoute) -> StratifiedMean | None:
    weights = {route: sample.by_cluster.size for route, sample in side.items() if sample.by_cluster.size}
    return _stratified(side, weights) if weights else None


def rate_difference(before: StratifiedMean, after: StratifiedMean, alpha: float) -> Difference:
    """Newcombe's interval on effective sizes, or the one over days where that is wider."""
    rates = [min(side.value, 1) for side in (before, after)]
    ends = [wilson(rate, side.effective_size(alpha), alpha) for rate, side in zip(rates, (before, after), strict=True)]
    bars = [ErrorBars(rate - low, high - rate) for rate, (low, high) in zip(rates, ends, strict=True)]
    return _combined(rates[1] - rates[0], bars, [ErrorBars(half, half) for half in _over_days(before, after, alpha)])


def mean_difference(before: StratifiedMean, after: StratifiedMean, alpha: float) -> Difference:
    halves = [
        t_critical(alpha, side.clusters - 1) * math.sqrt(side.mean_variance()) if side.clusters > 1 else math.inf
        for side in (before, after)
    ]
    by_cluster, by_day = (
        [ErrorBars(half, half) for half in pair] for pair in (halves, _over_days(before, after, alpha))
    )
    return _combined(after.value - before.value, by_cluster, by_day)


def quantile_difference(
    before: StratifiedMean, after: StratifiedMean, quantile: float, delta: float, alpha: float
) -> Difference:
    """Bounds the share of turns below each side's quantile as a rate is bounded, and reads the bounds off its curve."""

    def error_bars(side: StratifiedMean, low: float | None, high: float | None) -> ErrorBars:
        middle = side.quantile(quantile)
        return ErrorBars(
            math.inf if low is None else middle - side.quantile(max(low, 0)),
            math.inf if high is None else side.quantile(min(high, 1)) - middle,
        )

    sides, day_halves = (before, after), _over_days(before, after, alpha)
    by_cluster = [error_bars(side, *quantile_ranks(quantile, side.effective_size(alpha), alpha)) for side in sides]
    by_day = [error_bars(side, quantile - half, quantile + half) for side, half in zip(sides, day_halves, strict=True)]
    return _combined(delta, by_cluster, by_day)


def _stratified(side: ByRoute, weights: Mapping[str, float]) -> StratifiedMean:
    whole = sum(weights.values())
    return StratifiedMean([(weight / whole, side[route]) for route, weight in weights.items()])


def _over_days(before: StratifiedMean, after: StratifiedMean, alpha: float) -> tuple[float, float]:
    """Each side's half-width if every day has a level of its own. How much days differ is pooled over both sides."""
    sides = (before, after)
    degrees = sum(max(len(side.by_day[1]) - 1, 0) for side in sides)
    if not degrees:
        return 0, 0
    scatter = sum(pull**2 / share for side in sides for pull, share in zip(*side.by_day, strict=True))
    from_sampling = sum((len(side.by_day[1]) - 1) * side.clustered_variance for side in sides)
    concentration = [sum_of_squares(side.by_day[1]) for side in sides]
    between_days = (scatter - from_sampling) / (2 - sum(concentration))
    if (own_degrees := len(before.by_day[1]) - 1) >= 2:
        # An outage on some days after the change is a harm, not a sign that days always differ that much.
        own_scatter = sum(pull**2 / share for pull, share in zip(*before.by_day, strict=True))
        plausible = (3 + 30 / own_degrees**2) * own_scatter - own_degrees * before.clustered_variance
        between_days = min(between_days, max(plausible, 0) / (1 - concentration[0]))
    critical = t_critical(alpha, max(degrees, FEWEST_DAY_DEGREES))
    first, second = (
        critical * math.sqrt(max(side.clustered_variance + between_days * weight, 0))
        for side, weight in zip(sides, concentration, strict=True)
    )
    return first, second


def _combined(delta: float, *methods: list[ErrorBars]) -> Difference:
    """At each end, the widest that any method gives."""
    down = max(math.hypot(before.up, after.down) for before, after in methods)
    up = max(math.hypot(before.down, after.up) for before, after in methods)
    widest = max(methods, key=lambda pair: sum(side.down + side.up for side in pair))
    first, second = ((side.down + side.up) ** 2 for side in widest)
    after_part = second / (first + second) if 0 < first + second < math.inf else 0.5
    return Difference(delta, delta - down, delta + up, after_part)
