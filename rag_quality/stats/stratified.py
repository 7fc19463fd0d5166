"""A stratified mean over routes, with its cluster-robust (sandwich) variance."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress

from rag_quality.stats.distributions import t_critical
from rag_quality.stats.samples import Curve, Sample, Sums, added_by_cluster, sum_of_squares

BISECTIONS = 30


class StratifiedMean:
    """The weights add up to 1. A single sample with weight 1 is an ordinary rate or mean."""

    def __init__(self, parts: Sequence[tuple[float, Sample]]) -> None:
        self.parts, self._quantiles = parts, dict[float, float]()
        self.value = sum(weight * sample.by_cluster.mean for weight, sample in parts)
        self._pulls, self._shares = _by_cluster((weight, sample.by_cluster) for weight, sample in parts)
        self.clusters = len(self._shares)
        # What the turns would be worth if each were independent.
        self.size = 1 / sum(weight**2 / sample.by_cluster.size for weight, sample in parts)

    @classmethod
    def of(cls, sample: Sample) -> "StratifiedMean":
        return cls([(1, sample)])

    @cached_property
    def clustered_variance(self) -> float:
        return sum_of_squares(self._pulls) * self.clusters / max(self.clusters - 1, 1)

    @cached_property
    def by_day(self) -> tuple[list[float], list[float]]:
        """Each day's pull on the value, and its share of the weight."""
        return _by_cluster((weight, sample.by_day) for weight, sample in self.parts if sample.by_day)

    def effective_size(self, alpha: float) -> float:
        """How many independent turns would pin a rate down as well as these do (after Korn and Graubard)."""
        fewest = 1 / sum_of_squares(self._shares)  # if the turns of a conversation always agree
        if length := self.parts[0][1].bucketed_length:
            fewest = max(fewest, self.size / length)
        binomial = self.value * (1 - self.value)
        if self.clusters == 1 or binomial < 1e-12:
            return fewest  # nothing shows how alike the turns are
        turns = sum(sample.by_cluster.size for _, sample in self.parts)
        variance = self.clustered_variance * (turns - 1) / turns
        measured = min(self.size, binomial / variance) if variance else self.size
        return max(fewest, measured * (t_critical(alpha, turns - 1) / t_critical(alpha, self.clusters - 1)) ** 2)

    def mean_variance(self) -> float:
        """By cluster, and never less than independent turns would give."""
        square = sum(weight * sample.squares / sample.by_cluster.size for weight, sample in self.parts)
        within = square - sum(weight * sample.by_cluster.mean**2 for weight, sample in self.parts)
        turns = sum(sample.by_cluster.size for _, sample in self.parts)
        return max(within * turns / max(turns - len(self.parts), 1) / self.size, self.clustered_variance)

    def quantile(self, probability: float) -> float:
        if probability not in self._quantiles:
            self._quantiles[probability] = self._quantile_of_mix(probability)
        return self._quantiles[probability]

    def _quantile_of_mix(self, probability: float) -> float:
        curves: list[tuple[float, Curve]] = [(weight, sample.curve) for weight, sample in self.parts if sample.curve]
        own = [curve.at(probability) for _, curve in curves]
        low, high = min(own), max(own)
        for _ in range(BISECTIONS if low < high else 0):
            middle = (low + high) / 2
            is_below = sum(weight * curve.share_below(middle) for weight, curve in curves) < probability
            low, high = (middle, high) if is_below else (low, middle)
        return high


def _by_cluster(parts: Iterable[tuple[float, Sums]]) -> tuple[list[float], list[float]]:
    """Each cluster's pull on the mean, whose squares add up to its variance, and its share of the weight."""
    pulled = []
    for weight, sums in parts:
        scale, mean = weight / sums.size, sums.mean
        pulls = [scale * (total - mean * size) for total, size in zip(sums.totals, sums.sizes, strict=True)]
        pulled.append((sums.clusters, pulls, [scale * size for size in sums.sizes]))
    _, added, shares = added_by_cluster(pulled)
    return list(compress(added, shares)), list(filter(None, shares))
