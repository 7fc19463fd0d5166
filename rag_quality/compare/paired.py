"""Sets each metric in one test run against the other, case by case."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy
from msgspec.structs import replace

from rag_quality.compare.contrasts import finite_ends, margin_of, rounded_up
from rag_quality.compare.matching import Matching
from rag_quality.config.model import Direction
from rag_quality.measure.cases import Flags
from rag_quality.results.reports import Contrast, Figure, Needed
from rag_quality.stats import verdicts
from rag_quality.stats.differences import Difference
from rag_quality.stats.intervals import ALPHA
from rag_quality.stats.paired import (
    paired_mean_reach,
    paired_rate_interval,
    quantile_band,
    quantile_influence,
    unseen_share,
)
from rag_quality.stats.sign_flips import Differences, Floats, Integers, adjusted_p_values

# The chance that a harm as large as the margin is ruled out. At 5%, a quarter of unchanged runs of 50 would stay open.
MISS_CHANCE = 0.1
CLEAR = 2  # standard errors
Tolerance = Callable[[str, float], float]  # of a metric, given its value before


class Measured(NamedTuple):
    """One metric in both runs."""

    name: str
    is_rate: bool
    quantile: float | None
    better: Direction | None
    values: tuple[Floats, Floats]  # for each turn; NaN outside the denominator
    weight: float = 1  # in the test


class Pairs:
    """One metric's values in some of the cases."""

    def __init__(self, matching: Matching, measured: Measured, chosen: Flags) -> None:
        self.matching, self.measured, self._chosen = matching, measured, chosen
        self.sign = -1 if measured.better == "higher" else 1
        self.turn_values = [self._comparable(side) for side in (0, 1)]
        before, after = (matching.means(side, self.turn_values[side]) for side in (0, 1))
        self.cases: Integers = numpy.flatnonzero(chosen & ~numpy.isnan(before + after))
        self.before, self.after = before[self.cases], after[self.cases]
        # Means of the same repeats in another order can differ by a hair.
        is_same = numpy.isclose(self.after, self.before, rtol=1e-9, atol=0)
        self.harms: Floats = numpy.where(is_same, 0, self.sign * (self.after - self.before))
        self._baseline: Floats = before[chosen & ~numpy.isnan(before)]
        self.uncompared: Floats = after[chosen & numpy.isnan(before) & ~numpy.isnan(after)]
        self.figures = self._figure(0), self._figure(1)

    @cached_property
    def harm(self) -> float:
        """By how much the metric got worse in the cases that both runs have a value for."""
        if not len(self.cases):
            return 0
        if quantile := self.measured.quantile:
            before, after = (float(numpy.quantile(self._paired_turns(side), quantile)) for side in (0, 1))
            return self.sign * (after - before)
        return float(self.harms.mean())

    def harm_in_uncompared(self) -> float:
        """By how much the cases that the baseline has no value for are worse than its own; 0 if that may be chance."""
        usual, own = self._baseline, self.uncompared
        if not len(usual) or not len(own):
            return 0
        error = numpy.concatenate([usual, own]).std() * numpy.sqrt(1 / len(usual) + 1 / len(own))
        if self.sign * (own.mean() - usual.mean()) <= CLEAR * error:
            return 0
        quantile = self.measured.quantile
        before, after = (numpy.quantile(values, quantile) if quantile else values.mean() for values in (usual, own))
        return float(self.sign * (after - before))

    def test(self, units: Integers, allowed: float) -> Differences:
        """`allowed` is in the metric's own unit."""
        harms, quantile = self.harms, self.measured.quantile
        if quantile and len(harms):
            low, high = quantile_band(numpy.concatenate([self._paired_turns(0), self._paired_turns(1)]), quantile)
            harms = self.sign * self._differences(lambda values: numpy.clip(values, low, high))
            allowed *= 0.8 * min(quantile, 1 - quantile)  # the least that such a move of the quantile moves that mean
        return Differences(units[self.cases], harms, allowed * len(harms), self.measured.weight)

    def contrast(self, is_significant: bool, margin_share: float) -> Contrast:
        first, second = self.figures
        better, count = self.measured.better, len(self.cases)
        broke, fixed = (int((self.harms > 0).sum()), int((self.harms < 0).sum())) if better else (None, None)
        if first.value is None or second.value is None or not count:
            return Contrast(first, second, None, None, None, None, "too_few", broke=broke, fixed=fixed)
        margin, difference = margin_of(first, margin_share), self._difference(ALPHA)
        needed = could_miss = None
        word: verdicts.Verdict
        if is_significant and difference.delta:
            word = "changed" if not better else "worse" if self.sign * difference.delta > 0 else "better"
            difference = _clear_of_zero(difference)
        else:
            difference = self._undecided(difference, margin / margin_share)
            at_worst = verdicts.worst_case(difference, better)
            word = "no_change" if at_worst <= margin else "too_few"
            if word == "no_change":
                could_miss = at_worst
            else:
                growth, _ = verdicts.growth_needed(difference, better, margin)
                needed = Needed(rounded_up((growth - 1) * (self._chosen & self.matching.shared).sum()), None, True)
        low, high = finite_ends(difference)
        raw = second.value - first.value
        return Contrast(
            first, second, raw, difference.delta, low, high, word, could_miss, needed, broke=broke, fixed=fixed
        )

    def _undecided(self, difference: Difference, scale: float) -> Difference:
        """The interval with zero in it, and the one-sided bound on the harm as its harmful end."""
        bound, better = self._difference(2 * MISS_CHANCE), self.measured.better
        unseen = scale * unseen_share(int((self._chosen & self.matching.shared).sum()), MISS_CHANCE)
        low = min(difference.low, 0) if better == "lower" else min(bound.low, -unseen)
        high = max(difference.high, 0) if better == "higher" else max(bound.high, unseen)
        return replace(difference, low=low, high=high)

    def _difference(self, alpha: float) -> Difference:
        units, differences = self.matching.conversations[self.cases], self.sign * self.harms
        delta = self.sign * self.harm + 0.0  # never a negative zero
        if self.measured.is_rate:
            return Difference(delta, *paired_rate_interval(differences, units, alpha), after_part=0)
        if quantile := self.measured.quantile:
            differences = self._differences(lambda values: quantile_influence(values, quantile))
        reach = paired_mean_reach(differences, units, alpha)
        return Difference(delta, delta - reach, delta + reach, after_part=0)

    def _differences(self, transform: Callable[[Floats], Floats]) -> Floats:
        """For each case, once its turns' values are transformed."""
        means = []
        for side in (0, 1):
            values = numpy.full(len(self.turn_values[side]), numpy.nan)
            values[self._is_paired(side)] = transform(self._paired_turns(side))
            means.append(self.matching.means(side, values)[self.cases])
        return means[1] - means[0]

    def _is_paired(self, side: int) -> Flags:
        cases = (self.matching.before, self.matching.after)[side]
        is_paired: Flags = numpy.isin(cases, self.cases, kind="table") & ~numpy.isnan(self.turn_values[side])
        return is_paired

    def _paired_turns(self, side: int) -> Floats:
        return self.turn_values[side][self._is_paired(side)]

    def _comparable(self, side: int) -> Floats:
        """A turn that failed had no chance to hand off or to spend tokens, so it must not count as having done well."""
        values = self.measured.values[side]
        if self.measured.better != "lower":
            return values
        looks_good = values == 0 if self.measured.is_rate else True
        return numpy.where(self.matching.turns[side].has_failed & looks_good, numpy.nan, values)

    def _figure(self, side: int) -> Figure:
        """Over all the chosen cases of one run. It counts turns, and its value weighs each case alike."""
        values = self.measured.values[side]
        values = numpy.where(self._chosen[(self.matching.before, self.matching.after)[side]], values, numpy.nan)
        known = values[~numpy.isnan(values)]
        count = int(known.sum()) if self.measured.is_rate else None
        if not len(known):
            return Figure(count, 0, None)
        if self.measured.quantile:
            return Figure(None, len(known), float(numpy.quantile(known, self.measured.quantile)))
        return Figure(count, len(known), float(numpy.nanmean(self.matching.means(side, values))))


