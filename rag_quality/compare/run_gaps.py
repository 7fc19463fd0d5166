"""Gaps in what two test runs logged. Here an event that is gone is most likely what the change was made for."""

from functools import cached_property

from msgspec.structs import replace

from rag_quality.compare.gaps import Gaps
from rag_quality.measure.cases import names_logged
from rag_quality.measure.counts import Counts
from rag_quality.measure.scope import Scope
from rag_quality.results.reports import Contrast
from rag_quality.rules.model import Metric, evidence_column, value_column
from rag_quality.sqltext import identifier

EVENT_EVIDENCE = frozenset({"events", "known_events"})
ROUTINE, STILL_ROUTINE = 0.95, 0.75  # shares of the answers
FEWEST_RENAMED = 3
ALIKE = 3  # a new name may be an old one's if neither is more than this many times as frequent


def with_evidence_of(scope: Scope, other: Scope) -> Scope:
    """If the other run logs events only when something goes wrong, then having none means that nothing did."""
    answers = other.where('"answered"')
    rare = [
        kind
        for kind in EVENT_EVIDENCE & other.overview.evidence - scope.overview.evidence
        if 2 * answers.where(identifier(evidence_column(kind))).count <= answers.count and Counts(other).succeeded()
    ]
    return replace(scope, assumed=frozenset(rare))


class RunGaps(Gaps):
    thinned_share, thinned_errors = 0.1, 2.3

    def has_vanished(self, event: str, routes: list[str]) -> bool:
        return self.before.with_event(event, routes) > 0 and not self.after.with_event(event) and event in self._lost

    def rests_on_vanished(self, metric: Metric, contrast: Contrast, routes: list[str]) -> bool:
        if not metric.column or not contrast.before.of:
            return False
        if contrast.missing and metric.gate.primary:
            return True
        if metric.better == "lower" and metric.evidence & EVENT_EVIDENCE and self._has_lost_events:
            return True
        has_fallen = metric.better == "lower" and (contrast.after.value or 0) < (contrast.before.value or 0)
        if has_fallen and metric.events.intersection(self.vanished_events(routes)):
            return True
        if contrast.after.count or not contrast.before.count or metric.better != "lower":
            return False
        strings = {text for rule in self.after.scope.rules.used_by(value_column(metric.id)) for text in rule.strings}
        return any(
            text.removeprefix("$.").partition(".")[0] == name or text == name for name in self._lost for text in strings
        )

    @cached_property
    def _has_lost_events(self) -> bool:
        """Whether many answers have no events at all, where nearly every one had some."""
        before, after = (side.scope.where('"answered"') for side in (self.before, self.after))
        has_events = identifier(evidence_column("events"))
        return (
            0 < ROUTINE * before.count <= before.where(has_events).count
            and 0 < after.where(has_events).count < STILL_ROUTINE * after.count
        )

    @cached_property
    def _lost(self) -> set[str]:
        """The events and columns that the run lacks, if it has a new one in their place or if every turn had them."""
        before, after = names_logged(self.before.scope), names_logged(self.after.scope)
        turns_before, turns_after = self.before.scope.overview.turns, self.after.scope.overview.turns
        known = {text for rule in self.after.scope.rules.rules.values() for text in rule.strings}
        new = [turns / turns_after for name, turns in after.items() if name not in before and name not in known]
        return {
            name
            for name, turns in before.items()
            if name not in after
            and turns >= FEWEST_RENAMED
            and (turns == turns_before or any(1 / ALIKE <= share * turns_before / turns <= ALIKE for share in new))
        }
