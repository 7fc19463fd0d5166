"""How many turns of a scope finished, answered, had each event and broke each contract."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from rag_quality.measure.scope import ROUTE, Scope
from rag_quality.rules import aggregates


class Counts:
    """Each method counts over the given routes, or over all."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._events, self._contracts = aggregates.of_events(scope.rules), aggregates.of_contracts(scope.rules)
        self._rates = {
            name: aggregates.of_metric(metric)
            for name, metric in scope.rules.metrics.items()
            if metric.column and metric.kind in ("rate", "mean") and metric.better
        }

    @property
    def routes(self) -> list[str]:
        return sorted(self._by_route)

    def finished(self, routes: Iterable[str] | None = None) -> int:
        return self._count(aggregates.FINISHED, routes)

    def succeeded(self, routes: Iterable[str] | None = None) -> int:
        return self._count(aggregates.SUCCEEDED, routes)

    def answered(self, routes: Iterable[str] | None = None) -> int:
        return self._count(aggregates.ANSWERED, routes)

    def with_event(self, name: str, routes: Iterable[str] | None = None) -> int:
        return self._count(self._events[name], routes)

    def breaking(self, contract: str, routes: Iterable[str] | None = None) -> int:
        return self._count(self._contracts[contract][0], routes)

    def under(self, contract: str, routes: Iterable[str] | None = None) -> int:
        return self._count(self._contracts[contract][1], routes)

    def with_value(self, metric: str, routes: Iterable[str] | None = None) -> int:
        """The denominator of a rate or mean that has a direction."""
        return self._count(self._rates[metric]["sizes"], routes) if metric in self._rates else 0

    def bad(self, metric: str, routes: Iterable[str] | None = None) -> int:
        """The turns on the wrong side of a rate that has a direction."""
        counted = self._count(self._rates[metric]["totals"], routes) if metric in self._rates else 0
        return counted if self.scope.rules.better(metric) == "lower" else self.with_value(metric, routes) - counted

    def _count(self, aggregate: str, routes: Iterable[str] | None) -> int:
        if routes is None:
            return self._in_all[aggregate]
        return sum(self._by_route[route][aggregate] for route in routes if route in self._by_route)

    @cached_property
    def _in_all(self) -> Counter[str]:
        totals = Counter[str]()
        for own in self._by_route.values():
            totals.update(own)
        return totals

    @cached_property
    def _by_route(self) -> dict[str, dict[str, int]]:
        wanted = [
            *(aggregates.FINISHED, aggregates.SUCCEEDED, aggregates.ANSWERED),
            *self._events.values(),
            *(sql for pair in self._contracts.values() for sql in pair),
            *(own[part] for own in self._rates.values() for part in ("sizes", "totals")),
        ]
        return {route: dict(zip(wanted, found, strict=True)) for route, *found in self.scope.sums([ROUTE], wanted)}
