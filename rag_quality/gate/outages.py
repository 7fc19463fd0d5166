"""What is going wrong right now. A window of two weeks hides its last few hours."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import partial
from statistics import median_high

from rag_quality.compare.gaps import Gaps
from rag_quality.config.units import EARLIEST
from rag_quality.errors import SourceError
from rag_quality.gate.health import FEWEST_BAD, health_check, on_route
from rag_quality.measure.counts import Counts
from rag_quality.measure.history import History
from rag_quality.measure.recent import recent_rejects, recent_trouble, turns_by_days_ago
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.changes import Change
from rag_quality.results.checks import Check
from rag_quality.rules.model import Metric
from rag_quality.stats.intervals import wilson

RECENT = (timedelta(minutes=10), timedelta(hours=1), timedelta(hours=6), timedelta(days=1), timedelta(days=3))
ALPHA = 1e-6  # each metric, route and span is a test, and the gate runs daily
MOST_REJECTED_PERCENT = 1
QUIET_DAYS, WEEKS_BACK = (14, 7, 3, 1), 8
# Traffic is down if it has under this share of its usual turns, and a route is silent under this share of its own.
DOWN, SILENT = 0.15, 0.05
FEWEST_USUAL, BUSY_SHARE = 30, 0.05


def require_few_rejects(history: History, *, is_live: bool) -> None:
    """Of a test run, all rows count. Of live traffic, those of the latest window, and above all the newest."""
    whole = history.end - history.settings.config.compare.window if is_live else EARLIEST
    moments = [whole, *(history.end - span for span in RECENT if is_live)]
    for since, rejected, cause in recent_rejects(history, moments):
        rows = rejected + history.everything.between(since, None).count
        values = {"rejected": rejected, "rows": rows, "source": ", ".join(history.source_names), "cause": cause}
        if since == whole and 100 * rejected > MOST_REJECTED_PERCENT * rows:
            raise SourceError(Note("gate.rejected", **values))
        if rejected >= FEWEST_BAD and 2 * rejected > rows:
            raise SourceError(Note("gate.rejected_lately", **values))


def collapses(
    history: History, metrics: list[Metric], accepted: list[Change], known: Collection[str | None]
) -> Iterator[Check]:
    """Rates with most of the newest turns on their wrong side, unlike before. `known` have a failed check already."""
    window = history.latest.between(max((change.end for change in accepted), default=None), None)
    metrics = [metric for metric in metrics if metric.kind == "rate" and metric.better and metric.id not in known]
    counts, told = Counts(window), set()
    troubles = recent_trouble(window, metrics, [history.end - span for span in RECENT]) if metrics else ()
    for found in sorted(
        troubles, key=lambda found: (found.route is not None, -found.bad / max(found.of, 1), found.since)
    ):
        if (
            2 * found.bad <= found.of
            or found.bad_clusters < FEWEST_BAD
            or found.metric in told
            or found.route == "unknown"
        ):
            continue
        routes = [found.route] if found.route else None
        earlier = counts.with_value(found.metric, routes) - found.of
        usual = (counts.bad(found.metric, routes) - found.bad) / max(earlier, 1)
        size = found.of * found.bad_clusters / found.bad
        if earlier >= FEWEST_USUAL and wilson(found.bad / found.of, size, ALPHA)[0] > usual:
            told.add(found.metric)
            message = Note(
                "check.collapse",
                metric=found.metric,
                where=on_route(found.route),
                bad=found.bad,
                of=found.of,
                span=numbers.duration(history.end - found.since),
                usual=numbers.percent(usual),
            )
            yield health_check("fail", message, f"{found.metric} lately", found.metric, found.route)


def lost_values(history: History, early: Scope, primary: list[str]) -> Iterator[Check]:
    """Values that went missing so long ago that both of the latest windows lack them."""
    config, gaps = history.settings.config, Gaps(early, history.latest)
    if not early.until or early.until > history.end - config.compare.window:
        return
    counted = {name: partial(Counts.under, contract=name) for name in config.contracts}
    for name in primary:
        is_of_most = gaps.before.with_value(name) > gaps.before.succeeded() / 2
        if is_of_most or history.rules.metric(name).is_users:
            counted[name] = partial(Counts.with_value, metric=name)
    for name, count in counted.items():
        sides = gaps.before, gaps.after
        if gaps.has_lost_values(
            {on: (count(sides[0], routes=[on]), count(sides[1], routes=[on])) for on in gaps.routes}
        ):
            thinned = gaps.thinned_note(name, count(gaps.before), count(gaps.after))
            yield health_check("inconclusive", Note("check.long_thinned", thinned=thinned), f"{name} thinned")
            return


def lost_traffic(history: History, accepted: list[Change]) -> Iterator[Check]:
    """Turns that are never logged are in no rate. The newest days are set against the same days of earlier weeks."""
    by_route = turns_by_days_ago(history.traffic, history.end, 7 * WEEKS_BACK + max(QUIET_DAYS))
    whole = sum(by_route.values(), Counter[int]())
    for route, own in ((None, whole), *sorted(by_route.items())):
        starts = [history.traffic.overview.oldest or history.end]
        starts += [change.end for change in accepted if route is None or change.touches([route])]
        known_days = round((history.end - max(starts)) / timedelta(days=1))
        for days in QUIET_DAYS if route != "unknown" else ():
            if (usual := _usual_turns(own, whole if route else None, days, known_days)) < FEWEST_USUAL:
                continue
            if (turns := _within(own, 0, days)) < usual * (SILENT if route else DOWN):
                span = numbers.duration(timedelta(days))
                message = Note("check.traffic_down", where=on_route(route), turns=turns, span=span, usual=round(usual))
                yield health_check("fail", message, "traffic", route=route)
                if not route:
                    return
                break


def _usual_turns(own: Counter[int], whole: Counter[int] | None, days: int, known_days: int) -> float:
    """In the newest days. For a route, at its usual share of the `whole` traffic that there is now."""
    offsets = [7 * weeks for weeks in range(1, WEEKS_BACK + 1) if days <= 7 * weeks <= known_days - days]
    if not offsets and (whole or days > 2):  # within a week, a quiet weekend must not count
        offsets = list(range(days, known_days - days + 1))
    if not whole:
        return median_high([_within(own, offset, days) for offset in offsets] or [0])
    shares = [_within(own, offset, days) / max(_within(whole, offset, days), 1) for offset in offsets]
    share = median_high(shares or [0])
    return share * _within(whole, 0, days) if share >= BUSY_SHARE else 0


def _within(turns: Counter[int], offset: int, days: int) -> int:
    return sum(turns[day] for day in range(offset, offset + days))
