"""What the turns log, and which rows were rejected."""

from typing import NamedTuple

from rag_quality.measure.history import History
from rag_quality.measure.scope import Scope
from rag_quality.measure.turns import signal_holds
from rag_quality.rules.aggregates import counted
from rag_quality.sqltext import query


class EventName(NamedTuple):
    name: str  # empty for events that have none
    kinds: list[str | None]
    turns: int


def event_names(scope: Scope) -> list[EventName]:
    """The commonest first."""
    return [EventName(*row) for row in scope.rows(query("measure/event_names", filter=scope.filter))]


def found_fields(history: History) -> dict[str, bool]:
    return dict(history.store.value(query("measure/found_fields")))


def signal_matches(scope: Scope) -> dict[str, int]:
    """For each signal, in how many turns it holds."""
    signals = scope.rules.signals
    counts = scope.rows(f"select {', '.join(counted(signal_holds(name)) for name in signals)} from ({scope.all_facts})")
    return dict(zip(signals, counts[0], strict=True))


def rejected_rows(history: History) -> int:
    return int(history.store.value("select count(*) from rejects"))


def commonest_causes(history: History, limit: int) -> list[str]:
    return [cause for (cause,) in history.store.rows(query("measure/commonest_causes", limit=limit))]
