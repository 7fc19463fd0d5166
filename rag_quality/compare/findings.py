"""Picks out what got better or worse, and traces a regression to its route, its contract and some of its turns."""

from collections.abc import Iterator

from msgspec.structs import replace

from rag_quality.compare.contrasts import Contraster
from rag_quality.measure.turns import listing
from rag_quality.results.reports import Contrast, Contrasts, Finding
from rag_quality.rules.model import Metric, contract_column, family
from rag_quality.sqltext import identifier
from rag_quality.stats.verdicts import Verdict, harm

EXAMPLES = 3
ORDER: tuple[Verdict, ...] = ("worse", "better", "changed", "too_few", "no_change")


def by_importance(contrasts: Contrasts, primary: list[str], metrics: dict[str, Metric]) -> Contrasts:
    """What got worse, what got better, the primary metrics, what else changed, and then the rest."""

    def rank(name: str) -> tuple[int, bool, bool]:
        place = min(ORDER.index(contrasts[name].verdict), 2 if name in primary else 3)
        return place, name not in primary, metrics[family(name, metrics)].better is None

    return {name: contrasts[name] for name in sorted(contrasts, key=rank)}


def findings(
    contraster: Contraster, pooled: Contrasts, routes: dict[str, Contrasts], primary: list[str]
) -> list[Finding]:
    metrics = contraster.after.scope.rules.metrics
    found = [
        finding
        for name, contrast in pooled.items()
        if name in metrics
        for finding in _findings(
            contraster, metrics[name], contrast, {route: own[name] for route, own in routes.items()}
        )
    ]
    return sorted(found, key=lambda finding: (finding.verdict != "worse", finding.metric not in primary))


def _findings(contraster: Contraster, metric: Metric, pooled: Contrast, routes: Contrasts) -> Iterator[Finding]:
    for word in ORDER[:2]:
        sign = 1 if word == "worse" else -1
        moved = {route: sign * harm(own.delta or 0, metric.better) * own.after.of for route, own in routes.items()}
        clear = sorted((route for route, own in routes.items() if own.verdict == word), key=lambda route: -moved[route])
        for route in clear:
            finding = Finding(metric.id, word, None if list(routes) == ["unknown"] else route, routes[route])
            yield _explained(contraster, metric, finding, [route])
        if pooled.verdict == word and not clear:
            leader = max(moved, key=lambda route: moved[route])
            mostly_on = leader if moved[leader] > sum(moved.values()) / 2 > 0 else None
            finding = Finding(metric.id, word, None, pooled, mostly_on)
            yield _explained(contraster, metric, finding, [mostly_on] if mostly_on else contraster.routes)


def _explained(contraster: Contraster, metric: Metric, finding: Finding, routes: list[str]) -> Finding:
    before, after = contraster.before, contraster.after
    rules, contract = after.scope.rules, None
    if "keeps_contracts" in rules.rules[f"value.{metric.id}"].names:
        sign, ratio = 1 if finding.verdict == "worse" else -1, finding.contrast.after.of / finding.contrast.before.of
        contract = max(
            rules.contracts,
            key=lambda name: sign * (after.breaking(name, routes) - ratio * before.breaking(name, routes)),
        )
    if finding.verdict != "worse":
        return replace(finding, contract=contract)
    on_routes = after.scope.on_routes(routes)
    breaking = on_routes.where(f"not {identifier(contract_column(contract))}") if contract else on_routes
    rows = listing(rules, metric.id, invert=metric.better == "higher").rows(breaking, "id", EXAMPLES)
    return replace(finding, contract=contract, examples=[turn_id for (turn_id,) in rows])
