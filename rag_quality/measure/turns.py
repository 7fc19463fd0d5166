"""The turns behind a number, and one turn's timeline."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from rag_quality.errors import UsageError, nearest_hint
from rag_quality.measure.history import History
from rag_quality.measure.scope import Row, Scope
from rag_quality.results.metric_names import family, share_value
from rag_quality.results.turns import Event, Timeline, TurnLine, TurnList
from rag_quality.rules.model import RuleSet, contract_column
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.store.facts.masked import LEFT_OUT


class Listing(NamedTuple):
    """SQL for the value to show, for which turns, and for their order."""

    value: str
    condition: str
    order: str = "started_at desc"

    def ids(self, scope: Scope, limit: int) -> list[str]:
        return [turn for (turn,) in self.rows(scope, "id", limit)]

    def rows(self, scope: Scope, columns: str, limit: int) -> list[Row]:
        facts = scope.where(self.condition).all_facts
        return scope.rows(
            query(
                "measure/turn_list",
                facts=facts,
                value=self.value,
                order=self.order,
                limit=limit or "all",
                columns=columns,
            )
        )


def turns_behind(history: History, name: str, *, invert: bool, limit: int) -> TurnList:
    scope, wanted = history.period, shown_listing(history.period, name, invert=invert)
    lines = [TurnLine(*row) for row in wanted.rows(scope, "id, started_at, route, status, shown, question", limit)]
    return TurnList(name, not invert, scope.where(wanted.condition).count, lines)


def words_of(history: History, turn_ids: Iterable[str]) -> dict[str, tuple[str | None, str | None]]:
    """Each one's question and answer."""
    rows = history.store.rows(f"select id, question, answer from turns where id in ({literals(turn_ids) or 'null'})")
    return {turn: (question, answer) for turn, question, answer in rows}


def shown_listing(scope: Scope, name: str, *, invert: bool = False) -> Listing:
    """For a name that the user typed."""
    metric = scope.rules.metrics.get(family(name, scope.rules.metrics))
    if metric and (missing := scope.missing(metric)):
        raise UsageError(f"{name} has no value: {missing}")
    return listing(scope.rules, name, invert=invert)


def listing(rules: RuleSet, name: str, *, invert: bool) -> Listing:
    """Of a metric, signal or contract: the newest first or, for a mean or quantile, the largest."""
    negation = "not " if invert else ""
    metric, value = rules.metrics.get(family(name, rules.metrics)), share_value(name, rules.metrics)
    if name in (contracts := list(map(contract_column, rules.contracts))):
        return Listing(identifier(name), f"answered and {negation}{identifier(name)}")
    if metric is None and name in rules.signals:
        is_known = f"(edition is null and {LEFT_OUT} is null) or {identifier(name)} is not null"
        return Listing(identifier(name), f"{negation}{signal_holds(name)} and ({is_known})")
    if metric is None or bool(value) != (metric.kind == "share"):
        choices = (*rules.metrics, *rules.signals, *contracts)
        hint = f"; name a value, as in {name}.<value>" if metric and not value else nearest_hint(name, choices)
        raise UsageError(f"no metric, signal or contract is named '{name}'{hint}")
    column = identifier(metric.column or "")
    if metric.kind in ("mean", "quantile"):
        return Listing(column, f"{column} is not null", "shown" if invert else "shown desc")
    return Listing(column, negation + (f"{column} = {literal(value)}" if value else column))


def signal_holds(name: str) -> str:
    """SQL for whether it is neither false, zero nor null."""
    return f"coalesce({identifier(name)}::varchar not in ('false', '0', '0.0'), false)"


def timeline(history: History, turn_id: str) -> Timeline:
    """By its id as logged or as stored. The start of a stored id is enough, if only one turn has it."""
    store, rules, wanted = history.store, history.rules, literal(turn_id)
    store.define_hashes()
    found = store.rows(query("measure/find_turn", wanted=wanted))
    if not found:
        raise UsageError(f"no turn has the id '{turn_id}'")
    if found[1:] and not found[0][1]:
        raise UsageError(f"several turns have an id that starts with '{turn_id}'; give more of it")
    chosen = f"seq = {found[0][0]}"
    turn = store.value(
        f"select turn from (select * exclude (seq, is_folded, problem) from turns where {chosen}) as turn"
    )
    known = store.rows(f"select facts from ({history.everything.where(chosen).all_facts}) as facts")
    if not known:
        raise UsageError(f"the turn '{turn_id}' started after --as-of")
    facts = known[0][0]
    events = [Event(**event | {"attributes": _decoded(event["attributes"])}) for event in turn.pop("events")]
    kept = {name: facts[contract_column(name)] for name in rules.contracts if facts["answered"]}
    return Timeline(
        turn | {"attributes": _decoded(turn["attributes"]) or {}},
        events,
        {name: facts[name] for name in rules.signals},
        {name: is_kept for name, is_kept in kept.items() if is_kept is not None},
    )


def _decoded(document: str | None) -> Any:
    try:
        return document and json.loads(document)
    except RecursionError:
        return {"json": document}
