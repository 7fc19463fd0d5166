"""The primary metrics: those that get most of the error budget, and that the gate waits for."""

from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.measure.counts import Counts
from rag_quality.measure.history import History
from rag_quality.results.metric_names import family, share_value
from rag_quality.rules.model import Metric


def primary_metrics(*histories: History) -> list[str]:
    """Those that the config names, or else the default ones that any of these traces can show."""
    named, metrics = histories[0].settings.config.compare.primary, histories[0].rules.metrics
    for name in named or ():
        metric = metrics.get(family(name, metrics))
        if not metric or (share_value(name, metrics) and metric.kind != "share"):
            raise ConfigError(f"compare.primary: no metric is named '{name}'{nearest_hint(name, metrics)}")
    if named is not None:
        return named
    counts = [Counts(history.everything) for history in histories]
    usual = sorted(name for name, metric in metrics.items() if metric.gate.primary)
    return [name for name in usual if any(is_logged(own.scope.rules.metrics[name], own) for own in counts)]


def is_logged(metric: Metric, counts: Counts) -> bool:
    """An agent that has never logged a hand-off may well log none at all, so 0% says nothing about it."""
    if counts.scope.missing(metric):
        return False
    if counts.scope.has_lost(metric):
        return True
    counts_events = metric.kind == "rate" and metric.better == "lower" and "known_events" in metric.evidence
    return bool(counts.bad(metric.id) if counts_events else counts.with_value(metric.id))
