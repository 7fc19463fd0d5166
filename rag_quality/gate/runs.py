"""The checks of a test run against its baseline."""

from collections.abc import Iterator

from msgspec.structs import replace

from rag_quality.compare.broken_cases import listing_command, with_broken_cases
from rag_quality.compare.contrasts import margin_of
from rag_quality.compare.gaps import FREQUENT
from rag_quality.compare.primary import primary_metrics
from rag_quality.compare.runs import TestRuns, compare_runs
from rag_quality.errors import SourceError
from rag_quality.gate import health, outages
from rag_quality.gate.health import vital_metrics
from rag_quality.gate.judging import Judge
from rag_quality.gate.limits import limit_checks
from rag_quality.gate.looking import never_empty, require_turns
from rag_quality.gate.results import Checked, gate_of
from rag_quality.gate.same_answers import same_answers
from rag_quality.gate.thresholds import Tolerances, has_limit
from rag_quality.measure.cases import is_copy
from rag_quality.measure.concurrency import both
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.report.assembly import baseline_notes
from rag_quality.report.summary import summarise
from rag_quality.results.checks import Check, Status
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Comparison, Contrast
from rag_quality.stats.verdicts import harm

BADLY = 0.25  # with nothing to compare with, a rate is bad from this share of turns on its wrong side
FEWEST_SUSPECT = 3  # cases that broke, less those that were fixed
SUSPECT_TOLERANCES = 4
MOST_RUNNING = 0.02  # of a sample of traffic, whose newest turns may not have finished


def checked_run(history: History, baseline: History, earlier: list[Check], *, examples: bool) -> Checked:
    judged, summary = both(
        lambda: run_checks(history, baseline, examples=examples), lambda: summarise(history, baseline_notes(baseline))
    )
    checks, comparison = judged
    report = replace(summary, comparisons=[comparison], primary=primary_metrics(history, baseline))
    return Checked(gate_of(earlier + checks), report)


def run_checks(history: History, baseline: History, *, examples: bool = False) -> tuple[list[Check], Comparison]:
    for own in (history, baseline):
        outages.require_few_rejects(own, is_live=False)
        require_turns(own)
    runs = TestRuns.of(history, baseline)
    limits, against = list(limit_checks(history, history.period)), RunChecks(runs, examples=examples)
    checks = [*limits, *against.checks()]
    failing = {check.metric or "" for check in checks if check.status == "fail"}
    checks += health.mostly_bad(
        history, runs.gaps.after, health.vital_metrics(runs.after, runs.before), runs.primary, failing
    )
    failing = {check.metric or "" for check in checks if check.status == "fail"}
    checks += health.idle_rules(history, [history.everything, baseline.everything], failing)
    checks += same_answers(history, runs.after, runs.before)
    checks += health.turns_left_out(history, history.period)
    checks += health.quality_unmeasured(runs.gaps.after)
    return never_empty(history, checks, [against.comparison]), against.comparison


