"""Compares the two sides of a design."""

from collections.abc import Iterator
from datetime import datetime

from rag_quality.compare.contrasts import TwoSampleTests
from rag_quality.compare.designs import Design, LiveDesign
from rag_quality.compare.findings import by_importance, findings
from rag_quality.compare.gaps import Gaps
from rag_quality.compare.primary import primary_metrics
from rag_quality.config.units import TICK
from rag_quality.measure.counts import Counts
from rag_quality.measure.history import History
from rag_quality.measure.left_out import left_out_note
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results.metric_names import family, share_value
from rag_quality.results.numbers import percent
from rag_quality.results.reports import Comparison, Contrast, Contrasts, Side
from rag_quality.rules.model import ROUTE_MIX
from rag_quality.stats.differences import FEWEST_DAY_DEGREES, unmatched_routes

Bounds = tuple[datetime, datetime]


def compare(design: LiveDesign, budget_part: float = 1, *, in_brief: bool = False) -> Comparison:
    """In brief, it leaves out the metrics with no direction. They have a budget of their own, so no other moves."""
    directed = {name for name, metric in design.history.rules.metrics.items() if metric.better}
    tests, primary = TwoSampleTests(design, directed if in_brief else None), primary_metrics(design.history)
    pooled, routes = tests.all_contrasts(primary, budget_part)
    gaps = Gaps(design.before, design.after)
    notes = list(mix_notes(tests, gaps, pooled))
    days = tests.before.days + tests.after.days
    if design.has_days and tests.before.days and tests.after.days and days - 2 < FEWEST_DAY_DEGREES:
        notes.append(Note("compare.few_days", count=days))
    return assembled(design, gaps, primary, pooled, routes, notes)


def compare_once(design: LiveDesign, *, in_brief: bool) -> Comparison:
    """The gate of each weekly page judges all earlier changes, so a result that later turns cannot alter is kept."""
    history = design.history
    if design.is_filling or not (history.is_final(design.before) and history.is_final(design.after)):
        return compare(design, in_brief=in_brief)
    final = history.everything.source.final
    key = repr(
        (design.subject, design.sides, design.before.facts, design.after.facts, primary_metrics(history), in_brief)
    )
    if key not in final:
        final[key] = compare(design, in_brief=in_brief)
    comparison: Comparison = final[key]
    return comparison


def contrast_of(design: Design, name: str, alpha: float) -> Contrast:
    """Of one metric, over all the design's routes."""
    gaps = Gaps(design.before, design.after)
    return gaps.checked(
        name, TwoSampleTests(design, [design.after.rules.metric(name).id]).pooled(name, alpha), gaps.routes
    )


def assembled(
    design: Design, gaps: Gaps, primary: list[str], pooled: Contrasts, routes: dict[str, Contrasts], notes: list[Note]
) -> Comparison:
    """The result, from contrasts however they were tested."""
    history, rules = design.history, design.after.rules
    pooled, routes = gaps.marked(pooled, routes, primary)
    if not design.before.overview.finished:
        notes = [Note("compare.nothing_before")]
    elif not design.after.overview.finished:
        notes = [Note("compare.nothing_after")]
    else:
        notes = [*notes, *gaps.notes(pooled)]
    erased = [
        name
        for name, metric in rules.metrics.items()
        if not metric.is_guardrail and (design.before.has_lost(metric) or design.after.has_lost(metric))
    ]
    if erased:
        notes.append(Note("compare.erased", metrics=", ".join(erased)))
    if note := left_out_note(design.before, design.after):
        notes.append(note)
    sides = design.sides if isinstance(design, LiveDesign) else None
    return Comparison(
        change=design.subject,
        title=design.title,
        context=design.context,
        before=_side(history, design.before, (sides.before_since, sides.before_until) if sides else None),
        after=_side(history, design.after, (sides.after_since, sides.after_until) if sides else None),
        metrics=by_importance(pooled, primary, rules),
        routes={route: by_importance(own, primary, rules) for route, own in routes.items()},
        findings=findings(gaps.before, gaps.after, pooled, routes, primary),
        is_filling=design.is_filling,
        vanished_events=gaps.vanished_events(gaps.routes),
        erased_metrics=erased,
        notes=[*design.notes(), *notes],
    )


def mix_notes(tests: TwoSampleTests, gaps: Gaps, pooled: Contrasts) -> Iterator[Note]:
    shifts = [
        f"{share_value(name)} {percent(found.before.value or 0)} → {percent(found.after.value or 0)}"
        for name, found in pooled.items()
        if family(name) == ROUTE_MIX and found.verdict == "changed"
    ]
    unmatched = unmatched_routes(_finished_by_route(gaps.before), _finished_by_route(gaps.after))
    if unmatched and (shifts or len(tests.routes) == len(unmatched)):
        yield Note("compare.unmatched", routes=", ".join(unmatched))
    elif shifts:
        yield Note("compare.mix_shift", shifts=", ".join(shifts))


def _finished_by_route(counts: Counts) -> dict[str, int]:
    return {route: counts.finished([route]) for route in counts.routes}


def _side(history: History, scope: Scope, bounds: Bounds | None) -> Side:
    overview = scope.overview
    since, until = bounds or (overview.oldest, overview.newest and overview.newest + TICK)
    if bounds:
        until = max(min(bounds[1], history.selection.as_of or bounds[1]), bounds[0])
    return Side(history.local(since), history.local(until), overview.finished)
