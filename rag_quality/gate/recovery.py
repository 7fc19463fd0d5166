"""Whether a metric that got worse is back to where it was, and since when."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from rag_quality.compare.comparison import contrast_of
from rag_quality.compare.designs import DAY, LiveDesign, SideBySide
from rag_quality.config.selection import midnight
from rag_quality.config.units import TICK
from rag_quality.gate.thresholds import Tolerances
from rag_quality.measure.daily import daily_series
from rag_quality.results.changes import Change
from rag_quality.results.reports import Contrast, Finding
from rag_quality.stats.verdicts import harm

ALPHA = 0.02
# A stretch that was picked for looking good must be this long, and pass a stricter test.
PICKED_DAYS, PICKED_ALPHA = timedelta(days=3), 0.001
STILL_RUNNING = timedelta(days=1)


class Back(NamedTuple):
    since: datetime
    value: float | None


class Recovery:
    """Of one finding, in the traffic before `until`. `later` are the changes that followed."""

    def __init__(self, design: LiveDesign, finding: Finding, later: list[Change], until: datetime) -> None:
        self._design, self._finding, self._until, self._history = design, finding, until, design.history
        self._routes = [finding.route] if finding.route else design.routes
        self._changes = [change for change in later if change.touches(self._routes) and change.start < until]
        self._config, self._better = self._history.settings.config.compare, self._history.rules.better(finding.metric)

    def back(self) -> Back | None:
        is_back, since = self._newest_stretch_that_tells(), self._since()
        if not is_back and (since <= self._design.sides.after_since or self._until - since < PICKED_DAYS):
            return None
        now = self._contrast(since, self._until, PICKED_ALPHA)
        if is_back or (self._is_back(now) and not isinstance(self._design, SideBySide)):
            return Back(since, now.after.value)
        return None

    def _newest_stretch_that_tells(self) -> bool:
        """Stretches run between changes, so an edit with few turns after it neither hides a harm nor revives one."""
        sides, until = self._design.sides, self._until
        first = sides.after_since
        if isinstance(self._design, SideBySide):
            first = sides.after_until if until - sides.after_until > STILL_RUNNING else until
        starts = [first, *(change.end + self._config.settle for change in self._changes)]
        ends = [*(change.start for change in self._changes), until]
        for start, end in reversed(list(zip(starts, ends, strict=True))):
            since = max(start, end - self._config.window)
            if since < end and since != sides.after_since:
                is_back = self._is_back(self._contrast(since, end, ALPHA))
                if is_back is not None:
                    return is_back
        return False

    def _since(self) -> datetime:
        """The day from which the daily values are nearer the old level than the bad one, or a change on that day."""
        history, sides, contrast = self._history, self._design.sides, self._finding.contrast
        if isinstance(self._design, SideBySide):
            return sides.after_until
        first, last = (moment.astimezone(history.zone).date() for moment in (sides.after_since, self._until - TICK))
        scope = history.traffic.on_routes(self._routes).between(sides.after_since, self._until)
        metric = history.rules.metric(self._finding.metric)
        series = daily_series(scope, [metric], first, last).get((metric.id, None))
        if not series:  # a value of a share has none
            return max(sides.after_since, self._until - self._config.window, *(own.end for own in self._changes))
        day = series.start_of_last_level(contrast.after.value or 0, contrast.before.value or 0)
        since = midnight(first + timedelta(day), history.zone)
        near = [change.end for change in self._changes if abs(change.end - since) < DAY]
        return max(min(near, key=lambda at: abs(at - since), default=since), sides.after_since)

    def _contrast(self, since: datetime, until: datetime, alpha: float) -> Contrast:
        after = self._history.traffic.on_routes(self._routes).between(since, until)
        stretch = replace(self._design, before=self._design.before.on_routes(self._routes), after=after)
        return contrast_of(stretch, self._finding.metric, alpha)

    def _is_back(self, now: Contrast) -> bool | None:
        """Back takes evidence: the harm that was found is ruled out, and less than half of it is left."""
        if now.delta is None or now.low is None or now.high is None or now.vanished:
            return None
        found = harm(self._finding.contrast.delta or 0, self._better)
        at_worst = max(harm(end, self._better) for end in (now.low, now.high))
        is_ruled_out = at_worst < found and harm(now.delta, self._better) < found / 2
        if now.verdict == "worse":
            tolerances = Tolerances(self._history.settings.config.gate, self._history.rules)
            return is_ruled_out and not tolerances.is_exceeded(self._finding.metric, now)
        return True if is_ruled_out else None