class RunChecks:
    def __init__(self, runs: TestRuns, *, examples: bool) -> None:
        self._runs, self._config, self._rules = runs, runs.history.settings.config, runs.history.rules
        if not runs.before.overview.finished and runs.history.selection.route is not None:
            raise SourceError(Note("gate.no_baseline_turns", route=runs.history.selection.route))
        if is_copy(runs.history, runs.baseline):
            raise SourceError(Note("gate.copy"))
        self._tolerances = Tolerances(self._config.gate, self._rules)
        self._vital = [metric.id for metric in vital_metrics(runs.after, runs.before)]
        self.comparison = with_broken_cases(runs, compare_runs(runs, self._tolerances.allowed), examples=examples)
        self._judge = Judge(runs.history, self.comparison, "baseline")

    def checks(self) -> Iterator[Check]:
        runs, judge = self._runs, self._judge
        if runs.unusable_baseline:
            yield judge.check("skipped", runs.unusable_baseline, "unusable")
        yield from self._incomplete()
        found = [
            *map(judge.failure, judge.regressions),
            *judge.gaps(runs.gaps, judge.with_gaps),
            *self._in_new_cases(),
            *self._without_baseline(),
            *judge.the_rest(runs.primary, self._awaited(), runs.matching_note),
        ]
        for check in found:
            contrast = self.comparison.metrics.get(check.metric or "")
            has_cases = check.metric and contrast and contrast.broke and check.status != "pass"
            yield replace(check, command=listing_command(runs, check.metric or "")) if has_cases else check

    def _incomplete(self) -> Iterator[Check]:
        """A run that was cut off passes on whatever it got to."""
        runs, judge, overview = self._runs, self._judge, self._runs.after.overview
        if (running := overview.turns - overview.finished) > (0 if runs.is_paired else MOST_RUNNING * overview.turns):
            yield judge.check("inconclusive", Note("check.running", count=running), "unfinished")
        if (runs.is_paired or runs.matching.is_repeated_evenly) and runs.cases.only_before:
            yield judge.check(
                "inconclusive", Note("check.cases_missing", count=runs.cases.only_before), "missing cases"
            )
        if short := int((runs.matching.short_of_repeats & runs.chosen).sum()):
            yield judge.check("inconclusive", Note("check.repeats_missing", count=short), "missing repeats")
        before, after = runs.gaps.before, runs.gaps.after
        share = after.finished() / max(before.finished(), 1)
        may_be_cut_off = runs.cases.only_before > 0 if runs.is_paired else not runs.unusable_baseline
        for route in before.routes if may_be_cut_off else ():
            turns, now = before.finished([route]), after.finished([route])
            if turns >= FREQUENT and route != "unknown" and now <= turns * share / 10:
                message = Note("check.route_missing", count=turns, now=now, route=route)
                yield replace(judge.check("inconclusive", message, route), route=route)

    def _awaited(self) -> list[str]:
        """The metrics whose interval must rule out the margin: the primary ones, and any that looks harmed."""
        runs = self._runs
        if runs.unusable_baseline:
            return []
        usual = runs.primary or (self._vital if runs.is_paired else [])
        return [
            name
            for name, found in self.comparison.metrics.items()
            if {name, family(name, self._rules.metrics)} & {*usual} or self._is_suspect(name, found)
        ]

    def _is_suspect(self, name: str, found: Contrast) -> bool:
        if not self._rules.better(name) or not self._tolerances.is_exceeded(name, found):
            return False
        margin, seen = self._config.compare.margin_share, harm(found.delta or 0, self._rules.better(name))
        if found.before.count is None:
            before = abs(found.before.value or 0)
            return seen > SUSPECT_TOLERANCES * max(self._tolerances.allowed(name, before), margin * before)
        net = seen * (len(self._runs.pairs[name].cases) if self._runs.is_paired else found.after.of)
        least = 0 if name in self._vital else margin * (self._runs.cases.matched or self._runs.after.overview.finished)
        return round(net, 6) >= max(FEWEST_SUSPECT, least)

    def _in_new_cases(self) -> Iterator[Check]:
        """A paired test says nothing about the cases that only the run has a value for."""
        for name, pairs in self._runs.pairs.items() if self._runs.is_paired else ():
            before = pairs.figures[0]
            if not pairs.measured.better or self._runs.unusable_baseline or has_limit(self._config.gate, name):
                continue
            margin = margin_of(before, self._config.compare.margin_share)
            seen, count = pairs.harm_in_uncompared(), len(pairs.uncompared)
            is_enough = round(count * seen if pairs.measured.is_rate else count, 6) >= FEWEST_SUSPECT
            if is_enough and seen > max(margin, self._tolerances.allowed(name, before.value or 0)):
                message = Note("check.new_cases", metric=name, count=count)
                yield replace(self._judge.check("inconclusive", message, f"{name} in new cases"), metric=name)

    def _without_baseline(self) -> Iterator[Check]:
        """Where the baseline has no value to compare with, the run is judged by itself."""
        runs, judge = self._runs, self._judge
        quality = [name for name, metric in self._rules.metrics.items() if metric.gate.quality]
        for name in dict.fromkeys((*runs.primary, *self._vital, *quality)):
            found = self.comparison.metrics.get(name)
            if not found or not found.after.of or not self._rules.better(name) or has_limit(self._config.gate, name):
                continue
            if not runs.unusable_baseline and found.delta is not None:
                continue
            is_awaited = name in runs.primary or (name in self._vital and bool(runs.unusable_baseline))
            if found.after.count is None:
                if is_awaited:
                    message = Note("check.alone_unknown", metric=name)
                    yield replace(judge.check("inconclusive", message, f"{name} alone"), metric=name)
                continue
            of = found.after.of
            bad = found.after.count if self._rules.better(name) == "lower" else of - found.after.count
            status: Status = "inconclusive"
            if bad >= BADLY * of:
                key = "check.alone_bad"
            elif not is_awaited:
                continue
            elif runs.after.overview.finished < self._config.gate.min_turns:
                key = "check.alone_few"
            else:
                status, key = "pass", "check.alone_fine"
            yield replace(judge.check(status, Note(key, metric=name, bad=bad, of=of), f"{name} alone"), metric=name)
