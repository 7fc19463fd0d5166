"""Intervals for one rate, mean or quantile, allowing for turns of a conversation being alike."""

import math

from rag_quality.stats.distributions import normal_critical, t_critical
from rag_quality.stats.samples import Sample, sum_of_squares

Interval = tuple[float | None, float | None]
ALPHA = 0.05


def wilson(rate: float, size: float, alpha: float) -> tuple[float, float]:
    spread = normal_critical(alpha) ** 2 / size
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return (centre - half if rate > 0 else 0.0), (centre + half if rate < 1 else 1.0)


def fewest_independent(sample: Sample) -> float:
    """What the turns are worth if those of one conversation always agree."""
    sums = sample.by_cluster
    by_clusters = sums.size**2 / sum_of_squares(sums.sizes)
    return max(by_clusters, sums.size / sample.bucketed_length) if sample.bucketed_length else by_clusters


def effective_size(sample: Sample, alpha: float) -> float:
    """How many independent turns would pin a rate down as well as these do (after Korn and Graubard)."""
    sums, fewest = sample.by_cluster, fewest_independent(sample)
    size, clusters = sums.size, sums.occupied
    rate = sums.total / size
    if clusters == 1 or rate in (0, 1):
        return fewest  # nothing shows how alike the turns are
    variance = sum_of_squares(sums.residuals()) * (clusters / (clusters - 1)) / (size / (size - 1))
    measured = min(size, rate * (1 - rate) / variance) if variance else size
    return max(fewest, measured * (t_critical(alpha, size - 1) / t_critical(alpha, clusters - 1)) ** 2)


def rate_interval(sample: Sample, alpha: float = ALPHA) -> Interval:
    return wilson(sample.by_cluster.total / sample.by_cluster.size, effective_size(sample, alpha), alpha)


def mean_variance(sample: Sample) -> float:
    """Variance of the mean by cluster, and never less than independent turns would give. Needs two clusters."""
    sums = sample.by_cluster
    size, clusters = sums.size, sums.occupied
    independent = max(sample.squares - sums.total**2 / size, 0) / (size * (size - 1))
    return max(independent, sum_of_squares(sums.residuals()) * clusters / (clusters - 1))


def mean_interval(sample: Sample, alpha: float = ALPHA) -> Interval:
    sums = sample.by_cluster
    if sums.occupied < 2:
        return None, None
    mean, half = sums.total / sums.size, t_critical(alpha, sums.occupied - 1) * math.sqrt(mean_variance(sample))
    return mean - half, mean + half


def quantile_ranks(quantile: float, size: float, alpha: float) -> Interval:
    """The probabilities whose sample quantiles bound the true one; None where the sample is too small to."""
    low, high = wilson(quantile, size, alpha)
    correction = 0.5 / size
    return (
        max(low - correction, 0) if (1 - quantile) ** size < alpha / 2 else None,
        min(high + correction, 1) if quantile**size < alpha / 2 else None,
    )


def quantile_interval(sample: Sample, quantile: float, alpha: float = ALPHA) -> Interval:
    """Woodruff's method: bound the share of turns below the quantile, and read those bounds off the curve."""
    assert sample.curve
    low, high = quantile_ranks(quantile, effective_size(sample, alpha), alpha)
    return None if low is None else sample.curve.at(low), None if high is None else sample.curve.at(high)
