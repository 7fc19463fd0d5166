"""Each metric over the days or weeks up to the end of the period."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Literal

from rag_quality.config.selection import midnight, week_start
from rag_quality.config.units import TICK
from rag_quality.measure.estimates import estimate_groups, shown_metrics
from rag_quality.measure.history import LOOK_BACK, History
from rag_quality.measure.scope import DAY, Key
from rag_quality.results.reports import Trend

WEEKS = LOOK_BACK.days // 7 - 1
BUCKETS = 32  # a band on a chart needs less care than a headline
MOST_SHORT_DAYS, MOST_DAYS, MOST_WEEKS = 14, 120, 104
FEWEST_TURNS_A_DAY = 30
Unit = Literal["day", "week"]


def short_trend(history: History) -> Trend:
    """Eight weeks or, if the turns span two weeks or less, days."""
    return _trend(history, WEEKS, lambda days, turns: days <= MOST_SHORT_DAYS)


def long_trend(history: History) -> Trend:
    """Eight weeks or the whole period, by day where there are enough turns for that."""
    oldest = history.period.overview.oldest or history.end
    weeks = min(max((_end(history) - oldest).days // 7 + 2, WEEKS), MOST_WEEKS)
    return _trend(
        history,
        weeks,
        lambda days, turns: days <= MOST_SHORT_DAYS or (days <= MOST_DAYS and turns >= FEWEST_TURNS_A_DAY * days),
    )


def _end(history: History) -> datetime:
    """A period that runs on past the newest turn ends in a gap, but not one that reaches into the future."""
    selection = history.selection
    return min(selection.until, max(selection.now, history.end)) if selection.until else history.end


def _trend(history: History, weeks: int, is_daily: Callable[[int, int], bool]) -> Trend:
    zone, end = history.zone, _end(history)
    last_day = (end - TICK).astimezone(zone).date()
    scope = history.traffic.between(midnight(week_start(last_day) - timedelta(weeks=weeks - 1), zone), end)
    if (oldest := scope.overview.oldest) is None:
        return Trend("day", {})
    first_day = oldest.astimezone(zone).date()
    unit: Unit = "day" if is_daily((last_day - first_day).days + 1, scope.overview.turns) else "week"
    group = DAY if unit == "day" else Key("day - (isodow(day) - 1)::integer", "day")
    found = estimate_groups(scope, shown_metrics(scope), group, BUCKETS)
    first, step = (first_day, timedelta(1)) if unit == "day" else (week_start(first_day), timedelta(7))
    points = {
        day: found.get(day, {})
        for day in map(date.fromordinal, range(first.toordinal(), last_day.toordinal() + 1, step.days))
    }
    slack, covered = step / 20, min(end, history.end)
    is_first_cut = oldest - midnight(first, zone) > slack and not history.traffic.between(None, oldest).count
    partial = [
        day
        for day, estimates in points.items()
        if estimates and (midnight(day + step, zone) - covered > slack or (day == first and is_first_cut))
    ]
    return Trend(unit, points, partial)
