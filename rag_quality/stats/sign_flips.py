"""An exact paired test of many metrics at once: the step-down min-P method of Westfall and Young.

If two runs differ only by chance, each case's difference is as likely to have the other sign. The observed totals are
therefore ranked among those that flipped signs give. A case flips for all metrics together, so metrics that move alike
count as one, and a metric that did not move cannot raise the bar for the others.

The flips are a group: each case has a binary code, and flip r turns the cases whose code shares an odd number of bits
with r. A permutation test over any group is exact. The Walsh–Hadamard transform gives the totals of all flips at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

Floats = NDArray[numpy.float64]
Integers = NDArray[numpy.int64]
BITS, BITS_FOR_MANY_TESTS, MANY_TESTS = 14, 16, 100
SEED = 0


class Differences(NamedTuple):
    """One test. A positive difference is a harm."""

    units: Integers  # which unit each difference belongs to; a unit flips as a whole
    values: Floats
    allowed: float = 0  # a total up to this is never significant, so it spends none of the error budget
    weight: float = 1  # its p-values are divided by this, so a test with less takes less of the budget from the others


def adjusted_p_values(tests: Sequence[Differences], *, one_sided: bool) -> list[float]:
    """The chance of any false alarm is at most the level that these are held to.

    The flips of the first 14 units are all tried, so number the units that matter most first.
    """
    adjusted = [1.0] * len(tests)
    movable = [place for place, test in enumerate(tests) if abs(test.values).sum() > test.allowed]
    if not movable:
        return adjusted
    bits = BITS if len(movable) <= MANY_TESTS else BITS_FOR_MANY_TESTS
    codes = _codes(bits)
    ranks = {place: _ranks(tests[place], codes, bits, one_sided) for place in movable}
    strongest_first = sorted(movable, key=lambda place: ranks[place][0])
    lowest = numpy.full(2**bits, numpy.inf, numpy.float32)
    for place in reversed(strongest_first):
        lowest = numpy.minimum(lowest, ranks[place])
        adjusted[place] = float(numpy.mean(lowest <= ranks[place][0]))
    so_far = 0.0
    for place in strongest_first:
        adjusted[place] = so_far = max(so_far, adjusted[place])
    return adjusted


def _codes(bits: int) -> Integers:
    """Every code but zero: those of a single bit, and then the rest in a fixed shuffle."""
    single = 1 << numpy.arange(bits)
    rest = numpy.delete(numpy.arange(2**bits), [0, *single])
    return numpy.concatenate([single, numpy.random.default_rng(SEED).permutation(rest)])


def _ranks(test: Differences, codes: Integers, bits: int, one_sided: bool) -> NDArray[numpy.float32]:
    """For each flip, how many flips give a total at least as large, over the weight. The first flip turns nothing."""
    scale = abs(test.values).sum()
    by_code = numpy.bincount(codes[test.units % len(codes)], test.values / scale, minlength=2**bits)
    totals = _walsh_hadamard(by_code.astype(numpy.float64))
    totals = totals if one_sided else abs(totals)
    rounding = 1e-11
    at_least = len(totals) - numpy.searchsorted(numpy.sort(totals), totals - rounding)
    return numpy.where(totals > test.allowed / scale + rounding, at_least / test.weight, numpy.inf).astype(
        numpy.float32
    )


def _walsh_hadamard(values: Floats) -> Floats:
    for _ in range(len(values).bit_length() - 1):
        even, odd = values[::2], values[1::2]
        values = numpy.concatenate([even + odd, even - odd])
    return values
