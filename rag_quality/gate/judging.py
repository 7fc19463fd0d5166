"""Turns one comparison into checks."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from rag_quality.compare.gaps import Gaps
from rag_quality.gate.thresholds import Tolerances
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results.changes import Change
from rag_quality.results.checks import Check, Status
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Comparison, Contrast, Finding
from rag_quality.results.sentences import finding_note, needed_note
from rag_quality.rules.model import definition_of
from rag_quality.stats.verdicts import harm


class Judge:
    """`title` is the subject of its checks."""

    def __init__(self, history: History, comparison: Comparison, title: str) -> None:
        self.comparison, self._history, self._config = comparison, history, history.settings.config
        self._tolerances = Tolerances(self._config.gate, history.rules)
        self._blank = Check("regression", title, "pass", Note("check.not_live"), change=comparison.change.id)
        change = comparison.change
        self.is_accepted = isinstance(change, Change) and is_accepted(history, change)

    @property
    def regressions(self) -> list[Finding]:
        """What got worse by more than its tolerance."""
        worse = [finding for finding in self.comparison.findings if finding.verdict == "worse"]
        found = [finding for finding in worse if self._is_past(finding)]
        # The routes that were named may each be within tolerance while the whole is not.
        pooled = [
            Finding(name, "worse", None, own) for name, own in self.comparison.metrics.items() if own.verdict == "worse"
        ]
        named = {finding.metric for finding in found}
        return found + [finding for finding in pooled if finding.metric not in named and self._is_past(finding)]

    def failure(self, finding: Finding, advice: Note | str = "") -> Check:
        if self.is_accepted:
            return self.about(finding, "pass", "check.accepted")
        examples = Note("check.examples", id=finding.examples[0]) if finding.examples else ""
        return self.about(finding, "fail", "check.regressed", examples=examples, advice=advice)

    def about(self, finding: Finding, status: Status, key: str, **values: object) -> Check:
        sentence = finding_note(finding, definition_of(self._history.rules.metric(finding.metric)))
        detail = finding.metric + (f" on {finding.route}" if finding.route else "")
        message = Note(key, finding=sentence, **values)
        return replace(
            self.check(status, message, detail), metric=finding.metric, route=finding.route, finding=sentence
        )

    def check(self, status: Status, message: Note, detail: str | None = None) -> Check:
        return replace(self._blank, status=status, message=message, detail=detail)

    def gaps(self, gaps: Gaps, names: list[str]) -> Iterator[Check]:
        """For these metrics, whose events vanished or whose values thinned out."""
        contrasts = {name: self.comparison.metrics[name] for name in names if not self.is_accepted}
        if any(found.vanished for found in contrasts.values()) and (note := gaps.vanished_note(contrasts)):
            yield self.check("inconclusive", note, "vanished")
        for name, found in contrasts.items():
            if found.thinned:
                yield replace(
                    self.check(
                        "inconclusive", gaps.thinned_note(name, found.before.of, found.after.of), f"{name} thinned"
                    ),
                    metric=name,
                )

    @cached_property
    def with_gaps(self) -> list[str]:
        """The metrics with a direction that rest on a gap in the logging."""
        return [
            name
            for name, found in self.comparison.metrics.items()
            if (found.vanished or found.thinned) and self._history.rules.better(name)
        ]

    def the_rest(self, primary: list[str], awaited: list[str], how: Note | None = None) -> Iterator[Check]:
        """What is tolerated, what passed, and what has too few turns. Only the awaited metrics keep the gate open.

        `how` says how the sides were compared.
        """
        comparison, rules = self.comparison, self._history.rules
        failed = {finding.metric for finding in self.regressions}
        for finding in comparison.findings:
            if finding.verdict == "worse" and finding.metric not in failed:
                tolerance = self._tolerances.amount(finding.metric, finding.contrast.before.value or 0)
                yield self.about(finding, "pass", "check.tolerated", tolerance=tolerance.text)
        undecided = [name for name, found in comparison.metrics.items() if found.verdict == "too_few"]
        if erased := [name for name in comparison.erased_metrics if rules.better(name) and name in undecided]:
            yield self._about_erased(erased, primary)
        passed, too_few = [], []
        for name, contrast in comparison.metrics.items():
            if name in (*failed, *erased) or not rules.better(name) or not (contrast.before.of or contrast.after.of):
                continue
            if contrast.verdict == "worse" or name in self.with_gaps:
                continue  # it has a check of its own
            if name not in undecided or self._rules_out_tolerance(name, contrast):
                passed.append(name)
            elif {name, family(name, rules.metrics)} & {*awaited} and contrast.needed and not self.is_accepted:
                yield self._waiting(name, contrast)
            else:
                too_few.append(name)
        if passed:
            key = "check.no_other_regression" if failed else "check.no_regression"
            message = Note(key, count=len(passed), metrics=", ".join(passed))
            yield self.check("pass", Note("check.and", first=message, second=how) if how else message)
        if too_few:
            yield self.check("skipped", Note("check.too_few_listed", metrics=", ".join(too_few)), "too few")

    def _waiting(self, name: str, contrast: Contrast) -> Check:
        assert contrast.needed
        message = Note("check.too_few", metric=name, needed=needed_note(contrast.needed))
        if contrast.broke is not None:
            message = Note(
                "check.too_few_cases",
                metric=name,
                broke=contrast.broke,
                fixed=contrast.fixed,
                count=contrast.needed.turns,
            )
        return replace(self.check("inconclusive", message, name), metric=name, needed_turns=contrast.needed.turns)

    def _rules_out_tolerance(self, name: str, contrast: Contrast) -> bool:
        """More turns could only show a harm that is tolerated anyway."""
        if contrast.low is None or contrast.high is None or not contrast.needed:
            return False
        at_worst = max(harm(end, self._history.rules.better(name)) for end in (contrast.low, contrast.high))
        return at_worst <= self._tolerances.allowed(name, contrast.before.value or 0)

    def _about_erased(self, names: list[str], primary: list[str]) -> Check:
        """Editing a rule must not turn a recent change green, nor hold up the gate for good over an old one."""
        change, end, listed = self.comparison.change, self._history.end, ", ".join(names)
        is_recent = (self.comparison.after.until or end) >= end - self._config.compare.window
        if is_recent and set(names) & set(primary) and not self.is_accepted:
            can_be_accepted = isinstance(change, Change)
            way_out = Note("check.erased_accept", id=change.id) if can_be_accepted else Note("check.erased_wait")
            return self.check("inconclusive", Note("check.erased", metrics=listed, way_out=way_out), "erased")
        return self.check("skipped", Note("compare.erased", metrics=listed), "erased")

    def _is_past(self, finding: Finding) -> bool:
        return self._tolerances.is_exceeded(finding.metric, finding.contrast)


def is_accepted(history: History, change: Change) -> bool:
    return any(map(change.answers_to, history.settings.config.gate.accept))
