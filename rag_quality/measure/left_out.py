"""Says which metrics leave out turns whose text was masked, or erased, before their rule could read it."""

from collections.abc import Container

from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.store.facts.masked import MASKED_FIRST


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


def masked_first_note(scope: Scope) -> Note | None:
    """A store of format 1 keeps its figures until its sources are read again, though masking may have changed them."""
    count = scope.left_out([MASKED_FIRST])
    return Note("note.masked_first", count=count) if count else None


def erased_note(scope: Scope, among: Container[str] | None = None) -> Note | None:
    metrics = [
        metric
        for name, metric in scope.rules.metrics.items()
        if (name in among if among is not None else not metric.is_guardrail)
    ]
    names = [metric.id for metric in metrics if scope.has_lost(metric)]
    return Note("compare.erased", metrics=", ".join(names)) if names else None
