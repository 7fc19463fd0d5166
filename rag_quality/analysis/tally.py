"""Reduces facts to sums by group and cluster: all that the statistics ever see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

from rag_quality.analysis.curves import Curves, curves_of
from rag_quality.analysis.scope import ROUTE, Scope
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.stats.samples import Sample, Sums, merged

# Past this many conversations they are hashed into buckets. A bucket keeps each conversation whole.
MOST_CLUSTERS, BUCKETS = 1000, 256
Samples = dict[str, Sample]


class Tally:
    """Each metric's sample for each value of the SQL text `group`. A share gives a sample for each of its values."""

    def __init__(
        self, scope: Scope, metrics: Sequence[Metric], group: str, *, days: bool = False, buckets: int = BUCKETS
    ) -> None:
        overview = scope.overview
        is_bucketed = overview.conversations > MOST_CLUSTERS
        self._length = overview.turns / overview.conversations if is_bucketed else 0
        self._is_by_route = group == ROUTE
        self._curves = curves_of(scope, metrics, group)
        sums = {metric.id: _sums(metric, self._curves.get(metric.id, {})) for metric in metrics}
        places = {
            sql: place
            for place, sql in enumerate(dict.fromkeys(sql for own in sums.values() for sql in own.values()), 3)
        }
        self._places = {metric: {name: places[sql] for name, sql in own.items()} for metric, own in sums.items()}
        rows = scope.store.rows(
            query(
                "cells",
                facts=scope.all_facts,
                group=group,
                cluster=f"conversation % {buckets}" if is_bucketed else "conversation",
                day="day" if days else "null",
                sets="(group_key, cluster_key)" + ", (group_key, day)" * days,
                sums=", ".join(places) or "count(*)",
            )
        )
        self._by_cluster, self._by_day = _transposed(rows, 1), _transposed(rows, 2)

    @cached_property
    def groups(self) -> dict[str, Samples]:
        # Within a route the mix of routes says nothing, and would grow with the square of their number.
        metrics = [metric for metric in self._places if not (self._is_by_route and metric == "route")]
        return {key: self._samples([key], key, metrics) for key in self._by_cluster}

    def pooled(self, metrics: Iterable[str] | None = None) -> Samples:
        """All the groups as one."""
        return self._samples(list(self._by_cluster), None, metrics) if self._by_cluster else {}

    def pooled_quantile(self, metric: Metric) -> float | None:
        curve = self._curves.get(metric.id, {}).get(None)
        return curve.at(metric.quantile) if curve else None

    @property
    def days(self) -> int:
        return len({day for columns in self._by_day.values() for day in columns[2]})

    @cached_property
    def _values(self) -> dict[str, list[str]]:
        """Of each share, in any group."""
        return {
            metric: sorted(
                {
                    value
                    for columns in self._by_cluster.values()
                    for counts in columns[places["shares"]]
                    for value in counts or ()
                }
            )
            for metric, places in self._places.items()
            if "shares" in places
        }

    def _samples(self, keys: list[str], curve_key: str | None, only: Iterable[str] | None = None) -> Samples:
        samples = {}
        for metric in self._places if only is None else only:
            places = self._places[metric]
            squares, repeats = (
                sum(sum(self._by_cluster[key][places[name]]) for key in keys) if name in places else None
                for name in ("squares", "repeats")
            )
            totals = (
                places.get("shares") or places.get("pooled totals" if curve_key is None else "") or places["totals"]
            )
            curve = self._curves.get(metric, {}).get(curve_key)
            by_cluster, by_day = (
                _as_sums([cells[key] for key in keys], at, totals, places["sizes"], self._values.get(metric))
                if cells
                else {}
                for cells, at in ((self._by_cluster, 1), (self._by_day, 2))
            )
            for value, sums in by_cluster.items():
                samples[metric if value is None else f"{metric}.{value}"] = Sample(
                    sums, self._length, squares or 0, repeats, curve, by_day.get(value)
                )
        return samples


def _transposed(rows: list[tuple[Any, ...]], cluster_at: int) -> dict[str, list[tuple[Any, ...]]]:
    """For each group, its columns. They are sorted, so that sums of floats come out the same each time."""
    cells = defaultdict(list)
    for row in sorted((row for row in rows if row[cluster_at] is not None), key=itemgetter(0, cluster_at)):
        cells[row[0]].append(row)
    return {key: list(zip(*own, strict=True)) for key, own in cells.items()}


def _as_sums(
    groups: list[list[tuple[Any, ...]]], clusters: int, totals: int, sizes: int, values: list[str] | None
) -> dict[str | None, Sums]:
    """The groups as one: for each of a share's values, or else under None."""
    if values is None:
        return {None: merged([Sums(columns[clusters], columns[totals], columns[sizes]) for columns in groups])}
    whole = merged([Sums(columns[clusters], columns[sizes], columns[sizes]) for columns in groups])
    places = {cluster: place for place, cluster in enumerate(whole.clusters)}
    counted = {value: [0] * len(places) for value in values}
    for columns in groups:
        for cluster, counts in zip(columns[clusters], columns[totals], strict=True):
            for value, count in (counts or {}).items():
                counted[value][places[cluster]] += count
    return {value: Sums(whole.clusters, own, whole.sizes) for value, own in counted.items()}


def _sums(metric: Metric, curves: Curves) -> dict[str, str]:
    column = identifier(metric.column or "")
    sums = {"sizes": f"count({column})"}
    if metric.kind == "share":
        return sums | {"shares": f"histogram({column})"}
    if metric.kind == "mean":
        return sums | {"totals": f"coalesce(fsum({column}), 0)", "squares": f"coalesce(fsum({column} * {column}), 0)"}
    if metric.kind == "quantile":
        own = {key: repr(curve.at(metric.quantile)) for key, curve in curves.items()}
        pooled = literal(own.pop(None, None))
        keys = literals(key or "" for key in own)
        threshold = f"([{literals(own.values())}]::double[])[list_position([{keys}]::varchar[], group_key)]"
        return sums | {
            "totals": _trues(f"{column} <= {threshold}"),
            "pooled totals": _trues(f"{column} <= {pooled}::double"),
        }
    if metric.total_column:
        sums["repeats"] = f"coalesce(sum({identifier(metric.total_column)}), 0)::bigint"
    return sums | {"totals": _trues(column)}


def _trues(condition: str) -> str:
    return f"coalesce(sum(({condition})::smallint), 0)::bigint"
