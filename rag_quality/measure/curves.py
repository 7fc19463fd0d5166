"""The distribution behind each quantile metric."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rag_quality.measure.scope import Key, Scope
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, query
from rag_quality.stats.samples import Curve

Curves = dict[Any, Curve]  # by group; None is all of them together


def curves_of(scope: Scope, metrics: Sequence[Metric], group: Key, *, pooled: bool) -> dict[str, Curves]:
    """Metrics that differ only in their quantile share one sort."""
    alike = defaultdict(list)
    for metric in metrics:
        alike[metric.definition.value, metric.definition.of, metric.definition.include_running].append(metric)
    found: dict[str, Curves] = {}
    for family in alike.values():
        column = identifier(family[0].column or "")
        sql = query(
            "measure/curves",
            facts=scope.facts_for(column, group.sql),
            group=group.sql,
            column=column,
            sets="(group_key, item), (item)" if pooled else "(group_key, item)",
            is_wanted=" or ".join(
                f"{metric.quantile}::double * (total - 1) between first - 1 and last + 1" for metric in family
            ),
        )
        curves = {key: _curve(sorted(points)) for key, points in scope.rows(sql)}
        found |= {metric.id: curves for metric in family}
    return found


def _curve(points: list[list[float]]) -> Curve:
    return Curve(
        [probability for first, last, _ in points for probability in (first, last)],
        [value for *_, value in points for _ in range(2)],
    )
