"""Intervals for one rate, mean or quantile, allowing for turns of a conversation being alike."""

import math

from rag_quality.stats.distributions import normal_critical, t_critical
from rag_quality.stats.samples import Sample
from rag_quality.stats.stratified import StratifiedMean

Interval = tuple[float | None, float | None]
ALPHA = 0.05


def wilson(rate: float, size: float, alpha: float) -> tuple[float, float]:
    spread = normal_critical(alpha) ** 2 / size
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return (centre - half if rate > 0 else 0.0), (centre + half if rate < 1 else 1.0)


def rate_interval(sample: Sample, alpha: float = ALPHA) -> Interval:
    mean = StratifiedMean.of(sample)
    return wilson(mean.value, mean.effective_size(alpha), alpha)


def mean_interval(sample: Sample, alpha: float = ALPHA) -> Interval:
    mean = StratifiedMean.of(sample)
    if mean.clusters < 2:
        return None, None
    half = t_critical(alpha, mean.clusters - 1) * math.sqrt(mean.mean_variance())
    return mean.value - half, mean.value + half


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
    low, high = quantile_ranks(quantile, StratifiedMean.of(sample).effective_size(alpha), alpha)
    return None if low is None else sample.curve.at(low), None if high is None else sample.curve.at(high)
