"""Limits on the observed value over the latest window."""

import math
import operator
from collections.abc import Iterator
from fractions import Fraction

from rag_quality.config.units import Limit
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.gate.thresholds import in_unit_of, metric_named
from rag_quality.measure.estimates import estimate_groups
from rag_quality.measure.history import History
from rag_quality.measure.scope import ALL, Scope
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.checks import Check, Status
from rag_quality.results.metric_names import share_value
from rag_quality.results.reports import Estimate
from rag_quality.rules.model import Metric, definition_of

HOLDS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
PLACEHOLDERS = ("unknown", "none")  # values of a share that are right even if no turn has them


def limit_checks(history: History, latest: Scope) -> Iterator[Check]:
    config = history.settings.config.gate
    for route, own in ((None, config), *config.routes.items()):
        for name, limit in own.limits.items():
            place = f"gate.{f'routes.{route}.' if route else ''}limits.{name}"
            metric = metric_named(name, history.rules, place)
            bound = in_unit_of(metric, limit.amount, place)
            _require_shown(history, latest, metric, name, place)
            if route is None or history.selection.route in (None, route):
                found = _observed(latest.on_routes([route] if route else []), metric, name)
                status, message, more = _judged(history, found, metric, limit, bound, route)
                title = f"limit {name}" + (f" on {route}" if route else "")
                yield Check("limit", title, status, message, name, route, needed_turns=more)


def _require_shown(history: History, latest: Scope, metric: Metric, name: str, place: str) -> None:
    if reason := latest.missing(metric):
        raise ConfigError(f"{place}: the source cannot show {name}: {reason}")
    scope, value = history.everything, share_value(name)
    if metric.kind == "share":
        seen = scope.values(metric.column or "")
        if value not in (*seen, *PLACEHOLDERS):
            raise ConfigError(f"{place}: no turn has ever had the {metric.id} '{value}'{nearest_hint(value, seen)}")
    elif metric.kind != "rate" and not scope.has_values(metric):
        raise ConfigError(f"{place}: the source cannot show {name}: no turn reports it")


def _observed(scope: Scope, metric: Metric, name: str) -> Estimate:
    estimates = estimate_groups(scope, [metric], ALL).get("", {})
    of = max((found.of or 0 for found in estimates.values()), default=0)
    return estimates.get(name, Estimate(0, of, 0.0 if of else None, None, None))


def _judged(
    history: History, found: Estimate, metric: Metric, limit: Limit, bound: Fraction, route: str | None
) -> tuple[Status, Note, int | None]:
    of = found.of or 0
    if (more := history.settings.config.gate.min_turns - of) > 0 or found.value is None:
        hint = Note("check.no_such_route", route=route) if route and route not in history.routes else ""
        return "inconclusive", Note("check.limit_few", of=of, more=more, hint=hint), more
    value = Fraction(found.value) if found.count is None else Fraction(found.count, of)
    if found.count is None and math.isclose(value, bound, rel_tol=1e-12):
        value = bound  # a sum of floats can miss by a hair
    holds = HOLDS[limit.sign](value, bound)
    turns = Note("check.of", of=of) if found.count is None else Note("check.count_of", count=found.count, of=of)
    shown = numbers.figure(found.value, definition_of(metric))
    message = Note("check.limit_kept" if holds else "check.limit_broken", value=shown, turns=turns, limit=str(limit))
    return "pass" if holds else "fail", message, None
