"""What the database hands over: sums by cluster, and a distribution's quantiles."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from operator import mul
from typing import TypeVar

from msgspec import Struct

Size = TypeVar("Size", int, float)


class Sums(Struct, frozen=True, dict=True):
    """A value's total and the number of turns that have it, for each cluster (a conversation, a bucket or a day)."""

    clusters: Sequence[object]
    totals: Sequence[float]
    sizes: Sequence[int]

    @cached_property
    def total(self) -> float:
        return sum(self.totals)

    @cached_property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def mean(self) -> float:
        return self.total / self.size


def merged(parts: Sequence[Sums]) -> Sums:
    """The sums of several groups as those of one."""
    return Sums(*added_by_cluster([(part.clusters, part.totals, part.sizes) for part in parts]))


def added_by_cluster(
    parts: Sequence[tuple[Sequence[object], Sequence[float], Sequence[Size]]],
) -> tuple[Sequence[object], Sequence[float], Sequence[Size]]:
    if len(parts) == 1:
        return parts[0]
    totals: dict[object, float] = defaultdict(int)
    sizes: dict[object, Size] = defaultdict(int)
    for part in parts:
        for cluster, total, size in zip(*part, strict=True):
            totals[cluster] += total
            sizes[cluster] += size
    return list(totals), list(totals.values()), list(sizes.values())


class Curve(Struct, frozen=True):
    """A distribution's values at rising probabilities from 0 to 1."""

    probabilities: Sequence[float]
    values: Sequence[float]

    def at(self, probability: float) -> float:
        return _interpolate(probability, self.probabilities, self.values)

    def share_below(self, value: float) -> float:
        return _interpolate(value, self.values, self.probabilities)


class Sample(Struct, frozen=True):
    """One metric in one group of turns. For a quantile, the sums count the turns at or below it."""

    by_cluster: Sums
    # Turns per conversation where clusters are buckets of conversations; 0 where they are conversations.
    bucketed_length: float = 0
    squares: float = 0
    repeats: int | None = None
    curve: Curve | None = None
    by_day: Sums | None = None


def sum_of_squares(values: Sequence[float]) -> float:
    total: float = sum(map(mul, values, values))
    return total


def _interpolate(point: float, known: Sequence[float], results: Sequence[float]) -> float:
    above = bisect_left(known, point)
    if above == len(known):
        return results[-1]
    if above == 0 or known[above] == point:
        return results[above]
    share = (point - known[above - 1]) / (known[above] - known[above - 1])
    return results[above - 1] + share * (results[above] - results[above - 1])
