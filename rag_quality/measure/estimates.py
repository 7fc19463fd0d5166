"""Each metric's value and interval in a set of turns."""

from collections.abc import Iterable
from typing import Any

from rag_quality.measure.grouped_sums import GroupedSums, Samples
from rag_quality.measure.scope import ROUTE, Key, Scope
from rag_quality.results.reports import Estimate, Estimates
from rag_quality.rules.model import Metric
from rag_quality.stats.intervals import mean_interval, quantile_interval, rate_interval
from rag_quality.stats.samples import Sample
from rag_quality.store.facts.columns import BUCKETS


def shown_metrics(scope: Scope, earlier: Scope | None = None) -> list[Metric]:
    """If earlier turns showed a vital metric, these do too: where there were answers, having none is no mere gap."""
    has_earlier = earlier and earlier.overview.turns
    return [
        metric
        for metric in scope.rules.metrics.values()
        if not scope.missing(metric) or (metric.gate.vital and earlier and has_earlier and not earlier.missing(metric))
    ]


def estimate_all(scope: Scope) -> tuple[Estimates, dict[str, Estimates]]:
    """Every metric, with the reason for each that the turns cannot show; and the others again for each route."""
    shown = shown_metrics(scope)
    sums = GroupedSums(scope, shown, ROUTE)
    samples = sums.pooled(shown)
    overall: Estimates = {}
    for metric in scope.rules.metrics.values():
        missing = scope.missing(metric)
        if not missing:
            overall |= _estimates([metric], samples)
        elif metric.kind != "share":
            overall[metric.id] = Estimate(None, None, None, None, None, missing=missing)
    within_route = [metric for metric in shown if metric.id != "route"]
    routes = sums.groups if "route" in scope.overview.evidence else {}
    return overall, {route: _estimates(within_route, own) for route, own in routes.items()}


def estimate_groups(scope: Scope, metrics: list[Metric], group: Key, buckets: int = BUCKETS) -> dict[Any, Estimates]:
    return {
        key: _estimates(metrics, own) for key, own in GroupedSums(scope, metrics, group, buckets=buckets).groups.items()
    }


def estimate(metric: Metric, sample: Sample | None) -> Estimate:
    is_counted = metric.kind in ("rate", "share")
    if sample is None or not (size := sample.by_cluster.size):
        return Estimate(0 if is_counted else None, 0, None, None, None, 0 if metric.total_column else None)
    total = sample.by_cluster.total
    if is_counted:
        return Estimate(int(total), size, total / size, *rate_interval(sample), sample.repeats)
    if sample.curve:
        return Estimate(None, size, sample.curve.at(metric.quantile), *quantile_interval(sample, metric.quantile))
    return Estimate(None, size, total / size, *mean_interval(sample))


def _estimates(metrics: Iterable[Metric], samples: Samples) -> Estimates:
    estimates: Estimates = {}
    for metric in metrics:
        if metric.kind == "share":
            names = [name for name in samples if name.startswith(f"{metric.id}.")]
            names.sort(key=lambda name: -samples[name].by_cluster.total)
            estimates |= {name: estimate(metric, samples[name]) for name in names}
        else:
            estimates[metric.id] = estimate(metric, samples.get(metric.id))
    return estimates
