"""The ways that turns take through retries and hand-offs."""

from typing import Literal, NamedTuple

from rag_quality.measure.scope import Scope
from rag_quality.sqltext import query


class LoopPath(NamedTuple):
    was_unsure: bool
    retried: bool
    recovered: bool
    handed_off: bool
    fate: Literal["resumed", "abandoned", "open"]
    turns: int


def loop_paths(scope: Scope) -> list[LoopPath]:
    low_confidence = "low_confidence" if "low_confidence" in scope.rules.signals else "false"
    rows = scope.rows(query("measure/loop_paths", facts=scope.all_facts, low_confidence=low_confidence))
    return [LoopPath(*row) for row in rows]