def significant(tested: list[Pairs], tolerance: Tolerance | None) -> list[bool]:
    """With a tolerance, this is the gate's test: only for harm, and only for harm past the tolerance."""
    if not tested:
        return []
    units = _units(tested[0].matching, [pairs for pairs in tested if pairs.measured.is_rate and pairs.measured.better])
    directed = [pairs for pairs in tested if pairs.measured.better]
    undirected = [pairs for pairs in tested if not pairs.measured.better]
    two_sided = _rejected(directed, units, None, verdicts.ERROR_BUDGET)
    found = _rejected(undirected, units, None, verdicts.UNDIRECTED_BUDGET) | two_sided
    if tolerance:
        # The two-sided test still tells what got better, and what got worse within its tolerance.
        found -= {pairs for pairs in two_sided if _is_past(pairs, tolerance)}
        found |= _rejected(directed, units, tolerance, verdicts.ERROR_BUDGET)
    return [pairs in found for pairs in tested]


def _rejected(family: list[Pairs], units: Integers, tolerance: Tolerance | None, budget: float) -> set[Pairs]:
    tests = [pairs.test(units, _allowed(pairs, tolerance) if tolerance else 0) for pairs in family]
    p_values = adjusted_p_values(tests, one_sided=tolerance is not None)
    return {
        pairs
        for pairs, test, p_value in zip(family, tests, p_values, strict=True)
        # The band around a quantile can move one way while the quantile itself moves the other.
        if p_value <= budget and test.values.sum() * pairs.harm > 0
    }


def _allowed(pairs: Pairs, tolerance: Tolerance) -> float:
    return tolerance(pairs.measured.name, pairs.figures[0].value or 0)


def _is_past(pairs: Pairs, tolerance: Tolerance) -> bool:
    return pairs.harm > _allowed(pairs, tolerance)


def _units(matching: Matching, rates: list[Pairs]) -> Integers:
    """Each case's conversation, numbered so that those in which any rate moved come first."""
    has_moved = numpy.zeros(matching.count, bool)
    for pairs in rates:
        has_moved[matching.conversations[pairs.cases[pairs.harms != 0]]] = True
    return numpy.argsort(numpy.argsort(~has_moved, kind="stable"))[matching.conversations]


def _clear_of_zero(difference: Difference) -> Difference:
    """The exact test decides, so an approximate interval that reaches across zero stops there."""
    if difference.delta > 0:
        return replace(difference, low=max(difference.low, 0))
    return replace(difference, high=min(difference.high, 0))
