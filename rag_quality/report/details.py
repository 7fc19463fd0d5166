"""What the HTML page shows beyond the report: a longer trend, the quality loop, the previous period and examples."""

from collections import Counter
from itertools import pairwise

from rag_quality.changes.timeline import Sides
from rag_quality.compare.comparison import compare
from rag_quality.compare.designs import PreviousPeriod, stretches
from rag_quality.config.selection import midnight
from rag_quality.guardrails.health import guardrail_health
from rag_quality.measure.history import History
from rag_quality.measure.logged import commonest_causes
from rag_quality.measure.loop import LoopPath, loop_paths
from rag_quality.measure.scope import ROUTE, Scope
from rag_quality.measure.turns import turns_behind, words_of
from rag_quality.report.summary import broken_contracts
from rag_quality.report.trend import long_trend
from rag_quality.results.changes import Change, localised
from rag_quality.results.reports import Comparison, Details, Example, Flow, Report
from rag_quality.stand_ins import named_masks

STAGES = ("profile", "unsure", "retry", "recovered", "other", "handed_off", "resumed", "abandoned", "open")
EXAMPLES_EACH = 3


def details_of(report: Report, history: History, changes: list[Change], *, examples: bool) -> Details:
    trend, routes = long_trend(history), history.selection.routes
    since = midnight(next(iter(trend.points)), history.zone) if trend.points else history.end
    until = history.selection.until or history.end
    is_paired = any(found.is_paired for found in report.comparisons)  # which lists its own
    return Details(
        trend,
        [
            localised(change, history.zone)
            for change in changes
            if since <= change.start < until and change.touches(routes)
        ],
        _loop(history.period),
        broken_contracts(history.period, ROUTE),
        _examples(history, report) if examples and not is_paired else [],
        commonest_causes(history, limit=3),
        guardrail_health(history, report.metrics),
    )


def against_previous(history: History) -> Comparison | None:
    """The period against the one before it."""
    selection = history.selection
    if not selection.since or not history.period.overview.finished:
        return None
    since, until = selection.since.astimezone(history.zone), (selection.until or history.end).astimezone(history.zone)
    earlier = since - (until - since)  # by the wall clock, so that a week's predecessor is a week
    design = PreviousPeriod(*stretches(history, Sides(earlier, since, since, until), []))
    return compare(design) if design.before.overview.finished else None


def _loop(scope: Scope) -> list[Flow]:
    if all(scope.missing(scope.rules.metrics[name]) for name in ("hitl", "search_retry")):
        return []
    turns: Counter[tuple[str, str]] = Counter()
    for path in loop_paths(scope):
        if path.was_unsure or path.handed_off:
            turns.update(dict.fromkeys(pairwise(_stages(path)), path.turns))
    return [Flow(*link, turns[link]) for link in sorted(turns, key=lambda link: tuple(map(STAGES.index, link)))]


def _stages(path: LoopPath) -> list[str]:
    stages = ["unsure" if path.was_unsure else "profile"]
    if path.retried:
        stages.append("retry")
    if path.recovered:
        stages.append("recovered")
    if path.handed_off:
        stages += ["handed_off", path.fate]
    elif not path.recovered:
        stages.append("other")
    return stages


def _examples(history: History, report: Report) -> list[Example]:
    """The turns that the findings point to, and a few more that broke a contract or were handed off."""
    metric_of = {
        turn: finding.metric for found in report.comparisons for finding in found.findings for turn in finding.examples
    }
    for metric, invert in (("format_compliance", True), ("hitl", False)):
        if report.metrics[metric].of and metric not in metric_of.values():
            metric_of |= {
                turn.id: metric for turn in turns_behind(history, metric, invert=invert, limit=EXAMPLES_EACH).turns
            }
    texts = {turn: [named_masks(text) for text in own] for turn, own in words_of(history, metric_of).items()}
    return [Example(turn, metric, *texts[turn]) for turn, metric in metric_of.items()]
