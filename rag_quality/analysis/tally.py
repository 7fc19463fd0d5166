"""Reduces facts to sums by group and cluster: all that the statistics ever see."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rag_quality.analysis.scope import Scope
from rag_quality.rules.model import Metric
from rag_quality.sqltext import identifier, literal, literals, query
from rag_quality.stats.samples import QUANTILE_GRID, Curve, Sample, Sums

# Past this many conversations they are hashed into buckets. A bucket keeps each conversation whole.
MOST_CLUSTERS, BUCKETS = 1000, 256
ONE_GROUP = "''"
Samples = dict[str, Sample]
Columns = dict[str, Sequence[Any]]


def tally(scope: Scope, metrics: Sequence[Metric], group: str = ONE_GROUP, *, days: bool = False) -> dict[str, Samples]:
    """For each value of the SQL text `group`, each metric's sample. A share gives one for each of its values."""
    overview = scope.overview
    bucketed = overview.conversations > MOST_CLUSTERS
    length = overview.turns / overview.conversations if bucketed else 0
    curves = {metric.id: curves_of(scope, metric, group) for metric in metrics if metric.kind == "quantile"}
    sums = {metric.id: _sums(metric) for metric in metrics}
    sql = query(
        "cells",
        facts=scope.facts,
        group=group,
        cluster=f"conversation % {BUCKETS}" if bucketed else "conversation",
        day="day" if days else "null",
        sets="(group_key, cluster_key)" + ", (group_key, day)" * days,
        sums=", ".join(["count(*)", *(sql for parts in sums.values() for sql in parts.values())]),
        thresholds="".join(_threshold_join(metric, curves[metric.id]) for metric in metrics if metric.id in curves),
    )
    rows = scope.store.rows(sql)
    by_cluster = _columns([row for row in rows if row[1] is not None], sums, 1)
    by_day = _columns([row for row in rows if row[1] is None], sums, 2)
    groups: dict[str, Samples] = {key: {} for key in sorted(by_cluster)}
    for metric in metrics:
        shares = (counts or () for found in by_cluster.values() for counts in found[metric.id].get("shares", ()))
        names = (
            {f"{metric.id}.{value}": value for value in sorted(set().union(*shares))}
            if metric.kind == "share"
            else {metric.id: None}
        )
        for key, samples in groups.items():
            columns, curve = by_cluster[key][metric.id], curves.get(metric.id, {}).get(key)
            repeats = sum(columns["repeats"]) if "repeats" in columns else None
            for name, value in names.items():
                daily = _as_sums(by_day[key][metric.id], value) if days else None
                samples[name] = Sample(
                    _as_sums(columns, value), length, sum(columns.get("squares", ())), repeats, curve, daily
                )
    return groups


def _columns(
    rows: list[tuple[Any, ...]], sums: dict[str, dict[str, str]], cluster_at: int
) -> dict[str, dict[str, Columns]]:
    """By group and metric, each sum across the clusters."""
    cells = defaultdict(list)
    for row in rows:
        cells[row[0]].append(row)
    groups: dict[str, dict[str, Columns]] = {}
    for key, own in cells.items():
        columns = list(zip(*own, strict=True))
        remaining = iter(columns[4:])
        groups[key] = {
            metric: {"clusters": columns[cluster_at]} | {name: next(remaining) for name in names}
            for metric, names in sums.items()
        }
    return groups


def _sums(metric: Metric) -> dict[str, str]:
    column = identifier(metric.column or "")
    sums = {"sizes": f"count({column})"}
    if metric.kind == "share":
        return sums | {"shares": f"histogram({column})"}
    if metric.kind == "mean":
        return sums | {"totals": f"coalesce(fsum({column}), 0)", "squares": f"coalesce(fsum({column} * {column}), 0)"}
    holds = column if metric.kind == "rate" else f"{column} <= {identifier(f'threshold.{metric.id}')}"
    sums["totals"] = f"count(nullif({holds}, false))"
    if metric.total_column:
        sums["repeats"] = f"coalesce(sum({identifier(metric.total_column)}), 0)::bigint"
    return sums


def _as_sums(columns: Columns, value: str | None) -> Sums:
    totals = (
        columns["totals"] if value is None else [counts.get(value, 0) if counts else 0 for counts in columns["shares"]]
    )
    return Sums(columns["clusters"], totals, columns["sizes"])


def curves_of(scope: Scope, metric: Metric, group: str = ONE_GROUP) -> dict[str, Curve]:
    probabilities = sorted({*QUANTILE_GRID, metric.quantile})
    column = identifier(metric.column or "")
    sql = query(
        "curves", facts=scope.facts, group=group, column=column, probabilities=f"[{literals(map(repr, probabilities))}]"
    )
    return {
        key: Curve(probabilities, [low + place % 1 * (high - low) for place, low, high in zip(*lists, strict=True)])
        for key, *lists in scope.store.rows(sql)
    }


def _threshold_join(metric: Metric, curves: dict[str, Curve]) -> str:
    thresholds = [{"key": key, "value": curve.at(metric.quantile)} for key, curve in curves.items()]
    listed = f"""unnest(from_json({literal(json.dumps(thresholds))}, '[{{"key": "varchar", "value": "double"}}]'))"""
    name = identifier(f"threshold.{metric.id}")
    return (
        f" left join (select row.key as group_key, row.value as {name} from {listed} as listed(row)) using (group_key)"
    )
