"""The design for two test runs: paired where their cases can be matched, and otherwise as two samples."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from rag_quality.compare.comparison import assembled, mix_notes
from rag_quality.compare.contrasts import TwoSampleTests
from rag_quality.compare.designs import Design
from rag_quality.compare.matching import Matching, match
from rag_quality.compare.paired import Measured, Pairs, Tolerance, significant
from rag_quality.compare.primary import primary_metrics
from rag_quality.compare.run_gaps import RunGaps, with_evidence_of
from rag_quality.errors import UsageError
from rag_quality.measure.cases import Flags, run_turns, share_values, turn_values
from rag_quality.measure.estimates import shown_metrics
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results.cases import Cases
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Comparison, Contrast, Contrasts, Occasion
from rag_quality.sqltext import identifier, literal
from rag_quality.stats.sign_flips import Floats

MOST_VALUES, MOST_ROUTES = 20, 20  # that are tested by themselves
# The weight of latency, tokens and cost, which differ in every case and are easy to test, and of all routes together.
MINOR = 0.1


class TestRuns(Design, frozen=True, dict=True):
    """`history` is the run's."""

    baseline: History
    matching: Matching
    is_paired: bool

    @classmethod
    def of(cls, history: History, baseline: History) -> "TestRuns":
        if shared := history.part_names & baseline.part_names:
            raise UsageError(Note("gate.same_source", name=min(shared)))
        selection = history.selection
        before, after = baseline.everything, history.everything.between(selection.since, selection.until)
        as_logged = history.store.is_scratch  # or else both sides' questions must be masked, as the store's are
        matching, is_paired = match(
            run_turns(baseline, before, as_logged=as_logged), run_turns(history, after, as_logged=as_logged)
        )
        before, after = with_evidence_of(before, after), with_evidence_of(after, before)
        return cls(
            history,
            before.on_routes(selection.routes),
            after.on_routes(selection.routes),
            baseline,
            matching,
            is_paired,
        )

    @property
    def subject(self) -> Occasion:
        return Occasion("baseline", None, ", ".join(self.baseline.source_names), "baseline")

    @property
    def context(self) -> Note:
        return Note("headline.baseline", label=self.subject.label)

    @cached_property
    def cases(self) -> Cases:
        return self.matching.summary(self.history.selection.route, is_paired=self.is_paired)

    @cached_property
    def primary(self) -> list[str]:
        return primary_metrics(self.history, self.baseline)

    @cached_property
    def gaps(self) -> RunGaps:
        return RunGaps(self.before, self.after, asks_alike=self.is_paired)

    @cached_property
    def chosen(self) -> Flags:
        return self.matching.on_route(self.history.selection.route)

    @property
    def unusable_baseline(self) -> Note | None:
        finished = self.gaps.before.finished()
        failed = finished - self.gaps.before.succeeded()
        return Note("cases.unusable_baseline", failed=failed, of=finished) if 2 * failed > finished else None

    def notes(self) -> Iterator[Note]:
        yield self.matching_note
        if self.unusable_baseline:
            yield self.unusable_baseline

    @property
    def matching_note(self) -> Note:
        cases = self.cases
        if not self.is_paired:
            return Note("cases.unpaired", count=cases.matched)
        return Note(
            "cases.paired",
            count=cases.matched,
            by=Note(f"cases.by_{cases.matched_by}"),
            only_before=cases.only_before,
            only_after=cases.only_after,
            unfinished=cases.unfinished,
        )

    @cached_property
    def pairs(self) -> dict[str, Pairs]:
        """For each metric, and each common value of a share."""
        rules, columns = self.after.rules, self._columns()
        before, after = (self.values(side, [own[side] for own in columns.values()]) for side in (0, 1))
        found = {}
        for name, first, second in zip(columns, before, after, strict=True):
            metric = rules.metric(name)
            is_rate = metric.kind in ("rate", "share")
            measured = Measured(
                name,
                is_rate,
                metric.quantile or None,
                rules.better(name),
                (first, second),
                MINOR if metric.gate.tolerance else 1,
            )
            found[name] = Pairs(self.matching, measured, self.chosen)
        return found

    def values(self, side: int, expressions: list[str]) -> list[Floats]:
        """For each turn that was matched, in the baseline (0) or the run (1)."""
        history, selection = (self.baseline, self.history)[side], (self.baseline, self.history)[side].selection
        return turn_values(history, history.everything.between(selection.since, selection.until), expressions)

    def _columns(self) -> dict[str, tuple[str, str]]:
        """SQL for each metric's value in the baseline and in the run; null where that side cannot show it."""
        shown = [
            {metric.id: metric for metric in metrics}
            for metrics in (shown_metrics(self.before), shown_metrics(self.after, self.before))
        ]
        found = {}
        for name, metric in self.after.rules.metrics.items():
            before, after = (identifier(own[name].column or "") if name in own else "null" for own in shown)
            if metric.kind != "share":
                found[name] = before, after
                continue
            values = {
                value
                for scope, own in zip((self.before, self.after), shown, strict=True)
                if name in own
                for value in share_values(scope, own[name], MOST_VALUES)
            }
            for value in sorted(values) if name != "route" or len(values) > 1 else ():
                found[f"{name}.{value}"] = f"{before} = {literal(value)}", f"{after} = {literal(value)}"
        return found


