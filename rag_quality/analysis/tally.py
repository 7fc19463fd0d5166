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


def tally(scope: Scope, metrics: Sequence[Metric], group: str = ONE_GROUP) -> dict[str, Samples]:
    """For each value of the SQL text `group`, each metric's sample. A share gives one for each of its values."""
    overview = scope.overview
    bucketed = overview.conversations > MOST_CLUSTERS
    length = overview.turns / overview.conversations if bucketed else 0
    curves = {metric.id: _curves(scope, metric, group) for metric in metrics if metric.kind == "quantile"}
    sums = {metric.id: _sums(metric) for metric in metrics}
    sql = query(
        "cells",
        facts=scope.facts,
        group=group,
        cluster=f"conversation % {BUCKETS}" if bucketed else "conversation",
        sums=", ".join(["count(*)", *(sql for parts in sums.values() for sql in parts.values())]),
        thresholds="".join(_threshold_join(metric, curves[metric.id]) for metric in metrics if metric.id in curves),
    )
    cells = defaultdict(list)
    for row in scope.store.rows(sql):
        cells[row[0]].append(row)
    columns: dict[str, dict[str, Columns]] = {metric.id: {} for metric in metrics}
    for key, rows in cells.items():
        _, clusters, _, *rest = zip(*rows, strict=True)
        remaining = iter(rest)
        for metric in metrics:
            columns[metric.id][key] = {"clusters": clusters} | {name: next(remaining) for name in sums[metric.id]}
    groups: dict[str, Samples] = {key: {} for key in sorted(cells)}
    for metric in metrics:
        by_group = columns[metric.id]
        values = sorted(
            {value for found in by_group.values() for counts in found.get("shares", ()) for value in counts or ()}
        )
        for key, found in by_group.items():
            if metric.kind == "share":
                groups[key] |= {f"{metric.id}.{value}": _share(found, value, length) for value in values}
            else:
                groups[key][metric.id] = _sample(found, length, curves.get(metric.id, {}).get(key))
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


def _share(columns: Columns, value: str, length: float) -> Sample:
    totals = [counts.get(value, 0) if counts else 0 for counts in columns["shares"]]
    return Sample(Sums(columns["clusters"], totals, columns["sizes"]), length)


def _sample(columns: Columns, length: float, curve: Curve | None) -> Sample:
    repeats = sum(columns["repeats"]) if "repeats" in columns else None
    sums = Sums(columns["clusters"], columns["totals"], columns["sizes"])
    return Sample(sums, length, sum(columns.get("squares", ())), repeats, curve)


def _curves(scope: Scope, metric: Metric, group: str) -> dict[str, Curve]:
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
