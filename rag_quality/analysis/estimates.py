"""Each metric's value and interval in a set of turns."""

from collections.abc import Iterable

from rag_quality.analysis.results import Estimate, Estimates
from rag_quality.analysis.scope import Scope
from rag_quality.analysis.tally import ONE_GROUP, Samples, tally
from rag_quality.rules.model import Metric
from rag_quality.stats.intervals import mean_interval, quantile_interval, rate_interval
from rag_quality.stats.samples import Sample


def shown_metrics(scope: Scope) -> list[Metric]:
    return [metric for metric in scope.rules.metrics.values() if not scope.missing(metric)]


def estimate_all(scope: Scope) -> Estimates:
    """Every metric, with the reason for each that the turns cannot show."""
    samples = tally(scope, shown_metrics(scope)).get("", {})
    estimates: Estimates = {}
    for metric in scope.rules.metrics.values():
        missing = scope.missing(metric)
        if not missing:
            estimates |= _estimates([metric], samples)
        elif metric.kind != "share":
            estimates[metric.id] = Estimate(None, None, None, None, None, missing=missing)
    return estimates


def estimate_groups(scope: Scope, metrics: list[Metric], group: str = ONE_GROUP) -> dict[str, Estimates]:
    return {key: _estimates(metrics, samples) for key, samples in tally(scope, metrics, group).items()}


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
