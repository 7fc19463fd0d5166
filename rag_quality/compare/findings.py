"""Picks out what got better or worse, and traces a regression to its route, its contract and some of its turns."""

from collections.abc import Iterator

from msgspec.structs import replace

from rag_quality.config.model import Direction
from rag_quality.measure.counts import Counts
from rag_quality.measure.turns import listing
from rag_quality.results.reports import Contrast, Contrasts, Finding
from rag_quality.rules.model import RuleSet, contract_column
from rag_quality.sqltext import identifier
from rag_quality.stats.verdicts import Verdict, harm

EXAMPLES = 3
ORDER: tuple[Verdict, ...] = ("worse", "better", "changed", "too_few", "no_change")


def by_importance(contrasts: Contrasts, primary: list[str], rules: RuleSet) -> Contrasts:
    """What got worse, what got better, the primary metrics, what else changed, and then the rest."""

    def rank(name: str) -> tuple[int, bool, bool]:
        place = min(ORDER.index(contrasts[name].verdict), 2 if name in primary else 3)
        return place, name not in primary, rules.better(name) is None

    return {name: contrasts[name] for name in sorted(contrasts, key=rank)}


def findings(
    before: Counts, after: Counts, pooled: Contrasts, routes: dict[str, Contrasts], primary: list[str]
) -> list[Finding]:
    rules = after.scope.rules
    found = [
        _explained(before, after, finding)
        for name, contrast in pooled.items()
        if (better := rules.better(name))
        for finding in _findings(
            name, better, contrast, {route: own[name] for route, own in routes.items() if name in own}
        )
    ]
    return sorted(found, key=lambda finding: (finding.verdict != "worse", finding.metric not in primary))


def _findings(name: str, better: Direction, pooled: Contrast, routes: Contrasts) -> Iterator[Finding]:
    for word in ORDER[:2]:
        sign = 1 if word == "worse" else -1
        moved = {route: sign * harm(own.delta or 0, better) * own.after.of for route, own in routes.items()}
        clear = sorted((route for route, own in routes.items() if own.verdict == word), key=lambda route: -moved[route])
        for route in clear:
            yield Finding(name, word, None if list(routes) == ["unknown"] else route, routes[route])
        if pooled.verdict == word and not clear:
            leaders = [route for route in moved if moved[route] > sum(moved.values()) / 2 > 0]
            yield Finding(name, word, None, pooled, max(leaders, key=moved.__getitem__, default=None))


def _explained(before: Counts, after: Counts, finding: Finding) -> Finding:
    rules, route, contract = after.scope.rules, finding.route or finding.mostly_on, None
    routes = [route] if route else None
    if rules.reads_contracts(finding.metric):
        sign, ratio = 1 if finding.verdict == "worse" else -1, finding.contrast.after.of / finding.contrast.before.of
        contract = max(
            rules.contracts,
            key=lambda name: sign * (after.breaking(name, routes) - ratio * before.breaking(name, routes)),
        )
    if finding.verdict != "worse" or finding.contrast.broke is not None:  # paired runs name the cases that broke
        return replace(finding, contract=contract)
    on_routes = after.scope.on_routes(routes or [])
    breaking = on_routes.where(f"not {identifier(contract_column(contract))}") if contract else on_routes
    wanted = listing(rules, finding.metric, invert=rules.better(finding.metric) == "higher")
    return replace(finding, contract=contract, examples=wanted.ids(breaking, EXAMPLES))
