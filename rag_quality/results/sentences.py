"""Findings in words."""

from rag_quality.messages import Note, Phrase
from rag_quality.results import numbers
from rag_quality.results.changes import Change
from rag_quality.results.metric_names import share_value
from rag_quality.results.reports import Contrast, Definition, Finding, Needed, Report


def metric_name(metric: str, report: Report) -> Note | Phrase | str:
    """In words where there are any: the user's label, or the pack's."""
    definition, label, part = report.definition(metric), report.display(metric).label, share_value(metric)
    if definition.label or definition.is_users or not label:
        return definition.label or metric
    return Note("metric.part", whole=label, part=part) if part else label


def finding_note(finding: Finding, definition: Definition, name: object = None) -> Note:
    """The metric is called by its id unless a name is given."""
    where = Note("finding.on", route=finding.route) if finding.route else ""
    is_counted = definition.is_rate and finding.contrast.broke is not None
    return Note(
        f"finding.{finding.verdict}",
        metric=name or finding.metric,
        where=Note("finding.mostly_on", route=finding.mostly_on) if finding.mostly_on else where,
        before=numbers.figure(finding.contrast.before.value, definition),
        after=numbers.figure(finding.contrast.after.value, definition),
        cases=Note("finding.cases", cases=cases_note(finding.contrast)) if is_counted else "",
        contract=Note("finding.contract", contract=finding.contract) if finding.contract else "",
    )


def after_note(change: Change) -> Note:
    return Note("headline.after", label=change.label, id=change.id, at=numbers.moment(change.at))


def cases_note(contrast: Contrast) -> Note:
    return Note("cases.counts", broke=contrast.broke, fixed=contrast.fixed)


def needed_note(needed: Needed) -> Note:
    if needed.on_both_sides:
        return Note("compare.needed_both", turns=needed.turns)
    return Note("compare.needed_days" if needed.days else "compare.needed", turns=needed.turns, days=needed.days)