def compare_runs(runs: TestRuns, tolerance: Tolerance | None = None) -> Comparison:
    """With a tolerance, paired runs get the gate's one-sided test."""
    if runs.is_paired:
        pooled, routes = _paired_contrasts(runs, tolerance)
        notes = []
    else:
        tests = TwoSampleTests(runs)
        pooled, routes = tests.all_contrasts(runs.primary)
        notes = list(mix_notes(tests, pooled))
        if runs.unusable_baseline:  # turns that failed never hand off or spend much, so any working run looks worse
            pooled, routes = _without_harm(pooled), {route: _without_harm(own) for route, own in routes.items()}
    return replace(assembled(runs, runs.gaps, runs.primary, pooled, routes, notes), cases=runs.cases)


def _paired_contrasts(runs: TestRuns, tolerance: Tolerance | None) -> tuple[Contrasts, dict[str, Contrasts]]:
    matching, margin = runs.matching, runs.history.settings.config.compare.margin_share
    sizes = Counter(matching.routes[runs.chosen].tolist())
    routes = sorted(sorted(sizes, key=lambda route: (-sizes[route], route))[:MOST_ROUTES])
    tested: dict[tuple[str | None, str], Pairs] = {(None, name): pairs for name, pairs in runs.pairs.items()}
    for route in routes if len(routes) > 1 else ():
        chosen, weight = runs.chosen & (matching.routes == route), MINOR * sizes[route] / sizes.total()
        tested |= {
            (route, name): Pairs(matching, pairs.measured._replace(weight=pairs.measured.weight * weight), chosen)
            for name, pairs in runs.pairs.items()
            if family(name) != "route"
        }
    found: dict[str | None, Contrasts] = {route: {} for route in (None, *routes)}
    for (own, name), is_significant in zip(tested, significant(list(tested.values()), tolerance), strict=True):
        found[own][name] = _with_reason(runs, name, tested[own, name].contrast(is_significant, margin))
    pooled = found[None]
    return pooled, {route: found[route] if len(routes) > 1 else pooled for route in routes}


def _with_reason(runs: TestRuns, name: str, contrast: Contrast) -> Contrast:
    if contrast.delta is not None:
        return contrast
    metric = runs.after.rules.metric(name)
    return replace(contrast, missing=runs.after.missing(metric) or runs.before.missing(metric))


def _without_harm(contrasts: Contrasts) -> Contrasts:
    return {
        name: replace(found, verdict="too_few") if found.verdict == "worse" else found
        for name, found in contrasts.items()
    }
