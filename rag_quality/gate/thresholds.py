"""The gate's limits and tolerances, in each metric's own unit."""

from fractions import Fraction

from rag_quality.config.model import GateConfig
from rag_quality.config.units import Amount
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.results.reports import Contrast
from rag_quality.rules.model import Metric, RuleSet, family
from rag_quality.stats.verdicts import harm

DEFAULT_TOLERANCE = dict.fromkeys(("latency_p50", "latency_p95", "tokens", "cost"), Amount("20%"))
MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000}


def metric_named(name: str, rules: RuleSet, place: str) -> Metric:
    metric = rules.metrics.get(family(name, rules.metrics))
    if metric is None or (name != metric.id) != (metric.kind == "share"):
        hint = f"; name one value, as in {name}.<value>" if name in rules.metrics else nearest_hint(name, rules.metrics)
        raise ConfigError(f"{place}: no metric is named '{name}'{hint}")
    return metric


def in_unit_of(metric: Metric, amount: Amount, place: str) -> Fraction:
    if metric.kind in ("rate", "share"):
        value = amount.number / 100 if amount.unit in ("%", "pt") else amount.number
        if amount.unit in ("%", "pt", "") and 0 <= value <= 1:
            return value
        raise ConfigError(f"{place}: a rate is from 0% to 100%, or from 0 to 1, so '{amount.text}' cannot be one")
    unit = metric.definition.unit
    if unit in MILLISECONDS and amount.unit in MILLISECONDS:
        return amount.number * MILLISECONDS[amount.unit] / MILLISECONDS[unit]
    if amount.unit not in ("", unit):
        raise ConfigError(f"{place}: '{amount.text}' is not {f'in {unit}' if unit else 'a plain number'}")
    return amount.number


class Tolerances:
    def __init__(self, config: GateConfig, rules: RuleSet) -> None:
        self.amounts, self._rules = DEFAULT_TOLERANCE | config.tolerance, rules
        for name in config.tolerance:
            self._allowed(name, 1)

    def is_exceeded(self, name: str, contrast: Contrast) -> bool:
        seen = harm(contrast.delta or 0, self._rules.metrics[name].better)
        return seen > self._allowed(name, contrast.before.value or 0) * (1 + 1e-9)

    def _allowed(self, name: str, before: float) -> float:
        """A percentage is of the value before; points are written `pt`."""
        place, amount = f"gate.tolerance.{name}", self.amounts.get(name, Amount("0"))
        metric = metric_named(name, self._rules, place)
        return (
            float(amount.number) / 100 * abs(before) if amount.unit == "%" else float(in_unit_of(metric, amount, place))
        )
