"""Clusters items from their similarities, in memory that grows with their number and not with its square.

Two questions go together when they have the same neighbours, which tells close intents apart better than their own
similarity does. The constants are tuned on other draws than those that `make bench` scores.
"""

from collections.abc import Callable
from typing import Any

import numpy
from scipy import sparse

Array = numpy.ndarray[Any, Any]
Similarities = Callable[[slice], Array]  # of those items to every item

FEWEST_NEIGHBOURS, MOST_NEIGHBOURS, ITEMS_PER_NEIGHBOUR = 10, 24, 60  # more items make larger groups
STEPS = 3
FADE = 0.25  # how fast a neighbour's weight falls as it lags the nearest one
LEAST_OVERLAP = 0.35
NEGLIGIBLE = 0.01
BLOCK = 512


def cluster(count: int, similarities: Similarities, floor: float) -> Array:
    """A group number for each item. Items less alike than `floor` are never neighbours."""
    nearest = _nearest(count, similarities, floor)
    graph = (nearest.multiply(nearest.T).sqrt() + (nearest + nearest.T) / 2) / 2 + sparse.eye_array(count)
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    reach = step = scale @ graph @ scale
    for _ in range(STEPS - 1):
        reach = unit_rows(reach @ step)
        reach = reach.multiply(reach > NEGLIGIBLE)
    return average_linkage(reach @ reach.T, numpy.ones(count), LEAST_OVERLAP)


def unit_rows(matrix: Any) -> Any:
    lengths = numpy.sqrt(matrix.multiply(matrix).sum(axis=1))
    return (sparse.diags_array(1 / numpy.maximum(lengths, 1e-9)) @ matrix).tocsr()


def membership(groups: Array) -> Any:
    """A row for each item, with a one in its group's column."""
    return sparse.csr_array((numpy.ones(len(groups)), (numpy.arange(len(groups)), groups)))


def average_linkage(sums: Any, sizes: Array, least: float) -> Array:
    """Merge groups that are each other's nearest, until no two are as alike as `least` on average."""
    groups = numpy.arange(len(sizes))
    while True:
        own, scale = numpy.arange(len(sizes)), sparse.diags_array(1 / sizes)
        above = sparse.triu(scale @ sums @ scale, 1, format="csr")
        above = above.multiply(above >= least)
        if not above.count_nonzero():
            return groups
        means = (above + above.T).tocsr().sorted_indices()
        best = numpy.where(means.sum(axis=1) > 0, means.argmax(axis=1), own)
        merged = numpy.unique(numpy.where(best[best] == own, numpy.minimum(own, best), own), return_inverse=True)[1]
        members = membership(merged)
        groups, sums, sizes = merged[groups], members.T @ sums @ members, members.T @ sizes


def _nearest(count: int, similarities: Similarities, floor: float) -> Any:
    blocks, wanted = [], min(max(FEWEST_NEIGHBOURS, count // ITEMS_PER_NEIGHBOUR), MOST_NEIGHBOURS, count)
    for start in range(0, count, BLOCK):
        block = similarities(slice(start, start + BLOCK))
        numpy.fill_diagonal(block[:, start:], -1)
        columns = numpy.argpartition(block, -wanted, axis=1)[:, -wanted:]
        values = numpy.take_along_axis(block, columns, axis=1).astype(float)
        weights = numpy.exp((values - values.max(axis=1, keepdims=True)) / FADE) * (values > floor)
        rows = numpy.arange(len(block)).repeat(wanted)
        blocks.append(sparse.csr_array((weights.ravel(), (rows, columns.ravel())), shape=block.shape))
    return sparse.vstack(blocks, format="csr")
