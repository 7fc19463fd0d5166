"""What guardrails' advice needs beyond their metrics."""

from datetime import datetime
from typing import NamedTuple

from rag_quality.measure.scope import Row, Scope
from rag_quality.rules.aggregates import IS_FINISHED
from rag_quality.rules.model import faults_column
from rag_quality.sqltext import identifier, literal, query


class Firings(NamedTuple):
    last: datetime | None
    times: int
    turns_until_last: int
    turns_since: int


def firings(scope: Scope, signal: str) -> Firings:
    return Firings(*scope.rows(query("measure/silence", facts=scope.where(IS_FINISHED).all_facts, fired=signal))[0])


def unlabelled_sample(scope: Scope, size: int, seed: int) -> list[Row]:
    """Judged turns: each one's id, an empty verdict, its route, its question and its answer."""
    unlabelled = scope.where(f"judged and not labelled and {IS_FINISHED}")
    return scope.rows(query("measure/sample_to_label", facts=unlabelled.facts, seed=literal(str(seed)), size=size))


def failing_fields(scope: Scope, limit: int) -> dict[str, int]:
    """Of structured answers, the commonest first."""
    columns = [column for column in map(faults_column, scope.rules.contracts) if column in scope.rules.rules]
    if not columns:
        return {}
    faults = ", ".join(map(identifier, columns))
    return dict(scope.rows(query("measure/failing_fields", faults=faults, facts=scope.all_facts, limit=limit)))
