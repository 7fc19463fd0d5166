"""Everything that a comparison needs to know about the turns on one side of it."""

from collections.abc import Mapping
from functools import cached_property

from rag_quality.measure.estimates import shown_metrics
from rag_quality.measure.grouped_sums import GroupedSums
from rag_quality.measure.scope import ROUTE, Scope
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Figure
from rag_quality.rules.model import Metric
from rag_quality.stats.samples import Sample, Sums


class SideSamples:
    def __init__(self, scope: Scope, *, days: bool, only: str | None = None, earlier: Scope | None = None) -> None:
        self.scope = scope
        metrics = [metric for metric in shown_metrics(scope, earlier) if only in (None, metric.id)]
        self._sums = GroupedSums(scope, metrics, ROUTE, days=days)
        self._by_route, self.routes, self.days = self._sums.groups, list(self._sums.groups), self._sums.days
        # The mix of routes is the one thing that is not adjusted for the mix of routes.
        self._mix = {"": self._sums.pooled(metric for metric in metrics if metric.id == "route")}

    @cached_property
    def names(self) -> list[str]:
        """The ids of its metrics, with each value of a share."""
        return list(dict.fromkeys(name for found in (*self._mix.values(), *self._by_route.values()) for name in found))

    def samples(self, name: str) -> dict[str, Sample]:
        """By route. A value of a share that only the other side has is a count of zero here."""
        groups = self._mix if family(name) == "route" else self._by_route
        if not self.routes:
            return {}
        if name in self.names:
            return {route: found[name] for route, found in groups.items()}
        is_value = name not in self.scope.rules.metrics
        sibling = next((other for other in self.names if is_value and family(other) == family(name)), None)
        return {route: _emptied(found[sibling]) for route, found in groups.items()} if sibling else {}

    def figure(self, metric: Metric, samples: Mapping[str, Sample], is_pooled: bool) -> Figure:
        size = sum(sample.by_cluster.size for sample in samples.values())
        total = sum(sample.by_cluster.total for sample in samples.values())
        if metric.kind == "quantile":
            own = next((sample.curve.at(metric.quantile) for sample in samples.values() if sample.curve), None)
            return Figure(None, size, self._sums.pooled_quantile(metric) if is_pooled else own)
        return Figure(None if metric.kind == "mean" else int(total), size, total / size if size else None)


def _emptied(sample: Sample) -> Sample:
    def zeros(sums: Sums) -> Sums:
        return Sums(sums.clusters, [0] * len(sums.sizes), sums.sizes)

    return Sample(zeros(sample.by_cluster), sample.bucketed_length, by_day=sample.by_day and zeros(sample.by_day))
