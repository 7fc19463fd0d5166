"""Looks through the whole history for days on which a metric got worse, and stayed so, with no change to explain it."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from rag_quality.changes.timeline import sides_around
from rag_quality.compare.designs import DAY, AroundShift, stretches
from rag_quality.config.selection import midnight
from rag_quality.config.units import TICK
from rag_quality.measure.daily import daily_series
from rag_quality.measure.estimates import shown_metrics
from rag_quality.measure.history import History
from rag_quality.results.changes import Change
from rag_quality.stats.levels import Series
from rag_quality.stats.verdicts import harm

# In standard errors. These only pick the days that are worth a comparison.
SHARP, LASTING = 5.5, 2.5
# Among all days, metrics and routes, chance gives some sharp steps, but small ones. One under the margin needs this.
VERY_SHARP = 8.0
FEWEST_DAYS, MOST_ROUTES = 2, 20  # on each side of a shift
LONGEST_DIP = 3  # windows: a better level that lasts longer is the new normal
SLACK = 0.25  # of the window: a change this near a shift is taken to be its cause


class Shift(NamedTuple):
    metric: str
    design: AroundShift


class Known(NamedTuple):
    """For one metric: the changes that already answer for a harm to it, and those after which it got better."""

    explaining: list[Change]
    improving: list[Change]

    def on(self, route: str | None) -> "Known":
        return Known(*([change for change in own if route is None or change.touches([route])] for own in self))


def shifts(
    history: History, known: Callable[[str], Known], tolerance: Callable[[str, float], float]
) -> Iterator[Shift]:
    """The sharpest for each metric."""
    scope, zone = history.traffic, history.zone
    if not scope.overview.oldest:
        return
    first, last = (moment.astimezone(zone).date() for moment in (scope.overview.oldest, history.end - TICK))
    metrics = [metric for metric in shown_metrics(scope) if metric.better]
    series = daily_series(scope, metrics, first, last)
    for metric in metrics:
        own, changes = {route: found for (name, route), found in series.items() if name == metric.id}, known(metric.id)
        busiest = sorted(own, key=lambda route: (-own[route].level(0, own[route].length).turns, route or ""))
        steps = [
            (*step, route)
            for route in (busiest[: MOST_ROUTES + 1] if len(own) > 2 else busiest[:1])
            for step in _steps(history, metric.id, own[route], first, changes.on(route), tolerance)
        ]
        if steps:
            _, day, route = max(steps, key=lambda step: step[0])
            at = midnight(day, zone)
            sides = sides_around(at, at, changes.on(route).explaining, history.settings.config.compare)
            yield Shift(metric.id, AroundShift(*stretches(history, sides, [] if route is None else [route])))


def _steps(
    history: History, metric: str, series: Series, first: date, known: Known, tolerance: Callable[[str, float], float]
) -> Iterator[tuple[float, date]]:
    """Each day after which the series is clearly worse than before it, and still is at its end."""
    better, window = history.rules.better(metric), max(round(history.settings.config.compare.window / DAY), 2)
    explained, improved = (
        [(change.start.astimezone(history.zone).date() - first).days for change in own] for own in known
    )
    for day in range(FEWEST_DAYS, series.length):
        start = max([day - window, 0, *(place + 1 for place in explained if place < day)])
        end = min([day + window, series.length, *(place for place in explained if place > day)])
        before, after = series.level(min(start, day), day), series.level(day, end)
        if after.days < FEWEST_DAYS or after.turns < history.settings.config.gate.min_turns:
            continue
        sharpness = harm(series.step(before, after), better)
        if sharpness < SHARP or any(abs(place - day) <= SLACK * window for place in explained):
            continue
        latest = series.level(max(day, series.length - window), series.length)
        size = harm(after.value - before.value, better)
        margin = history.settings.config.compare.margin_share * (1 if series.is_rate else abs(before.value))
        if size <= tolerance(metric, before.value) or (size < margin and sharpness < VERY_SHARP):
            continue
        if harm(series.step(before, latest), better) < LASTING:
            continue
        # An outage lowers hand-offs and tokens, and a gap in the logging lowers much else. Its end is no harm.
        since = max([day - LONGEST_DIP * window, 0, *(place + 1 for place in explained + improved if place < day)])
        earlier = series.level(min(since, day), min(since + max(window // 2, 1), day))
        if not earlier.turns or harm(after.value - earlier.value, better) > size / 4:
            yield sharpness, first + timedelta(day)
