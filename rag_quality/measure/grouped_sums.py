"""Reduces facts to sums by group and cluster: all that the statistics ever see."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from rag_quality.measure.curves import curves_of
from rag_quality.measure.scope import DAY, ROUTE, Key, Row, Scope
from rag_quality.rules import aggregates
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, literal
from rag_quality.stats.samples import Sample, Sums, merged
from rag_quality.store.facts.columns import BUCKETS
from rag_quality.store.facts.refresh import BUCKET, CLUSTER

MOST_CLUSTERS = 1000  # past this many conversations, the clusters are buckets of whole conversations
Samples = dict[str, Sample]
Columns = dict[str, Row]  # one group's cells: `clusters`, each further key by its column, and each aggregate by its SQL


class GroupedSums:
    """Each metric's sample for each group. A share gives a sample for each of its values.

    Only those by route can be pooled.
    """

    def __init__(
        self, scope: Scope, metrics: Sequence[Metric], group: Key, *, days: bool = False, buckets: int = BUCKETS
    ) -> None:
        conversations, self._metrics, self._group = scope.rough_clusters, metrics, group
        is_bucketed = conversations > MOST_CLUSTERS
        self._length = scope.overview.turns / conversations if is_bucketed else 0
        bucket = Key.of(BUCKET) if buckets == BUCKETS else Key(f"{BUCKET} % {buckets}", BUCKET)
        self._clusterings = [
            bucket if is_bucketed else Key.of(CLUSTER),
        ]
        if days:
            self._clusterings.append(DAY)
        summed = {metric.id: aggregates.of_metric(metric) for metric in metrics if metric.kind in ("rate", "mean")}
        self._cells = self._columns(
            scope, [aggregates.TURNS, *(sql for own in summed.values() for sql in own.values())]
        )
        self._keys = list(self._cells[0])
        shares = [Key.of(metric.column or "") for metric in metrics if metric.kind == "share"]
        self._share_cells = self._columns(scope, [aggregates.TURNS], shares) if shares else []
        self._values = {
            column: sorted(set().union(*(cells[column] for cells in self._share_cells[0].values())) - {None})
            for _, column in shares
        }
        quantiles = [metric for metric in metrics if metric.kind == "quantile"]
        self._curves = curves_of(scope, quantiles, group, pooled=group == ROUTE and len(self._keys) > 1)
        below = {metric.id: self._counts_below(metric) for metric in quantiles}
        counts = [sql for own in below.values() for sql in own.values()]
        for cells, more in zip(self._cells, self._columns(scope, counts) if counts else (), strict=False):
            for key, columns in more.items():
                cells[key].update(columns)
        self._sums = summed | below

    @cached_property
    def groups(self) -> dict[Any, Samples]:
        # Within a route the mix of routes says nothing, and would grow with the square of their number.
        metrics = [metric for metric in self._metrics if (metric.id, self._group) != ("route", ROUTE)]
        return {key: self._samples([key], metrics) for key in self._keys}

    def pooled(self, metrics: Iterable[Metric]) -> Samples:
        """All the groups as one."""
        return self._samples(self._keys, metrics) if self._keys else {}

    def pooled_quantile(self, metric: Metric) -> float | None:
        curve = self._curves.get(metric.id, {}).get(_curve_key(self._keys))
        return curve.at(metric.quantile) if curve else None

    @property
    def days(self) -> int:
        return len({day for cells in self._cells[1:] for columns in cells.values() for day in columns["clusters"]})

    def _columns(self, scope: Scope, wanted: list[str], by: Sequence[Key] = ()) -> list[dict[Any, Columns]]:
        """For each clustering and group. Cells are sorted, so that sums of floats come out the same each time."""
        group, clusterings, wanted = self._group, self._clusterings, list(dict.fromkeys(wanted))
        rows = scope.sums([group, *clusterings, *by], wanted, [[group, own, *by] for own in clusterings])
        names, found = [*(key.column for key in by), *wanted], []
        for place in range(1, len(clusterings) + 1):
            cells = sorted([row for row in rows if row[place] is not None], key=itemgetter(0, place))
            transposed = {key: list(zip(*own, strict=True)) for key, own in groupby(cells, itemgetter(0))}
            found.append(
                {
                    key: dict(zip(("clusters", *names), (own[place], *own[-len(names) :]), strict=True))
                    for key, own in transposed.items()
                }
            )
        return found

    def _counts_below(self, metric: Metric) -> dict[str, str]:
        column = identifier(metric.column or "")
        limits = {key: f"'{curve.at(metric.quantile)!r}'::double" for key, curve in self._curves[metric.id].items()}
        own = _looked_up(self._group.sql, sorted((key, limit) for key, limit in limits.items() if key is not None))
        return {
            "sizes": f"count({column})",
            "totals": aggregates.counted(f"{column} <= {own}"),
            "pooled totals": aggregates.counted(f"{column} <= {limits.get(None, own)}"),
        }

    def _samples(self, keys: list[Any], metrics: Iterable[Metric]) -> Samples:
        samples: Samples = {}
        for metric in metrics:
            samples |= (
                self._of_share(keys, metric) if metric.kind == "share" else {metric.id: self._sample(keys, metric)}
            )
        return samples

    def _sample(self, keys: list[Any], metric: Metric) -> Sample:
        names = self._sums[metric.id]
        totals = names.get("pooled totals", names["totals"]) if keys[1:] else names["totals"]
        by_cluster, *by_day = (
            merged([Sums(own["clusters"], own[totals], own[names["sizes"]]) for own in map(cells.__getitem__, keys)])
            for cells in self._cells
        )
        squares, repeats = (
            sum(sum(self._cells[0][key][names[name]]) for key in keys) if name in names else None
            for name in ("squares", "repeats")
        )
        curve = self._curves.get(metric.id, {}).get(_curve_key(keys))
        return Sample(by_cluster, self._length, squares or 0, repeats, curve, *by_day)

    def _of_share(self, keys: list[Any], metric: Metric) -> Samples:
        column = metric.column or ""
        values = self._values[column]
        by_cluster, *by_day = (_by_value([cells[key] for key in keys], column, values) for cells in self._share_cells)
        return {
            f"{metric.id}.{value}": Sample(by_cluster[value], self._length, by_day=by_day[0][value] if by_day else None)
            for value in values
        }


def _curve_key(keys: list[Any]) -> Any:
    return keys[0] if len(keys) == 1 else None


def _looked_up(key: str, entries: list[tuple[Any, str]]) -> str:
    """SQL for the entry of a key, by bisection. A key with no entry has no values to compare with it."""
    if len(entries) < 2:
        return entries[0][1] if entries else "null"
    half = len(entries) // 2
    lower, upper = _looked_up(key, entries[:half]), _looked_up(key, entries[half:])
    return f"if({key} < {literal(str(entries[half][0]))}, {lower}, {upper})"


def _by_value(groups: list[Columns], column: str, values: list[str]) -> dict[str, Sums]:
    clusters = list(dict.fromkeys(chain.from_iterable(cells["clusters"] for cells in groups)))
    places = dict(zip(clusters, range(len(clusters)), strict=True))
    totals = {value: [0] * len(clusters) for value in (*values, None)}
    for cells in groups:
        for cluster, value, turns in zip(cells["clusters"], cells[column], cells[aggregates.TURNS], strict=True):
            totals[value][places[cluster]] += turns
    sizes = list(map(sum, zip(*(totals[value] for value in values), strict=True)))
    return {value: Sums(clusters, totals[value], sizes) for value in values}
