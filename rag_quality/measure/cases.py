"""The turns of a test run as arrays: which case each may be, and each metric's value."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from rag_quality.measure.history import History
from rag_quality.measure.scope import Scope
from rag_quality.rules.model import Metric, contract_column
from rag_quality.sqltext import identifier, literals, query
from rag_quality.stats.sign_flips import Floats, Integers

Flags = NDArray[numpy.bool_]
Hashes = NDArray[numpy.uint64]  # 0 for none


class RunTurns(NamedTuple):
    """An entry for each turn, in the order of `seq`."""

    seq: Integers
    is_running: Flags
    has_failed: Flags
    route: NDArray[Any]
    conversation: Hashes
    by_place: Hashes
    by_case_id: Hashes
    has_case_id: Flags
    by_question: Hashes
    by_id: Hashes


class TurnText(NamedTuple):
    id: str
    case_id: str | None
    status: str
    question: str | None
    answer: str | None
    broken_contracts: list[str]


def run_turns(history: History, scope: Scope, *, as_logged: bool) -> RunTurns:
    """Only a one-off has its turns as they were logged."""
    sql = query("measure/case_keys", facts=scope.facts, turns="logged_turns" if as_logged else "turns")
    return RunTurns(**history.store.columns(sql))


def turn_values(history: History, scope: Scope, expressions: Sequence[str]) -> list[Floats]:
    """For each expression, a number for each turn in the order of `seq`; NaN for null."""
    selected = [f"coalesce(({sql})::double, 'nan') as value_{place}" for place, sql in enumerate(expressions)]
    sql = f"select {', '.join(selected)} from ({scope.facts_for(*expressions)}) order by seq"
    return list(history.store.columns(sql).values()) if expressions else []


def share_values(scope: Scope, metric: Metric, limit: int) -> list[str]:
    """The commonest."""
    column = identifier(metric.column or "")
    rows = f"select {column} from ({scope.facts_for(column)}) where {column} is not null"
    return [value for (value,) in scope.rows(f"{rows} group by 1 order by count(*) desc, 1 limit {limit}")]


def turn_texts(history: History, seqs: Iterable[int]) -> dict[int, TurnText]:
    contracts = history.rules.contracts
    kept = ", ".join(identifier(contract_column(name)) for name in contracts)
    rows = history.store.rows(
        f"select seq, [{kept}], id, case_id, turns.status, question, answer from turns join facts using (seq) "
        f"where seq in ({literals(seqs) or 'null'})"
    )
    return {
        seq: TurnText._make([*texts, [name for name, is_kept in zip(contracts, own, strict=True) if is_kept is False]])
        for seq, own, *texts in rows
    }


def names_logged(scope: Scope) -> dict[str, int]:
    return dict(scope.rows(query("measure/names_logged", facts=scope.facts)))


def is_copy(history: History, other: History) -> bool:
    digests = [found.store.value(query("measure/run_digest")) for found in (history, other)]
    return digests[0] is not None and digests[0] == digests[1]
