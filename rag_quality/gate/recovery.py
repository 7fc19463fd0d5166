"""Whether a metric that got worse is back to where it was."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from rag_quality.changes.model import Change
from rag_quality.compare.comparison import Pairing, contraster_of
from rag_quality.config.model import Direction
from rag_quality.gate.thresholds import Tolerances
from rag_quality.measure.history import History
from rag_quality.results.reports import Contrast, Finding
from rag_quality.stats.verdicts import harm

ALPHA = 0.02
STILL_RUNNING = timedelta(days=1)


def recovery(
    history: History, pairing: Pairing, finding: Finding, later: list[Change], until: datetime
) -> tuple[datetime, Contrast] | None:
    """The stretch of traffic before `until` that shows the metric to be back, and since when.

    The newest stretch between changes that can tell decides, so an edit with few turns after it neither hides a
    regression nor revives one.
    """
    assert pairing.sides
    config, routes = history.settings.config.compare, [finding.route] if finding.route else pairing.change.routes
    boundaries = [change for change in later if change.touches(routes) and change.start < until]
    first = pairing.sides.after_since
    if pairing.change.is_side_by_side:
        first = pairing.sides.after_until if until - pairing.sides.after_until > STILL_RUNNING else until
    starts = [first, *(change.end + config.settle for change in boundaries)]
    ends = [*(change.start for change in boundaries), until]
    for start, end in reversed(list(zip(starts, ends, strict=True))):
        since = max(start, end - config.window)
        if since >= end or since == pairing.sides.after_since:
            continue
        stretch = replace(
            pairing,
            before=pairing.before.on_routes(routes),
            after=history.traffic.on_routes(routes).between(since, end),
        )
        contrast = contraster_of(history, stretch, finding.metric).pooled(finding.metric, ALPHA)
        if (is_back := _is_back(history, finding, contrast)) is not None:
            return (since, contrast) if is_back else None
    return None


def _is_back(history: History, finding: Finding, now: Contrast) -> bool | None:
    """Back takes evidence: the harm that was found is ruled out, and less than half of it is left."""
    if now.delta is None or now.low is None or now.high is None or now.vanished:
        return None
    better = history.rules.metrics[finding.metric].better
    if now.verdict == "worse":
        return not Tolerances(history.settings.config.gate, history.rules).is_exceeded(
            finding.metric, now
        ) and _rules_out(finding, now, better)
    return True if _rules_out(finding, now, better) else None


def _rules_out(finding: Finding, now: Contrast, better: Direction | None) -> bool:
    found = harm(finding.contrast.delta or 0, better)
    at_worst = max(harm(end or 0, better) for end in (now.low, now.high))
    return at_worst < found and harm(now.delta or 0, better) < found / 2
