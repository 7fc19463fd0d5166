"""Chooses the turns on each side of a change, and compares them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, partial

from msgspec import Struct

from rag_quality.changes.model import Change, localised
from rag_quality.changes.timeline import Sides
from rag_quality.compare.contrasts import Contraster
from rag_quality.compare.findings import by_importance, findings
from rag_quality.config.units import TICK
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.measure.history import History
from rag_quality.measure.scope import Scope
from rag_quality.measure.side import SideData
from rag_quality.messages import Note
from rag_quality.results.numbers import percent
from rag_quality.results.reports import Comparison, Contrasts, Side
from rag_quality.rules.model import family, share_value
from rag_quality.sqltext import literals
from rag_quality.stats.differences import FEWEST_DAY_DEGREES, unmatched_routes

RECENT = timedelta(days=7)
DAY = timedelta(days=1)


class Pairing(Struct, frozen=True):
    """Two sets of turns, and what to call the difference between them."""

    change: Change
    before: Scope
    after: Scope
    sides: Sides | None = None  # None for two separate runs
    is_filling: bool = False

    @property
    def has_days(self) -> bool:
        """Separate runs have no days to compare, and versions that run side by side share theirs."""
        return self.sides is not None and not self.change.is_side_by_side


def paired(history: History, change: Change, sides: Sides) -> Pairing:
    traffic = history.traffic.on_routes(change.routes)
    before, after = (
        traffic.between(sides.before_since, sides.before_until),
        traffic.between(sides.after_since, sides.after_until),
    )
    is_filling = sides.after_until > history.selection.now and not (
        sides.cut_short_by and sides.after_until < history.end
    )
    if (rollout := change.rollout) and rollout.shared_until:
        before = before.where(f"{rollout.field} in ({literals(rollout.old)})", on=rollout.field)
        after = after.where(f"{rollout.field} in ({literals([rollout.new])})", on=rollout.field)
        is_filling = history.selection.now - rollout.shared_until < DAY
    elif rollout:  # during a rolling deploy some turns still ran the old one
        after = after.where(f"coalesce({rollout.field} not in ({literals(rollout.old)}), true)", on=rollout.field)
    return Pairing(change, before, after, sides, is_filling)


def contraster_of(history: History, pairing: Pairing, only: str | None = None) -> Contraster:
    before = SideData(pairing.before, days=pairing.has_days, only=only)
    after = SideData(pairing.after, days=pairing.has_days, only=only, earlier=pairing.before if before.routes else None)
    return Contraster(before, after, history.settings.config.compare, cache(partial(_turns_a_day, history, pairing)))


def compare(history: History, pairing: Pairing, budget_part: float = 1) -> Comparison:
    primary, contraster = history.settings.config.compare.primary, contraster_of(history, pairing)
    pooled, routes = contraster.all_contrasts(budget_part)
    sides = pairing.sides
    erased = [
        name
        for name, metric in history.rules.metrics.items()
        if not metric.is_guardrail and (pairing.before.has_lost(metric) or pairing.after.has_lost(metric))
    ]
    notes = [*_change_notes(pairing), *_data_notes(pairing, contraster, pooled)]
    return Comparison(
        change=localised(pairing.change, history.zone),
        before=_side(history, pairing.before, (sides.before_since, sides.before_until) if sides else None),
        after=_side(history, pairing.after, (sides.after_since, sides.after_until) if sides else None),
        metrics=by_importance(pooled, primary, history.rules.metrics),
        routes={route: by_importance(own, primary, history.rules.metrics) for route, own in routes.items()},
        findings=findings(contraster, pooled, routes, primary),
        is_filling=pairing.is_filling,
        vanished_events=contraster.vanished_events(contraster.routes),
        erased_metrics=erased,
        notes=notes + [Note("compare.erased", metrics=", ".join(erased))] * bool(erased),
    )


def compare_once(history: History, pairing: Pairing) -> Comparison:
    """The gate of each weekly page judges all earlier changes, so a result that later turns cannot alter is kept."""
    if pairing.is_filling or not (history.is_final(pairing.before) and history.is_final(pairing.after)):
        return compare(history, pairing)
    final, key = (
        history.everything.source.final,
        repr((pairing.change, pairing.sides, pairing.before.facts, pairing.after.facts)),
    )
    if key not in final:
        final[key] = compare(history, pairing)
    comparison: Comparison = final[key]
    return comparison


def check_primary(history: History) -> None:
    metrics = history.rules.metrics
    for name in history.settings.config.compare.primary:
        if family(name) not in metrics:
            raise ConfigError(f"compare.primary: no metric is named '{name}'{nearest_hint(name, metrics)}")


def _side(history: History, scope: Scope, bounds: tuple[datetime, datetime] | None) -> Side:
    overview = scope.overview
    since, until = bounds or (overview.oldest, overview.newest and overview.newest + TICK)
    if bounds:
        until = max(min(bounds[1], history.selection.as_of or bounds[1]), bounds[0])
    return Side(history.local(since), history.local(until), overview.finished)


def _turns_a_day(history: History, pairing: Pairing) -> float | None:
    if pairing.sides is None:
        return None
    scope = pairing.after if pairing.change.is_side_by_side else history.traffic.on_routes(pairing.change.routes)
    recent = scope.between(history.end - RECENT, None).overview
    return recent.finished / max((history.end - recent.oldest) / DAY, 1) if recent.oldest else None


def _change_notes(pairing: Pairing) -> Iterator[Note]:
    change, sides = pairing.change, pairing.sides
    if change.together:
        yield Note(
            "compare.together", count=len(change.together), ids=", ".join(member.id for member in change.together)
        )
    models = [member.label for member in change.together if member.kind == "model"]
    if models and len(models) < len(change.together):
        yield Note("compare.with_model", model=", ".join(models))
    if change.is_side_by_side:
        yield Note("compare.side_by_side")
    if sides and sides.cut_short_by and not pairing.is_filling:
        yield Note("compare.cut_short", id=sides.cut_short_by.id)


def _data_notes(pairing: Pairing, contraster: Contraster, pooled: Contrasts) -> Iterator[Note]:
    for scope, key in ((pairing.before, "compare.nothing_before"), (pairing.after, "compare.nothing_after")):
        if not scope.overview.finished:
            yield Note(key)
            return
    shifts = [
        f"{share_value(name)} {percent(found.before.value or 0)} → {percent(found.after.value or 0)}"
        for name, found in pooled.items()
        if family(name) == "route" and found.verdict == "changed"
    ]
    unmatched = unmatched_routes(*(side.samples("failed") for side in (contraster.before, contraster.after)))
    if unmatched and (shifts or len(contraster.routes) == len(unmatched)):
        yield Note("compare.unmatched", routes=", ".join(unmatched))
    elif shifts:
        yield Note("compare.mix_shift", shifts=", ".join(shifts))
    if vanished := contraster.vanished_events(contraster.routes):
        yield Note("compare.vanished", names=", ".join(f"'{name}'" for name in vanished))
    elif gone := [name for name, found in pooled.items() if found.vanished]:
        yield Note("compare.vanished_metric", names=", ".join(gone))
    if new := contraster.new_events():
        yield Note("compare.new_events", names=", ".join(f"'{name}'" for name in new))
    days = contraster.before.days + contraster.after.days
    if pairing.has_days and days - 2 < FEWEST_DAY_DEGREES:
        yield Note("compare.few_days", count=days)
