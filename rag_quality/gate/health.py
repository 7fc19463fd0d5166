"""Faults that no comparison shows, as both sides have them: a broken agent, or a rule that looks at nothing."""

from collections.abc import Collection, Iterator

from rag_quality.compare.primary import is_logged
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.gate.thresholds import has_limit
from rag_quality.measure.counts import Counts
from rag_quality.measure.estimates import shown_metrics
from rag_quality.measure.history import History
from rag_quality.measure.recent import sameness
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results.checks import Check, Status
from rag_quality.rules.model import Metric, value_column

SAME_ANSWER = "same-answer"  # its id in gate.accept
NEWEST_ANSWERS, FEWEST_ALIKE, VARIED = (20, 500), 10, 0.25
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
    for metric in (metric for metric in vital if metric.id not in accepted):
        for route in (None, *routes):
            bad, of = (count(metric.id, [route] if route else None) for count in (counts.bad, counts.with_value))
            is_enough = of >= config.gate.min_turns if route else bad >= FEWEST_BAD
            if 2 * bad > of and is_enough and not has_limit(config.gate, metric.id, route or history.selection.route):
                message = Note("check.mostly_bad", metric=metric.id, where=on_route(route), bad=bad, of=of)
                yield health_check("fail", message, metric.id, metric.id, route)
                if not route:
                    break
    for name in primary:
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
    return None if scope.has_values(metric) or scope.has_lost(metric) else Note("missing.values")


def same_answers(history: History, now: Scope, earlier: Scope) -> Iterator[Check]:
    """An agent that catches its errors and apologises has only successful turns."""
    if SAME_ANSWER in history.settings.config.gate.accept:
        return
    for newest in reversed(NEWEST_ANSWERS):
        found = sameness(now, newest)
        # The few newest answers may be alike by chance, unless nearly all of them are.
        least = max(FEWEST_ALIKE, found.answered * (0.5 if newest == max(NEWEST_ANSWERS) else 0.85))
        if found.apologies > least:
            message = Note("check.apologies", count=found.apologies, of=found.answered, id=SAME_ANSWER)
        elif found.alike > least and _was_varied(earlier):
            message = Note("check.same_answer", count=found.alike, of=found.answered, id=SAME_ANSWER)
        else:
            continue
        yield health_check("fail", message, SAME_ANSWER)
        return


def _was_varied(scope: Scope) -> bool:
    """A mocked model always gives one answer, and so does an agent that only sorts questions into a few kinds."""
    found = sameness(scope, max(NEWEST_ANSWERS))
    return found.answered >= FEWEST_ALIKE and found.alike <= VARIED * found.answered


def quality_unmeasured(counts: Counts) -> Iterator[Check]:
    rules = counts.scope.rules

    def measures_quality(metric: Metric) -> bool:
        if not metric.is_users or not metric.better or not metric.column:
            return metric.gate.quality and is_logged(metric, counts)
        fields = {name for rule in rules.used_by(value_column(metric.id)) for name in rule.names}
        return bool(fields & {"answer", "attributes", "events"}) and counts.scope.has_values(metric)

    if not any(map(measures_quality, rules.metrics.values())):
        yield health_check("skipped", Note("check.no_quality"), "answer quality")
