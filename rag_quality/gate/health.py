"""Faults that no comparison shows, as both sides have them: a broken agent, or a rule that looks at nothing."""

from collections.abc import Collection, Iterator

from rag_quality.compare.primary import is_logged
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.gate.thresholds import has_limit
from rag_quality.measure.counts import Counts
from rag_quality.measure.estimates import shown_metrics
from rag_quality.measure.history import History
from rag_quality.measure.left_out import erased_note, left_out_note, masked_first_note
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results.checks import Check, Status
from rag_quality.results.metric_names import family
from rag_quality.rules.model import Metric, contract_column, value_column

FEWEST_BAD = 5


def health_check(
    status: Status, message: Note, detail: str, metric: str | None = None, route: str | None = None
) -> Check:
    return Check("health", "health", status, message, metric, route, detail=detail + (f" on {route}" if route else ""))


def vital_metrics(scope: Scope, earlier: Scope | None = None) -> list[Metric]:
    return [
        metric
        for metric in shown_metrics(scope, earlier)
        if metric.gate.vital and metric.better and metric.kind == "rate"
    ]


def mostly_bad(
    history: History, counts: Counts, vital: list[Metric], primary: list[str], accepted: Collection[str] = ()
) -> Iterator[Check]:
    """A vital rate with most turns on its wrong side, or a primary one so bad that it could not get worse."""
    config, rules = history.settings.config, history.rules
    routes = [route for route in counts.routes if route != "unknown"]
    for route in (None, *routes):
        where, limited = [route] if route else None, route or history.selection.route
        names = [own.id for own in vital if own.id not in accepted and not has_limit(config.gate, own.id, limited)]
        # A turn is on the wrong side of one vital rate at most, so they add up.
        bad_on = {name: bad for name in names if (bad := counts.bad(name, where))}
        worst = max(bad_on, key=bad_on.__getitem__, default="")
        if 2 * bad_on.get(worst, 0) > counts.with_value(worst, where):
            bad_on = {worst: bad_on[worst]}
        bad, of = sum(bad_on.values()), max((counts.with_value(name, where) for name in bad_on), default=0)
        if 2 * bad > of and (of >= config.gate.min_turns if route else bad >= FEWEST_BAD):
            message = Note("check.mostly_bad", metric=" + ".join(bad_on), where=on_route(route), bad=bad, of=of)
            yield health_check("fail", message, worst, worst, route)
            if not route:
                break
    quality = [name for name, metric in rules.metrics.items() if metric.gate.quality and metric.better == "higher"]
    for name in dict.fromkeys((*primary, *quality)):
        bad, of = counts.bad(name), counts.with_value(name)
        is_at_floor = rules.metric(name).kind == "rate" and bad > max(
            (1 - config.compare.margin_share) * of, FEWEST_BAD
        )
        if (
            is_at_floor
            and name not in accepted
            and not rules.metric(name).gate.vital
            and not has_limit(config.gate, name)
        ):
            yield health_check("fail", Note("check.at_floor", metric=name, bad=bad, of=of), name, name)


def on_route(route: str | None) -> Note | str:
    return Note("finding.on", route=route) if route else ""


def idle_rules(history: History, scopes: list[Scope], failing: Collection[str]) -> Iterator[Check]:
    """A contract of the user's, or a metric that they named as primary, must find something to look at.

    The first scope is the one that is judged. Any of them may show the metric. `failing` are the metrics with a
    failed check, one of which may be why there is nothing to look at.
    """
    config, rules, counts = history.settings.config, history.rules, Counts(scopes[0])
    for name, contract in config.contracts.items():
        rule = rules.rules[f"applies.{name}"]
        if contract.applies != "false" and not counts.under(name) and counts.answered():
            if scopes[0].where("edition is not null").count and scopes[0].source.lost.get(f"contract.{name}"):
                continue  # its turns' text is erased, which has a check of its own
            if scopes[0].left_out([contract_column(name)]):
                continue  # as has text that was masked too soon
            routes = sorted(rule.strings - {*counts.routes}) if "route" in rule.names else []
            hint = nearest_hint(routes[0], counts.routes) if routes else ""
            message = Note("check.idle_contract", contract=name, applies=contract.applies, hint=hint)
            is_mistake = counts.answered() >= config.gate.min_turns and not failing
            yield health_check("error" if is_mistake else "inconclusive", message, name)
    for name in config.compare.primary or ():
        reasons = [scope.missing(rules.metric(name)) or _never_reported(scope, name) for scope in scopes]
        if all(reasons) and not failing:
            raise ConfigError(f"compare.primary: the source cannot show {name}: {reasons[0]}")


def _never_reported(scope: Scope, name: str) -> Note | None:
    metric = scope.rules.metric(name)
    could_have = scope.has_lost(metric) or scope.left_out([metric.column or ""])
    return None if scope.has_values(metric) or could_have else Note("missing.values")


def turns_left_out(history: History, scope: Scope) -> Iterator[Check]:
    """The turns with masked parts may be just those that a rule is there to catch, so the rest cannot pass for all."""
    config, rules = history.settings.config.gate, history.rules
    limited = {family(name, rules.metrics) for own in (config, *config.routes.values()) for name in own.limits}
    directed = {name for name, own in rules.metrics.items() if own.better}
    notes = {
        "left out": left_out_note(scope, among=limited | directed),
        "masked first": masked_first_note(scope),
        "erased": erased_note(scope, among=limited),  # a comparison has a check of its own for these
    }
    yield from (health_check("inconclusive", note, detail) for detail, note in notes.items() if note)


def quality_unmeasured(counts: Counts) -> Iterator[Check]:
    rules = counts.scope.rules

    def measures_quality(metric: Metric) -> bool:
        if not metric.is_users or not metric.better or not metric.column:
            return metric.gate.quality and is_logged(metric, counts)
        fields = rules.fields_behind(value_column(metric.id))
        return bool(fields & {"answer", "attributes", "events"}) and counts.scope.has_values(metric)

    if not any(map(measures_quality, rules.metrics.values())):
        yield health_check("skipped", Note("check.no_quality"), "answer quality")
