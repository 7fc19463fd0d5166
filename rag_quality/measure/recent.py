"""What the newest turns, and the newest rejected rows, look like."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from rag_quality.config.units import LATEST
from rag_quality.measure.history import History
from rag_quality.measure.logged import rejected_rows
from rag_quality.measure.scope import ROUTE, Scope
from rag_quality.rules.aggregates import counted
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, literal, query
from rag_quality.store.facts.refresh import CLUSTER


class Trouble(NamedTuple):
    metric: str
    since: datetime
    route: str | None
    of: int
    bad: int
    bad_clusters: int


class Sameness(NamedTuple):
    """Each counts distinct questions."""

    answered: int
    alike: int
    apologies: int


def recent_trouble(scope: Scope, metrics: Sequence[Metric], moments: Sequence[datetime]) -> Iterator[Trouble]:
    """Of rates that have a direction, since each moment: the earliest first, and all routes before each."""
    figures = []
    for metric in metrics:
        column = identifier(metric.column or "")
        is_bad = column if metric.better == "lower" else f"not {column}"
        figures += [f"count({column})", counted(is_bad), f"count(distinct {CLUSTER}) filter ({is_bad})"]
    facts = scope.between(min(moments), None).facts_for(*figures)
    sql = query("measure/recent_trouble", facts=facts, figures=", ".join(figures), moments=_listed(moments))
    for since, route, *counts in scope.rows(sql):
        for place, metric in enumerate(metrics):
            yield Trouble(metric.id, since, route, *counts[3 * place : 3 * place + 3])


def recent_rejects(history: History, moments: Sequence[datetime]) -> list[tuple[datetime, int, str]]:
    """For each moment since which rows were rejected: how many, and the commonest cause."""
    if not rejected_rows(history):
        return []
    as_of = literal(history.selection.as_of or LATEST)
    return history.store.rows(query("measure/recent_rejects", moments=_listed(moments), as_of=as_of))


def turns_by_days_ago(scope: Scope, end: datetime, days: int) -> dict[str, Counter[int]]:
    """For each route. Day 0 is the 24 hours before the end."""
    ago = f"(epoch_us({literal(end)}) - 1 - epoch_us(started_at)) // 86400000000"
    facts = scope.between(end - timedelta(days), end).facts
    found: dict[str, Counter[int]] = defaultdict(Counter)
    for route, day, turns in scope.rows(f"select {ROUTE.sql}, {ago}, count(*) from ({facts}) group by all"):
        found[route][day] = turns
    return found


def sameness(scope: Scope, newest: int) -> dict[str | None, Sameness]:
    """Of the newest answers: on all routes (None), and then on each."""
    rows = scope.rows(query("measure/sameness", facts=scope.facts_for('"answered"'), limit=newest))
    return {route: Sameness(*counts) for route, *counts in rows}


def _listed(moments: Sequence[datetime]) -> str:
    return ", ".join(map(literal, set(moments)))
