"""Each metric over the days or weeks up to the end of the period."""

from datetime import date, datetime, timedelta
from typing import Literal

from rag_quality.analysis.estimates import estimate_groups, shown_metrics
from rag_quality.analysis.results import Trend
from rag_quality.analysis.scope import History
from rag_quality.config.selection import midnight, week_start

WEEKS = 8
BUCKETS = 32  # a band on a chart needs less care than a headline
MOST_DAYS = 14
REACH = timedelta(weeks=WEEKS + 1)


def trend(history: History) -> Trend:
    """By day if the turns span two weeks or less, and otherwise by week."""
    newest = history.period.overview.newest
    if newest is None:
        return Trend("day", {})
    last_day = newest.astimezone(history.zone).date()
    since = midnight(week_start(last_day) - timedelta(weeks=WEEKS - 1), history.zone)
    scope = history.traffic.between(since, history.selection.until)
    oldest: datetime = scope.overview.oldest or newest
    first_day = oldest.astimezone(history.zone).date()
    unit: Literal["day", "week"] = "day" if (last_day - first_day).days < MOST_DAYS else "week"
    group = f"strftime(date_trunc('{unit}', day), '%Y-%m-%d')"
    found = estimate_groups(scope, shown_metrics(history.period), group, BUCKETS)
    first, step = (first_day, 1) if unit == "day" else (week_start(first_day), 7)
    days = map(date.fromordinal, range(first.toordinal(), last_day.toordinal() + 1, step))
    return Trend(unit, {day: found.get(day.isoformat(), {}) for day in days})
