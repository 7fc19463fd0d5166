"""The distribution behind each quantile metric."""

from collections import defaultdict
from collections.abc import Sequence

from rag_quality.analysis.scope import Scope
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, literal, query
from rag_quality.stats.samples import QUANTILE_GRID, Curve

MOST_LISTED = 1_000_000  # turns whose values fit in memory as one list
Curves = dict[str | None, Curve]  # by group; None is all of them together


def curves_of(scope: Scope, metrics: Sequence[Metric], group: str) -> dict[str, Curves]:
    """Metrics that differ only in their quantile share one sort."""
    alike = defaultdict(list)
    for metric in metrics:
        if metric.kind == "quantile":
            alike[metric.definition.value, metric.definition.of, metric.definition.include_running].append(metric)
    found: dict[str, Curves] = {}
    for family in alike.values():
        probabilities, column = sorted({*QUANTILE_GRID, *(metric.quantile for metric in family)}), family[0].column
        sql = query(
            "curves" if scope.overview.turns <= MOST_LISTED else "curves_by_counting",
            facts=scope.all_facts,
            group=group,
            column=identifier(column or ""),
            probabilities=literal(str(probabilities)),
        )
        curves = {
            key: Curve(probabilities, [low + place % 1 * (high - low) for place, low, high in zip(*lists, strict=True)])
            for key, *lists in scope.store.rows(sql)
        }
        found |= {metric.id: curves for metric in family}
    return found
