"""Intervals for the mean difference between two runs of the same cases. Cases of one unit may be alike."""

import math

import numpy

from rag_quality.stats.distributions import normal_critical, t_critical
from rag_quality.stats.sign_flips import Floats, Integers

BISECTIONS = 50


def paired_rate_interval(differences: Floats, units: Integers, alpha: float) -> tuple[float, float]:
    """Tango's score interval for paired proportions.

    Averaged repeats differ by fractions, so the counts of discordant pairs are those with the same sum and variance.
    """
    net = float(differences.sum())
    discordant = max(float((numpy.bincount(units, differences) ** 2).sum()), abs(net))
    # Whole conversations that move together are worth fewer cases.
    design_effect = max(discordant / max(float(abs(differences).sum()), 1e-12), 1)
    pairs, net, discordant = len(differences) / design_effect, net / design_effect, discordant / design_effect**2
    rose, fell = (discordant + net) / 2, (discordant - net) / 2
    rose, fell = rose - min(rose, fell, 0), fell - min(rose, fell, 0)
    return -_tango_upper_end(fell, rose, pairs, alpha), _tango_upper_end(rose, fell, pairs, alpha)


def _tango_upper_end(rose: float, fell: float, pairs: float, alpha: float) -> float:
    low, high = (rose - fell) / pairs, 1.0
    for _ in range(BISECTIONS):
        delta = (low + high) / 2
        # The likeliest share of pairs that fall, if the true difference is delta, is the root of a quadratic.
        linear = (2 * pairs - rose + fell) * delta - rose - fell
        falling = (math.sqrt(max(linear**2 + 8 * pairs * fell * delta * (1 - delta), 0)) - linear) / (4 * pairs)
        spread = math.sqrt(max(pairs * (2 * falling + delta * (1 - delta)), 0))
        is_plausible = pairs * delta - (rose - fell) < normal_critical(alpha) * spread
        low, high = (delta, high) if is_plausible else (low, delta)
    return high


def paired_mean_reach(differences: Floats, units: Integers, alpha: float) -> float:
    """Half the width of the paired t interval, with the variance taken over units."""
    count = len(numpy.unique(units))
    if count < 2:
        return math.inf
    residuals = numpy.bincount(units, differences - differences.mean())
    variance = float((residuals**2).sum()) * count / (count - 1) / len(differences) ** 2
    return t_critical(alpha, count - 1) * math.sqrt(variance)


def quantile_influence(values: Floats, quantile: float) -> Floats:
    """Values whose mean varies as the quantile does: the influence function of a narrow band of quantiles."""
    half = min(0.8 * min(quantile, 1 - quantile), 2 * math.sqrt(quantile * (1 - quantile) / len(values)))
    low, high = numpy.quantile(values, [quantile - half, quantile + half])
    influence: Floats = numpy.clip(values, low, high) / (2 * half)
    return influence


def quantile_band(values: Floats, quantile: float) -> tuple[float, float]:
    """Bounds such that the mean of values clipped to them follows the quantile, and hardly the rest.

    A quantile itself rests on one or two cases, so flipping signs could never show that it moved.
    """
    if quantile < 0.5:
        low, high = quantile_band(-values, 1 - quantile)
        return -high, -low
    tail = 1 - quantile
    low, middle, high = numpy.quantile(values, [max(1 - 4 * tail, tail / 5), quantile, 1 - tail / 5])
    below = values[values < middle]
    return float(min(low, below.max()) if len(below) else low), float(high)


def unseen_share(cases: int, alpha: float) -> float:
    """The share of cases that could differ although none of these did: the one-sided Clopper–Pearson bound."""
    return 1 - math.pow(alpha, 1 / cases)
