"""The kinds of metric, and how the name of one value of a share is made."""

from collections.abc import Container
from typing import Literal

Kind = Literal["rate", "share", "mean", "quantile"]


def family(metric: str, known: Container[str] = ()) -> str:
    """`tier.regex` is one value of the share `tier`, whereas `model_failure.timeout` is a known metric itself."""
    return metric if metric in known else metric.partition(".")[0]


def share_value(metric: str, known: Container[str] = ()) -> str:
    """What follows the family; empty for a metric that is no value of a share."""
    return metric[len(family(metric, known)) + 1 :]
