"""Critical values of the normal and t distributions. Importing scipy would cost more than a whole report."""

import math
from functools import cache
from statistics import NormalDist

LARGEST_EXACT_DEGREES = 60


@cache
def normal_critical(alpha: float) -> float:
    """The value that a standard normal exceeds, in either direction, with probability `alpha`."""
    return -NormalDist().inv_cdf(alpha / 2)


@cache
def t_critical(alpha: float, degrees: int) -> float:
    """The same for Student's t."""
    if degrees > LARGEST_EXACT_DEGREES:
        z = normal_critical(alpha)  # Cornish–Fisher expansion in 1 / degrees
        first = (z**3 + z) / 4
        second = (5 * z**5 + 16 * z**3 + 3 * z) / 96
        third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
        return z + first / degrees + second / degrees**2 + third / degrees**3
    # With t = sqrt(degrees) * tan(angle) the density is a power of cos(angle). Its integral is
    # concave, so Newton's method from zero never overshoots.
    wanted, angle, step = (1 - alpha) * _cosine_integral(degrees - 1, math.pi / 2), 0.0, 1.0
    while step > 1e-10:
        step = (wanted - _cosine_integral(degrees - 1, angle)) / math.cos(angle) ** (degrees - 1)
        angle += step
    return math.sqrt(degrees) * math.tan(angle)


def _cosine_integral(power: int, angle: float) -> float:
    """The integral of cos(x) ** power from zero to the angle."""
    sine, cosine = math.sin(angle), math.cos(angle)
    area = sine if power % 2 else angle
    for order in range(2 + power % 2, power + 1, 2):
        area = (cosine ** (order - 1) * sine + (order - 1) * area) / order
    return area
