"""How well a judge agrees with people, and what its errors do to its pass rate."""

import math

from rag_quality.stats.distributions import normal_critical
from rag_quality.stats.intervals import ALPHA

Matrix = tuple[float, float, float, float]  # true passes, false passes, false blocks, true blocks
Bounds = tuple[float, float, float]  # the estimate, and its interval


def cohens_kappa(matrix: Matrix) -> Bounds | None:
    """With the large-sample interval of Fleiss, Cohen and Everitt. None if all verdicts and labels are alike."""
    if max(matrix[0], matrix[3]) == sum(matrix):
        return None
    kappa = _kappa(matrix)[0]
    # An empty cell would claim a certainty that few labels cannot give.
    centre, variance = _kappa(
        matrix if all(matrix) else (matrix[0] + 0.5, matrix[1] + 0.5, matrix[2] + 0.5, matrix[3] + 0.5)
    )
    half = normal_critical(ALPHA) * math.sqrt(variance)
    return kappa, max(min(centre - half, kappa), -1), min(max(centre + half, kappa), 1)


def corrected_rate(matrix: Matrix, passed: int, judged: int) -> Bounds | None:
    """Rogan and Gladen's estimate, with the adjusted Wald interval of Lang and Reiczigel."""
    true_passes, false_passes, false_blocks, true_blocks = matrix
    good, bad, z = true_passes + false_blocks, false_passes + true_blocks, normal_critical(ALPHA)
    if not good or not bad or true_passes / good + true_blocks / bad <= 1:
        return None
    estimate = _clipped((passed / judged + true_blocks / bad - 1) / (true_passes / good + true_blocks / bad - 1))
    sensitivity, specificity = (true_passes + 1) / (good + 2), (true_blocks + 1) / (bad + 2)
    if (power := sensitivity + specificity - 1) <= 0:
        return estimate, 0, 1
    seen = (passed + z**2 / 2) / (judged + z**2)
    rate = (seen + specificity - 1) / power
    of_good, of_bad = sensitivity * (1 - sensitivity) / (good + 2), specificity * (1 - specificity) / (bad + 2)
    half = z * math.sqrt(seen * (1 - seen) / (judged + z**2) + rate**2 * of_good + (1 - rate) ** 2 * of_bad) / power
    centre = rate + 2 * z**2 * (rate * of_good - (1 - rate) * of_bad)
    return estimate, min(_clipped(centre - half), estimate), max(_clipped(centre + half), estimate)


def _kappa(matrix: Matrix) -> tuple[float, float]:
    """Kappa and its variance."""
    size = sum(matrix)
    both, only_judge, only_people, neither = (cell / size for cell in matrix)
    judge, people = both + only_judge, both + only_people
    chance = judge * people + (1 - judge) * (1 - people)
    kappa = (both + neither - chance) / (1 - chance)
    agreed = both * (1 - (judge + people) * (1 - kappa)) ** 2 + neither * (1 - (2 - judge - people) * (1 - kappa)) ** 2
    differed = (1 - kappa) ** 2 * (only_judge * (people + 1 - judge) ** 2 + only_people * (1 - people + judge) ** 2)
    return kappa, max(agreed + differed - (kappa - chance * (1 - kappa)) ** 2, 0) / (size * (1 - chance) ** 2)


def _clipped(rate: float) -> float:
    return min(max(rate, 0), 1)
