"""Regressions in live traffic: after each change, in the latest window, and from any day on with no known change."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from rag_quality.changes.timeline import Sides, sides
from rag_quality.compare import choosing
from rag_quality.compare.comparison import compare, compare_once
from rag_quality.compare.designs import AroundShift, LatestWindow, LiveDesign, OfChange, design_of, stretches
from rag_quality.compare.gaps import Gaps
from rag_quality.compare.primary import primary_metrics
from rag_quality.compare.shifts import Known, shifts
from rag_quality.gate.judging import Judge, is_accepted
from rag_quality.gate.recovery import Recovery
from rag_quality.gate.thresholds import Tolerances
from rag_quality.measure.concurrency import both, for_each
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.changes import Change
from rag_quality.results.checks import Check
from rag_quality.results.reports import Comparison, Finding
from rag_quality.rules.model import definition_of

SECOND_LOOK = 0.1  # of the error budget, as these turns have been judged once already


class Regressions:
    def __init__(self, history: History, changes: list[Change]) -> None:
        self._history, self._config, self._primary = history, history.settings.config.compare, primary_metrics(history)
        self._changes = [change for change in changes if change.touches(history.selection.routes)]
        self._live = [change for change in self._changes if change.start < history.end]
        designs = {change.id: choosing.around(history, change, self._live) for change in self._live}
        self._designs = {name: design for name, design in designs.items() if design.before.overview.finished}
        self._windows = self._latest_windows(self._live)
        judged = [design for design in self._windows if design.before.overview.finished]
        of_changes, of_windows = both(
            lambda: for_each(
                lambda design: self._judge(design, compare_once(design, in_brief=not self._is_recent(design))),
                self._designs.values(),
            ),
            lambda: for_each(lambda design: self._judge(design, compare(design, 1 / len(judged))), judged),
        )
        self._judges = dict(zip(self._designs, of_changes, strict=True))
        self._drifts = list(zip(judged, of_windows, strict=True))
        self.comparisons: list[Comparison] = [judge.comparison for judge in (*of_changes, *of_windows)]
        self.checks = list(self._of_changes())
        self.checks += self._of_latest_windows()
        self.checks += self._of_shifts()

    def in_full(self, comparison: Comparison) -> Comparison:
        """An old change is compared in brief, as it is shown only if it still fails."""
        design = self._designs.get(comparison.change.id)
        return compare_once(design, in_brief=False) if design and not self._is_recent(design) else comparison

    def _is_recent(self, design: LiveDesign) -> bool:
        return design.sides.after_until >= self._history.end - self._config.window

    def _of_changes(self) -> Iterator[Check]:
        history = self._history
        after = for_each(lambda design: list(self._after(design)), self._designs.values())
        judged = dict(zip(self._designs, after, strict=True))
        for change in self._changes:
            unknown = [route for route in change.routes if route not in history.routes]
            if change.id in judged:
                yield from judged[change.id]
            elif change.start >= history.end:
                yield _skipped(_title_of(change), change.id, Note("check.not_live"))
            else:
                reason = Note("check.no_such_route", route=unknown[0]) if unknown else Note("check.older")
                yield _skipped(_title_of(change), change.id, reason)

    def _after(self, design: OfChange) -> Iterator[Check]:
        change, judge = design.change, self._judges[design.change.id]
        for finding in judge.regressions:
            yield self._outcome(design, judge, finding, Note("check.advice", id=change.id))
        if longer := self._past_later_edits(design):
            over_longer = self._judge(longer, compare_once(longer, in_brief=True))
            for finding in over_longer.regressions:
                if finding.metric not in self._regressed(change):
                    yield self._outcome(longer, over_longer, finding, Note("check.advice_later", id=change.id))
        yield from self._the_rest(design, judge)

    def _of_latest_windows(self) -> Iterator[Check]:
        for design, judge in self._drifts:
            yield from (self._drift_outcome(design, judge, finding) for finding in judge.regressions)
            yield from self._the_rest(design, judge)
        yield from self._drift_across_edits()
        for design in self._windows:
            if not design.before.overview.finished:
                yield _skipped(_title(design), design.subject.id, Note("check.no_earlier"))

    def _drift_across_edits(self) -> Iterator[Check]:
        """A harmless edit must not switch off the check of the latest window against the one before."""
        failing = {(found.metric, found.route) for _, judge in self._drifts for found in judge.regressions}
        plain = {(design.sides, tuple(design.routes)) for design in self._windows}
        for design in self._latest_windows(self._explaining(None)):
            if (design.sides, tuple(design.routes)) not in plain and design.before.overview.finished:
                judge = self._judge(design, compare(design, SECOND_LOOK, in_brief=True))
                for found in judge.regressions:
                    if (found.metric, found.route) not in failing:
                        yield self._drift_outcome(design, judge, found)

    def _of_shifts(self) -> list[Check]:
        """A harm does not become normal by lasting until both of the latest windows have it."""
        history, checks, judges = self._history, [], {}
        failing = {check.metric for check in self.checks if check.status == "fail"}
        windows = (history.end - (history.traffic.overview.oldest or history.end)) / self._config.window
        for metric, design in self._shifts.items():
            if metric not in failing:
                key = design.sides, *design.routes
                if key not in judges:  # the day was picked from the whole history, so a longer one is stricter
                    judges[key] = self._judge(design, compare(design, 2 * SECOND_LOOK / max(windows, 2)))
                found = [finding for finding in judges[key].regressions if finding.metric == metric]
                checks += [self._drift_outcome(design, judges[key], finding) for finding in found]
        flagged = {check.change for check in checks}
        self.comparisons += [judge.comparison for judge in judges.values() if judge.comparison.change.id in flagged]
        return checks

    @cached_property
    def _shifts(self) -> dict[str, AroundShift]:
        tolerances = Tolerances(self._history.settings.config.gate, self._history.rules)
        return dict(shifts(self._history, self._known, tolerances.allowed))

    def _known(self, metric: str) -> Known:
        improving = [
            self._designs[name].change
            for name, judge in self._judges.items()
            if any((found.metric, found.verdict) == (metric, "better") for found in judge.comparison.findings)
        ]
        return Known(self._explaining(metric), improving)

    def _drift_outcome(self, design: LiveDesign, judge: Judge, finding: Finding) -> Check:
        shift = self._shifts.get(finding.metric)
        advice = Note("check.advice_shift", day=shift.day) if shift else Note("check.advice_drift")
        return self._outcome(design, judge, finding, advice)

    def _outcome(self, design: LiveDesign, judge: Judge, finding: Finding, advice: Note) -> Check:
        history, later = self._history, self._later(design)
        # If it came back and a later change broke it again, that is the later change's failure.
        relapses = [other.start for other in later if finding.metric in self._regressed(other)]
        for until in () if judge.is_accepted else (history.end, *relapses[:1]):
            if back := Recovery(design, finding, later, until).back():
                value = numbers.figure(back.value, definition_of(history.rules.metric(finding.metric)))
                since = numbers.moment(history.local(back.since))
                return judge.about(finding, "pass", "check.recovered", value=value, since=since)
        failure = judge.failure(finding, advice)
        if failure.status == "fail" and isinstance(design, OfChange | AroundShift):
            which = ["--change", design.change.id] if isinstance(design, OfChange) else ["--at", design.day]
            return replace(failure, command=history.invocation.command("compare", options=which))
        return failure

    def _the_rest(self, design: LiveDesign, judge: Judge) -> Iterator[Check]:
        yield from judge.gaps(Gaps(design.before, design.after), self._still_with_gaps(design, judge.with_gaps))
        yield from judge.the_rest(self._primary, self._primary if design.is_filling else [])

    def _still_with_gaps(self, design: LiveDesign, names: list[str]) -> list[str]:
        history = self._history
        if not names or design.sides.after_until >= history.end:
            return names
        latest = history.latest.on_routes(design.routes).between(design.sides.after_since, None)
        now = compare(replace(design, after=latest), in_brief=True).metrics
        return [name for name in names if name in now and (now[name].vanished or now[name].thinned)]

    def _judge(self, design: LiveDesign, comparison: Comparison) -> Judge:
        return Judge(self._history, comparison, _title(design))

    def _later(self, design: LiveDesign) -> list[Change]:
        end = design.change.end if isinstance(design, OfChange) else design.sides.after_since
        return [other for other in self._live if other.start > end and other.touches(design.routes)]

    def _regressed(self, change: Change) -> set[str]:
        judge = self._judges.get(change.id)
        return {finding.metric for finding in judge.regressions} if judge else set()

    def _explaining(self, metric: str | None) -> list[Change]:
        """The changes that already answer for a harm after them: to this metric, or to any."""
        return [
            change
            for change in self._live
            if is_accepted(self._history, change)
            or (metric in self._regressed(change) if metric else self._regressed(change))
        ]

    def _past_later_edits(self, design: OfChange) -> OfChange | None:
        """A quick second edit leaves both changes with a short side, between which a regression could slip through."""
        if not design.sides.cut_short_by or is_accepted(self._history, design.change):
            return None
        explained = [other for other in self._explaining(None) if other in self._later(design)]
        until = sides(design.change, explained, self._config).after_until
        if until <= design.sides.after_until:
            return None
        return design_of(self._history, design.change, replace(design.sides, after_until=until))

    def _latest_windows(self, changes: list[Change]) -> list[LatestWindow]:
        """The latest window against the one before, which never reaches back past a change."""
        history, window = self._history, self._config.window
        middle, routes = history.end - window, history.selection.routes or history.routes
        by_start: dict[datetime, list[str]] = defaultdict(list)
        for route in routes:
            settled = [change.end + self._config.settle for change in changes if change.touches([route])]
            if (since := max([middle - window, *settled])) < middle:
                by_start[since].append(route)
        return [
            LatestWindow(*stretches(history, Sides(since, middle, middle, history.end), [] if own == routes else own))
            for since, own in by_start.items()
        ]


def _title(design: LiveDesign) -> str:
    if isinstance(design, OfChange):
        return _title_of(design.change)
    when = f"since {design.day}" if isinstance(design, AroundShift) else "latest window"
    return f"{when} on {', '.join(design.routes)}" if design.routes else when


def _title_of(change: Change) -> str:
    return f"{change.id} ({change.label})"


def _skipped(title: str, change_id: str, message: Note) -> Check:
    return Check("regression", title, "skipped", message, change=change_id)
