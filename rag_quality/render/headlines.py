"""A report's findings in plain sentences, the worst first, each with what came before it and what to look at next."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.checks import Check, Gate
from rag_quality.results.commands import Invocation
from rag_quality.results.reports import Comparison, Finding, Report
from rag_quality.results.sentences import after_note, finding_note, metric_name

Mood = Literal["worse", "fail", "warning", "better", "neutral"]
MOODS: tuple[Mood, ...] = ("worse", "fail", "warning", "better", "neutral")


class Headline(Struct, frozen=True):
    mood: Mood
    text: Note
    context: Note | None = None
    command: str | None = None
    change: str | None = None
    is_primary: bool = False


def headlines(report: Report | None, gate: Gate | None) -> list[Headline]:
    found = list(_from_report(report)) if report else []
    told = {
        (comparison.change.id, finding.metric)
        for comparison in (report.comparisons if report else ())
        for finding in comparison.findings
    }
    found += [
        _from_check(check, report.invocation if report else None)
        for check in (gate.checks if gate else ())
        if check.status in ("error", "fail") and (check.change, check.metric) not in told
    ]
    is_red = any(
        check.status == "fail" and (check.change or check.kind == "health") for check in (gate.checks if gate else ())
    )
    if report and not is_red and not any(headline.mood in ("worse", "better") for headline in found):
        broken = [contract.name for contract in report.contracts if contract.broken]
        command = report.invocation.command("traces", f"contract.{broken[0]}", options=["--not"]) if broken else None
        mood: Mood = "neutral" if report.turns.finished else "warning"
        found.insert(0, Headline(mood, _nothing_found(report), command=command))
    return sorted(found, key=lambda line: (MOODS.index(line.mood), not line.is_primary))


def _from_report(report: Report) -> Iterator[Headline]:
    previous, told = report.details.previous if report.details else None, set()
    for comparison in reversed(report.comparisons):
        change = comparison.change
        for finding in comparison.findings:
            told.add((finding.metric, finding.verdict))
            yield _from_finding(report, comparison, finding, comparison.context, change.id)
        yield from (
            Headline("warning", note, comparison.context, change=change.id)
            for note in comparison.notes
            if note.is_warning
        )
    for finding in previous.findings if previous else ():
        if previous and (finding.metric, finding.verdict) not in told:
            yield _from_finding(report, previous, finding, _since_previous(report, previous, finding), None)
    noted = [note for comparison in report.comparisons for note in comparison.notes]
    for note in previous.notes if previous else ():
        if note.is_warning and not any(map(note.is_like, noted)):
            yield Headline("warning", note, Note("headline.previous"))
    if report.turns.rejected:
        yield Headline(
            "warning",
            Note("headline.rejected", count=report.turns.rejected),
            command=report.invocation.command("sql", "from rejects"),
        )


def _from_finding(
    report: Report, comparison: Comparison, finding: Finding, context: Note, change: str | None
) -> Headline:
    definition, route = report.definition(finding.metric), finding.route or finding.mostly_on or report.route
    options = ["--not"] if definition.better == "higher" and not comparison.is_paired else []
    if route:
        options += ["--route", route]
    if comparison.after.since and not comparison.cases:
        options += ["--since", numbers.moment(comparison.after.since).replace(" ", "T")]
    command = report.invocation.command("traces", finding.metric, options=options, with_baseline=comparison.is_paired)
    text = finding_note(finding, definition, metric_name(finding.metric, report))
    is_worse = finding.verdict == "worse"
    return Headline(
        "worse" if is_worse else "better",
        text,
        context,
        command if is_worse else None,
        change,
        finding.metric in report.primary,
    )


def _since_previous(report: Report, previous: Comparison, finding: Finding) -> Note:
    routes, since = [finding.route] if finding.route else [], previous.before.since
    changes = [
        change
        for change in (report.details.changes if report.details else ())
        if change.touches(routes) and since and change.start > since
    ]
    return (
        Note("headline.previous_after", after=after_note(changes[-1])) if changes else Note("headline.previous_alone")
    )


def _from_check(check: Check, invocation: Invocation | None) -> Headline:
    command = check.command or (invocation.command("check", with_baseline=True) if invocation else None)
    if check.status == "error":
        return Headline("warning", Note("headline.gate_error", cause=check.message), command=command)
    return Headline("fail", check.finding or check.message, Note("headline.gate", subject=check.subject), command)


def _nothing_found(report: Report) -> Note:
    previous = report.details.previous if report.details else None
    if not report.turns.finished:
        return Note("note.empty_period")
    compared = [*report.comparisons, *([previous] if previous else [])]
    if not compared:
        return Note("headline.nothing_to_compare")
    is_open = any(found.awaits_turns(report.primary) for found in compared)
    return Note("compare.cannot_tell" if is_open else "compare.nothing_found")
