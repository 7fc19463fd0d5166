"""Turns one comparison into checks."""

from collections.abc import Iterator

from msgspec.structs import replace

from rag_quality.analysis.summary import definition_of
from rag_quality.changes.model import Change
from rag_quality.gate.thresholds import Tolerances
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results.checks import Check, Status
from rag_quality.results.reports import Comparison, Contrasts, Finding
from rag_quality.results.sentences import finding_note, needed_note
from rag_quality.rules.model import family

ADVICE = {"baseline": "", "drift": Note("check.advice_drift")}


class Judge:
    def __init__(self, history: History) -> None:
        self._history, self._config = history, history.settings.config
        self._tolerances = Tolerances(self._config.gate, history.rules)

    def is_accepted(self, change: Change) -> bool:
        return change.can_be_accepted and any(map(change.answers_to, self._config.gate.accept))

    def regressions(self, comparison: Comparison) -> list[Finding]:
        """What got worse by more than its tolerance."""
        found = [finding for finding in comparison.findings if finding.verdict == "worse" and self._is_past(finding)]
        # The routes that were named may each be within tolerance while the whole is not.
        pooled = [
            Finding(name, "worse", None, own) for name, own in comparison.metrics.items() if own.verdict == "worse"
        ]
        named = {finding.metric for finding in found}
        return found + [finding for finding in pooled if finding.metric not in named and self._is_past(finding)]

    def failure(self, change: Change, finding: Finding, advice: Note | None = None) -> Check:
        if self.is_accepted(change):
            return self.about(change, finding, "pass", "check.accepted")
        examples = Note("check.examples", id=finding.examples[0]) if finding.examples else ""
        advised = advice or ADVICE.get(change.kind, Note("check.advice", id=change.id))
        return self.about(change, finding, "fail", "check.regressed", examples=examples, advice=advised)

    def about(self, change: Change, finding: Finding, status: Status, key: str, **values: object) -> Check:
        sentence = finding_note(finding, definition_of(self._history.rules.metrics[finding.metric]))
        detail = finding.metric + (f" on {finding.route}" if finding.route else "")
        return Check(
            "regression",
            title(change),
            status,
            Note(key, finding=sentence, **values),
            finding.metric,
            finding.route,
            change.id,
            detail=detail,
        )

    def the_rest(self, comparison: Comparison, *, is_still_gone: bool = True) -> Iterator[Check]:
        """Everything but the regressions: what passed, what is open, and what had too few turns to matter."""
        change, metrics = comparison.change, self._history.rules.metrics
        whole = Check("regression", title(change), "pass", Note("check.no_regression"), change=change.id)
        failed = {finding.metric for finding in self.regressions(comparison)}
        for finding in comparison.findings:
            if finding.verdict == "worse" and finding.metric not in failed:
                yield self.about(
                    change, finding, "pass", "check.tolerated", tolerance=self._tolerances.amounts[finding.metric].text
                )
        vanished = [note for note in comparison.notes if note.key.startswith("compare.vanished")]
        if vanished and is_still_gone and not self.is_accepted(change):
            yield replace(whole, detail="vanished", status="inconclusive", message=vanished[0])
        erased = [
            name for name in comparison.erased_metrics if metrics[name].better and _is_open(comparison.metrics, name)
        ]
        if erased:
            yield self._about_erased(replace(whole, detail="erased"), comparison, erased)
        passed, too_few = 0, []
        for name, contrast in comparison.metrics.items():
            if (
                name in (*failed, *erased)
                or not metrics[family(name, metrics)].better
                or not (contrast.before.of or contrast.after.of)
            ):
                continue
            if contrast.verdict != "too_few":
                passed += 1
            elif (
                name in self._config.compare.primary
                and comparison.is_filling
                and contrast.needed
                and not self.is_accepted(change)
            ):
                message = Note("check.too_few", metric=name, needed=needed_note(contrast.needed))
                yield replace(
                    whole,
                    detail=name,
                    status="inconclusive",
                    message=message,
                    metric=name,
                    needed_turns=contrast.needed.turns,
                )
            else:
                too_few.append(name)
        if passed:
            yield replace(
                whole, message=Note("check.no_other_regression" if failed else "check.no_regression", count=passed)
            )
        if too_few:
            yield replace(
                whole,
                detail="too few",
                status="skipped",
                message=Note("check.too_few_listed", metrics=", ".join(too_few)),
            )

    def _about_erased(self, check: Check, comparison: Comparison, names: list[str]) -> Check:
        """Editing a rule must not turn a recent change green, nor hold up the gate for good over an old one."""
        change, compared, listed = comparison.change, self._config.compare, ", ".join(names)
        is_recent = (comparison.after.until or self._history.end) >= self._history.end - compared.window
        if is_recent and set(names) & set(compared.primary) and not self.is_accepted(change):
            way_out = Note("check.erased_accept", id=change.id) if change.can_be_accepted else Note("check.erased_wait")
            return replace(check, status="inconclusive", message=Note("check.erased", metrics=listed, way_out=way_out))
        return replace(check, status="skipped", message=Note("compare.erased", metrics=listed))

    def _is_past(self, finding: Finding) -> bool:
        return self._tolerances.is_exceeded(finding.metric, finding.contrast)


def _is_open(contrasts: Contrasts, name: str) -> bool:
    return name in contrasts and contrasts[name].verdict == "too_few"


def title(change: Change) -> str:
    if change.kind == "drift":
        return "latest window" + (f" on {', '.join(change.routes)}" if change.routes else "")
    return "baseline" if change.kind == "baseline" else f"{change.id} ({change.label})"


def skipped(change: Change, message: Note) -> Check:
    return Check("regression", title(change), "skipped", message, change=change.id)
