"""Says which metrics leave out turns whose text was masked before their rule could read it."""

from collections.abc import Container

from rag_quality.measure.history import History
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.sqltext import query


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


def masked_first_note(history: History) -> Note | None:
    """A store of format 1 keeps its figures until its sources are read again, though masking may have changed them."""
    config, until_seq = history.settings.config, history.store.setting("format_1_until_seq")
    if not until_seq or not (config.contracts or config.signals or config.metrics):
        return None
    count = history.store.value(query("measure/masked_first", until_seq=until_seq, facts=history.period.facts))
    return Note("note.masked_first", count=count) if count else None
