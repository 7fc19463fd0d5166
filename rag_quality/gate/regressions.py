"""Regressions in live traffic: after each change, and in the latest window where nothing changed."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from rag_quality.analysis.summary import definition_of
from rag_quality.changes.model import Change, on_routes
from rag_quality.changes.timeline import Sides, sides
from rag_quality.compare import choosing
from rag_quality.compare.comparison import Pairing, compare, compare_once, contraster_of, paired
from rag_quality.gate.judging import Judge, skipped
from rag_quality.gate.recovery import recovery
from rag_quality.measure.concurrency import both, for_each
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.checks import Check
from rag_quality.results.reports import Comparison, Finding

SECOND_LOOK = 0.1  # of the error budget, as these turns have been judged once already


class Regressions:
    def __init__(self, history: History, changes: list[Change]) -> None:
        self._history, self._config, self._judge = history, history.settings.config.compare, Judge(history)
        self._changes = [change for change in changes if change.touches(history.selection.routes)]
        self._live = [change for change in self._changes if change.start < history.end]
        pairings = {change.id: choosing.around(history, change, self._live) for change in self._live}
        self._pairings = {name: pairing for name, pairing in pairings.items() if pairing.before.overview.finished}
        self._drifts = self._drift_pairings(self._live)
        judged = [pairing for pairing in self._drifts if pairing.before.overview.finished]
        compared, self._drifted = both(
            lambda: for_each(lambda pairing: compare_once(history, pairing), self._pairings.values()),
            lambda: for_each(lambda pairing: compare(history, pairing, 1 / len(judged)), judged),
        )
        self._compared = dict(zip(self._pairings, compared, strict=True))

    @property
    def comparisons(self) -> list[Comparison]:
        return [*self._compared.values(), *self._drifted]

    def checks(self) -> Iterator[Check]:
        after = for_each(lambda pairing: list(self._after(pairing.change)), self._pairings.values())
        judged = dict(zip(self._pairings, after, strict=True))
        for change in self._changes:
            if change.id in judged:
                yield from judged[change.id]
            elif change.start >= self._history.end:
                yield skipped(change, Note("check.not_live"))
            else:
                unknown = [route for route in change.routes if route not in self._history.routes]
                yield skipped(change, Note("check.no_such_route", route=unknown[0]) if unknown else Note("check.older"))
        for name in self._history.settings.config.gate.accept if not self._history.selection.routes else ():
            if not any(change.answers_to(name) for change in self._changes):
                yield Check("gate", "gate.accept", "skipped", Note("check.unknown_accept", id=name), detail=name)
        for comparison in self._drifted:
            yield from (self._judge.failure(comparison.change, found) for found in self._judge.regressions(comparison))
            yield from self._judge.the_rest(comparison)
        yield from self._drift_across_edits()
        for pairing in self._drifts:
            if not pairing.before.overview.finished:
                yield skipped(pairing.change, Note("check.no_earlier"))

    def _after(self, change: Change) -> Iterator[Check]:
        pairing, comparison = self._pairings[change.id], self._compared[change.id]
        own = self._judge.regressions(comparison)
        for finding in own:
            yield self._recovered(pairing, finding) or self._judge.failure(change, finding)
        if longer := self._past_later_edits(change):
            for finding in self._judge.regressions(compare_once(self._history, longer)):
                if finding.metric not in {known.metric for known in own}:
                    advice = Note("check.advice_later", id=change.id)
                    yield self._recovered(longer, finding) or self._judge.failure(change, finding, advice)
        yield from self._judge.the_rest(comparison, is_still_gone=self._is_still_gone(pairing, comparison))

    def _later(self, change: Change) -> list[Change]:
        return [other for other in self._live if other.start > change.end and other.touches(change.routes)]

    def _regressed(self, change: Change) -> set[str]:
        comparison = self._compared.get(change.id)
        return {finding.metric for finding in self._judge.regressions(comparison)} if comparison else set()

    def _explains(self, change: Change) -> bool:
        """Whether a regression after it already has someone to answer for it."""
        return self._judge.is_accepted(change) or bool(self._regressed(change))

    def _drift_across_edits(self) -> Iterator[Check]:
        """A harmless edit must not switch off the check of the latest window against the one before."""
        failing = {
            (found.metric, found.route) for comparison in self._drifted for found in self._judge.regressions(comparison)
        }
        plain = {(pairing.sides, tuple(pairing.change.routes)) for pairing in self._drifts}
        for pairing in self._drift_pairings(list(filter(self._explains, self._live))):
            if (pairing.sides, tuple(pairing.change.routes)) not in plain and pairing.before.overview.finished:
                for found in self._judge.regressions(compare(self._history, pairing, SECOND_LOOK)):
                    if (found.metric, found.route) not in failing:
                        yield self._judge.failure(pairing.change, found)

    def _past_later_edits(self, change: Change) -> Pairing | None:
        """A quick second edit leaves both changes with a short side, between which a regression could slip through."""
        own = self._pairings[change.id].sides
        if not own or not own.cut_short_by or self._judge.is_accepted(change):
            return None
        explained = [other for other in self._later(change) if self._explains(other)]
        until = sides(change, explained, self._config).after_until
        return paired(self._history, change, replace(own, after_until=until)) if until > own.after_until else None

    def _recovered(self, pairing: Pairing, finding: Finding) -> Check | None:
        history, change, later = self._history, pairing.change, self._later(pairing.change)
        if self._judge.is_accepted(change):
            return None
        # If it came back and a later change broke it again, that is the later change's failure.
        relapses = [other.start for other in later if finding.metric in self._regressed(other)]
        for until in (history.end, *relapses[:1]):
            if back := recovery(history, pairing, finding, later, until):
                value = numbers.figure(back[1].after.value, definition_of(history.rules.metrics[finding.metric]))
                since = numbers.moment(history.local(back[0]))
                return self._judge.about(change, finding, "pass", "check.recovered", value=value, since=since)
        return None

    def _is_still_gone(self, pairing: Pairing, comparison: Comparison) -> bool:
        names = [name for name, contrast in comparison.metrics.items() if contrast.vanished]
        if not names or not pairing.sides or pairing.sides.after_until >= self._history.end:
            return True
        since = max(pairing.sides.after_since, self._history.end - self._config.window)
        latest = self._history.traffic.on_routes(pairing.change.routes).between(since, None)
        contraster = contraster_of(self._history, replace(pairing, after=latest))
        return any(contraster.pooled(name, 0.05).vanished for name in names)

    def _drift_pairings(self, changes: list[Change]) -> list[Pairing]:
        """The latest window against the one before, which never reaches back past a change."""
        history, window = self._history, self._config.window
        middle, routes = history.end - window, history.selection.routes or history.routes
        by_start: dict[datetime, list[str]] = defaultdict(list)
        for route in routes:
            settled = [change.end + self._config.settle for change in changes if change.touches([route])]
            if (since := max([middle - window, *settled])) < middle:
                by_start[since].append(route)
        drift = Change("latest-window", middle, "no known change", "drift")
        return [
            paired(
                history, drift if own == routes else on_routes(drift, own), Sides(since, middle, middle, history.end)
            )
            for since, own in by_start.items()
        ]
