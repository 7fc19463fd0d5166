"""The cases that did worse in the run than in the baseline, with their texts."""

import numpy
from msgspec.structs import replace

from rag_quality.compare.paired import Measured, Pairs
from rag_quality.compare.runs import TestRuns
from rag_quality.errors import UsageError
from rag_quality.measure.cases import TurnText, turn_texts
from rag_quality.measure.turns import listing
from rag_quality.results.cases import BrokenCase, BrokenCases
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Comparison, Finding
from rag_quality.rules.model import contract_column, definition_of
from rag_quality.stand_ins import named_masks
from rag_quality.stats.sign_flips import Integers

EXAMPLE_IDS, MOST_CASES, MOST_FOR_AMOUNTS = 3, 50, 5


def cases_behind(runs: TestRuns, name: str, *, invert: bool, limit: int) -> BrokenCases:
    """Of a metric, signal or contract. Without a direction, those that it newly counts or, inverted, no longer does."""
    rules = runs.after.rules
    wanted = listing(rules, name, invert=False)  # a name that is none of those is refused here
    if not runs.is_paired:
        raise UsageError(f"{runs.matching_note} So no case can be listed; leave out --baseline to list the run's turns")
    if name in runs.pairs:
        measured = runs.pairs[name].measured
        if missing := runs.before.missing(rules.metric(name)):
            raise UsageError(f"{name} has no value in the baseline: {missing}")
    else:
        is_contract = name in map(contract_column, rules.contracts)
        sql = f'case when "answered" then {wanted.value} end' if is_contract else wanted.condition
        values = runs.values(0, [sql])[0], runs.values(1, [sql])[0]
        measured = Measured(name, True, None, "higher" if is_contract else None, values)
    if not measured.better:
        measured = measured._replace(better="higher" if invert else "lower")
    pairs = Pairs(runs.matching, measured, runs.chosen)
    cases = _described(runs, pairs, _worst_first(pairs)[: limit or None])
    return BrokenCases(name, int((pairs.harms > 0).sum()), int((pairs.harms < 0).sum()), cases)


def with_broken_cases(runs: TestRuns, comparison: Comparison, *, examples: bool) -> Comparison:
    """With the ids of some cases that broke, a command that lists them, and with `examples` their texts."""
    if not runs.is_paired:
        return comparison
    worse = [finding.metric for finding in comparison.findings if finding.verdict == "worse"]
    broken = [name for name, found in comparison.metrics.items() if found.broke and runs.pairs[name].measured.is_rate]
    names = list(dict.fromkeys(worse + broken))
    cases: dict[int, BrokenCase] = {}
    for pairs in (runs.pairs[name] for name in names if examples):
        places = [place for place in _worst_first(pairs) if pairs.cases[place] not in cases]
        places = places[: MOST_CASES if pairs.measured.is_rate else MOST_FOR_AMOUNTS]
        cases |= zip(pairs.cases[places].tolist(), _described(runs, pairs, places), strict=True)
    return replace(
        comparison,
        findings=[_with_ids(runs, finding) for finding in comparison.findings],
        broken_cases=list(cases.values())[:MOST_CASES],
        command=listing_command(runs, names[0]) if names else None,
    )


def listing_command(runs: TestRuns, name: str) -> str | None:
    history = runs.history
    return history.invocation.command("traces", name, options=history.selection.options, with_baseline=True)


def _with_ids(runs: TestRuns, finding: Finding) -> Finding:
    if finding.verdict != "worse":
        return finding
    pairs, route = runs.pairs[finding.metric], finding.route or finding.mostly_on
    places = [place for place in _worst_first(pairs) if route in (None, runs.matching.routes[pairs.cases[place]])]
    return replace(finding, examples=[case.id for case in _described(runs, pairs, places[:EXAMPLE_IDS])])


def _worst_first(pairs: Pairs) -> list[int]:
    """Places among the pairs; those that broke alike are in the order of the run."""
    first_turn = numpy.zeros(pairs.matching.count, int)
    distinct, places = numpy.unique(pairs.matching.after, return_index=True)
    first_turn[distinct] = places
    order = numpy.lexsort((first_turn[pairs.cases], -pairs.harms))
    return [int(place) for place in order[pairs.harms[order] > 0]]


def _described(runs: TestRuns, pairs: Pairs, places: list[int]) -> list[BrokenCase]:
    cases = pairs.cases[places]
    before_seqs, after_seqs = (_extreme_turns(pairs, side)[cases].tolist() for side in (0, 1))
    before, after = turn_texts(runs.baseline, before_seqs), turn_texts(runs.history, after_seqs)
    return [
        BrokenCase(
            metric=pairs.measured.name,
            rule=_rule(runs, pairs.measured.name, after[second]),
            case_id=after[second].case_id,
            id=after[second].id,
            route=runs.matching.routes[pairs.cases[place]],
            question=named_masks(after[second].question or before[first].question),
            answer_before=named_masks(before[first].answer),
            answer_after=named_masks(after[second].answer),
            before=float(pairs.before[place]),
            after=float(pairs.after[place]),
        )
        for place, first, second in zip(places, before_seqs, after_seqs, strict=True)
    ]


def _extreme_turns(pairs: Pairs, side: int) -> Integers:
    """For each case, the seq of its best repeat in the baseline (0), or of its worst in the run (1)."""
    matching = pairs.matching
    order = numpy.argsort(pairs.turn_values[side] * (-pairs.sign if side else pairs.sign), kind="stable")
    cases, firsts = numpy.unique((matching.before, matching.after)[side][order], return_index=True)
    seqs = numpy.zeros(matching.count, numpy.int64)
    seqs[cases] = matching.turns[side].seq[order][firsts]
    return seqs


def _rule(runs: TestRuns, name: str, after: TurnText) -> str:
    rules = runs.after.rules
    if name in rules.rules:  # a signal or a contract
        return name if name not in rules.signals else " ".join(rules.rules[name].sql.split())
    if rules.reads_contracts(name) and after.broken_contracts:
        return ", ".join(map(contract_column, after.broken_contracts))
    return definition_of(rules.metrics[family(name, rules.metrics)]).measures
