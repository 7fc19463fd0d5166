"""The gate's limits and tolerances, in each metric's own unit."""

from fractions import Fraction

from rag_quality.config.model import GateConfig
from rag_quality.config.units import Amount
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Contrast
from rag_quality.rules.model import Metric, RuleSet
from rag_quality.stats.verdicts import harm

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
    """How much worse each metric may get. A percentage is of the value before; points are written `pt`."""

    def __init__(self, config: GateConfig, rules: RuleSet) -> None:
        self._configured, self._rules = config.tolerance, rules
        for name in config.tolerance:
            metric_named(name, rules, f"gate.tolerance.{name}")
            self.allowed(name, 1)

    def is_exceeded(self, name: str, contrast: Contrast) -> bool:
        seen = harm(contrast.delta or 0, self._rules.better(name))
        return seen > self.allowed(name, contrast.before.value or 0) * (1 + 1e-9)

    def allowed(self, name: str, before: float) -> float:
        return self._in_unit(name, self.amount(name, before), before)

    def amount(self, name: str, before: float) -> Amount:
        metric = self._rules.metric(name)
        if name in self._configured:
            return self._configured[name]
        if name.startswith("score.") and "judge_score" in self._configured:
            return self._configured["judge_score"]
        # A user's metric of a built-in's name may be in another unit than the floor.
        floor = metric.gate.floor if metric.gate.floor and metric.gate.floor.unit == metric.definition.unit else None
        defaults = [amount for amount in (metric.gate.tolerance, floor) if amount]
        return max(defaults, key=lambda amount: self._in_unit(name, amount, before), default=Amount("0"))

    def _in_unit(self, name: str, amount: Amount, before: float) -> float:
        if amount.unit == "%":
            return float(amount.number) / 100 * abs(before)
        return float(in_unit_of(self._rules.metric(name), amount, f"gate.tolerance.{name}"))


def has_limit(config: GateConfig, name: str, route: str | None = None) -> bool:
    """Where the user has said what level is acceptable, the gate's own idea of that does not apply."""
    return name in config.limits or (route in config.routes and name in config.routes[route or ""].limits)
