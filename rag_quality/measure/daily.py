"""Each metric's value for each day."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from rag_quality.measure.scope import DAY, ROUTE, Row, Scope
from rag_quality.rules import aggregates
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, query
from rag_quality.stats.levels import Series
from rag_quality.store.facts.columns import BUCKETS
from rag_quality.store.facts.refresh import BUCKET

MOST_SORTED = 1_000_000  # turns; among more, a day's quantile is that of some buckets of conversations
SeriesKey = tuple[str, str | None]  # a metric, and a route or None for all


def daily_series(scope: Scope, metrics: Sequence[Metric], first: date, last: date) -> dict[SeriesKey, Series]:
    """Of rates, means and quantiles. The scope's turns lie within those days."""
    summed = [metric for metric in metrics if metric.kind in ("rate", "mean")]
    quantiles = [metric for metric in metrics if metric.kind == "quantile"]
    days: dict[SeriesKey, dict[int, tuple[int, float]]] = defaultdict(dict)
    for group, rows in ((summed, _sums(scope, summed)), (quantiles, _quantiles(scope, quantiles))):
        for route, day, *figures in rows:
            for metric, size, figure in zip(group, figures[::2], figures[1::2], strict=True):
                if size:
                    value = figure if metric.kind == "quantile" else figure / size
                    days[metric.id, route][(day - first).days] = size, value
    places = range((last - first).days + 1)
    return {
        key: Series(
            [own[place][0] if place in own else 0 for place in places],
            [own[place][1] if place in own else 0 for place in places],
            is_rate=scope.rules.metrics[key[0]].kind == "rate",
        )
        for key, own in days.items()
    }


def _sums(scope: Scope, metrics: list[Metric]) -> list[Row]:
    wanted = [aggregates.of_metric(metric)[part] for metric in metrics for part in ("sizes", "totals")]
    return scope.sums([ROUTE, DAY], wanted, [[ROUTE, DAY], [DAY]]) if metrics else []


def _quantiles(scope: Scope, metrics: list[Metric]) -> list[Row]:
    if not metrics:
        return []
    if scope.overview.turns > MOST_SORTED:
        scope = scope.where(f"{BUCKET} <= {BUCKETS * MOST_SORTED // scope.overview.turns}")
    columns = [identifier(metric.column or "") for metric in metrics]
    figures = ", ".join(
        f"count({column}), quantile_cont({column}, {metric.quantile})"
        for metric, column in zip(metrics, columns, strict=True)
    )
    return scope.rows(query("measure/daily_quantiles", facts=scope.facts_for(*columns), figures=figures))
