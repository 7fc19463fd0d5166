"""From a difference to a word, and how the chance of a false alarm is shared among the tests (weighted Bonferroni)."""

import math
from collections.abc import Collection, Mapping
from typing import Literal

from rag_quality.config.model import Direction
from rag_quality.stats.differences import Difference

Verdict = Literal["worse", "better", "changed", "no_change", "too_few"]
ERROR_BUDGET = 0.05
PRIMARY_PART = 0.8
UNDIRECTED_BUDGET = 0.01  # apart from the rest, as these tests never say better or worse
POOLED_PART = 0.4


def metric_budgets(directions: Mapping[str, Direction | None], primary: Collection[str]) -> dict[str, float]:
    """Each metric's share of the chance that anything is called better or worse when nothing changed."""
    first = [name for name, better in directions.items() if better and name in primary]
    second = [name for name, better in directions.items() if better and name not in primary]
    undirected = [name for name, better in directions.items() if not better]
    part = PRIMARY_PART if first and second else bool(first)
    groups = ((first, ERROR_BUDGET * part), (second, ERROR_BUDGET * (1 - part)), (undirected, UNDIRECTED_BUDGET))
    return {name: budget / len(names) for names, budget in groups for name in names}


def even_budget(directions: Mapping[str, Direction | None]) -> float:
    """What each metric with a direction would get if none were primary."""
    return ERROR_BUDGET / max(sum(map(bool, directions.values())), 1)


def route_budgets(budget: float, sizes: Mapping[str, int]) -> tuple[float, dict[str, float]]:
    """A metric's budget for its pooled test, and for each route's. On one route alone the two are the same test."""
    if len(sizes) < 2:
        return budget, dict.fromkeys(sizes, budget)
    whole = sum(sizes.values())
    return budget * POOLED_PART, {route: budget * (1 - POOLED_PART) * size / whole for route, size in sizes.items()}


def worst_case(difference: Difference, better: Direction | None) -> float:
    """The largest harm that the interval leaves open; without a direction, the largest change."""
    return {"lower": difference.high, "higher": -difference.low, None: max(difference.high, -difference.low)}[better]


def harm(delta: float, better: Direction | None) -> float:
    return {"lower": delta, "higher": -delta, None: abs(delta)}[better]


def verdict(difference: Difference, better: Direction | None, margin: float) -> Verdict:
    rounding = 1e-9 * margin  # sums of floats can differ where the values do not
    if difference.low > rounding or difference.high < -rounding:
        return "changed" if better is None else "worse" if harm(difference.delta, better) > 0 else "better"
    return "no_change" if worst_case(difference, better) <= margin else "too_few"


def growth_needed(difference: Difference, better: Direction | None, margin: float) -> tuple[float, bool]:
    """By what factor the after side must grow for a verdict, and whether the before side must grow with it."""
    seen = harm(difference.delta, better)
    doubt = worst_case(difference, better) - seen
    # The interval must come to exclude either the margin or zero. Taking it as it looks now would promise too much.
    room = max(margin - max(seen, 0), abs(difference.delta), 1e-12)
    shrink = min((room / doubt) ** 2, 0.9) if 0 < doubt < math.inf else 0.25
    left_for_after = shrink - (1 - difference.after_part)
    if left_for_after > shrink / 10:
        return difference.after_part / left_for_after, False
    return 1 / shrink, True
