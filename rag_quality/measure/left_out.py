"""Says which metrics leave out turns whose text was masked before their rule could read it."""

from collections.abc import Container

from rag_quality.measure.scope import Scope
from rag_quality.messages import Note


def left_out_note(*scopes: Scope, among: Container[str] | None = None) -> Note | None:
    """`among` are the metrics that matter, if not all do."""
    lacking = {
        name: metric.column
        for name, metric in scopes[0].rules.metrics.items()
        if metric.column and (name in among if among is not None else metric.better or not metric.is_guardrail)
        if any(scope.left_out([metric.column]) for scope in scopes)
    }
    count = sum(scope.left_out(lacking.values()) for scope in scopes)
    return Note("note.left_out", count=count, metrics=", ".join(lacking)) if count else None
