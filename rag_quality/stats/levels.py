"""Finds where a series of daily values steps to another level."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


class Level(NamedTuple):
    """Of some days together."""

    days: int
    turns: float
    value: float
    scatter: float  # the sum of squared distances of the days from the value, each weighted by its turns


class Series:
    """A value and its number of turns for each of consecutive days. A day may have no turns."""

    def __init__(self, turns: Sequence[int], values: Sequence[float], *, is_rate: bool) -> None:
        self.length, self.is_rate = len(turns), is_rate
        self._days = [0, *accumulate(map(bool, turns))]
        self._turns, self._totals, self._squares = (
            [0, *accumulate(size * value**power for size, value in zip(turns, values, strict=True))]
            for power in range(3)
        )

    def level(self, start: int, end: int) -> Level:
        turns, total, squares = (sums[end] - sums[start] for sums in (self._turns, self._totals, self._squares))
        value = total / turns if turns else 0
        return Level(int(self._days[end] - self._days[start]), turns, value, max(squares - total * value, 0))

    def step(self, before: Level, after: Level) -> float:
        """The t statistic of a regression on the days, with never less variance than chance gives a rate."""
        if not before.turns or not after.turns:
            return 0
        variance = (before.scatter + after.scatter) / max(before.days + after.days - 2, 1)
        if self.is_rate:
            pooled = (before.value * before.turns + after.value * after.turns) / (before.turns + after.turns)
            variance = max(variance, pooled * (1 - pooled))
        error = math.sqrt(max(variance, 0) * (1 / before.turns + 1 / after.turns))
        return (after.value - before.value) / max(error, 1e-6 * abs(before.value), 1e-12)

    def start_of_last_level(self, earlier: float, later: float) -> int:
        """The likeliest first day of the later of two known levels, by the cumulative sum from the end."""

        def support(start: int) -> float:
            rest = self.level(start, self.length)
            return rest.turns * (rest.value - (earlier + later) / 2) * (later - earlier)

        return max(reversed(range(self.length)), key=support)
