"""Lays out a comparison: in short for a report, and in depth for `compare`."""

from collections.abc import Callable, Iterator

from rag_quality.messages import Words
from rag_quality.render.cases import cases_blocks
from rag_quality.render.document import (
    AnyText,
    Bullets,
    Command,
    Diff,
    Document,
    Grid,
    Heading,
    Paragraph,
    StyledText,
    Tone,
)
from rag_quality.results import numbers
from rag_quality.results.reports import Comparison, Contrasts, Report
from rag_quality.results.sentences import cases_note, finding_note, needed_note

TONES: dict[str, Tone] = {
    "worse": "bad",
    "better": "good",
    "changed": "warning",
    "no_change": "plain",
    "too_few": "faint",
}
CLEAR = ("worse", "better", "changed")
MOST_ROUTES = 10


def comparison_summary(comparison: Comparison, report: Report, say: Words) -> Document:
    counts = say("compare.turns", before=comparison.before.turns, after=comparison.after.turns)
    notes = [*finding_lines(comparison, report, say, only_worse=True), *map(say.note, comparison.notes)]
    return [
        Heading(comparison.title),
        Paragraph([StyledText(f"{subtitle(comparison, say)} · {counts}", "faint")]),
        *_grid(notable(comparison, report), report, say),
        Bullets(notes),
        *cases_blocks(comparison.broken_cases, say),
    ]


def comparison_document(report: Report, say: Words) -> Document:
    comparison = report.comparisons[0]
    sides = [
        say(
            "compare.side",
            side=say(f"column.{name}"),
            turns=side.turns,
            since=numbers.moment(side.since),
            until=numbers.moment(side.until),
        )
        for name, side in (("before", comparison.before), ("after", comparison.after))
    ]
    rejected = [say("report.rejected", count=report.turns.rejected)] if report.turns.rejected else []
    document: Document = [
        Heading(comparison.title, 1),
        Paragraph([f"{subtitle(comparison, say)} ({report.period.timezone})", *sides, *rejected]),
        Heading(say("compare.findings")),
        Bullets(
            [
                *(list(finding_lines(comparison, report, say)) or [no_findings(comparison, report, say)]),
                *map(say.note, comparison.notes),
            ]
        ),
    ]
    if comparison.command:
        document += [Paragraph([say("cases.command")]), Command(comparison.command)]
    document += cases_blocks(comparison.broken_cases, say)
    if comparison.before.turns or comparison.after.turns:
        document += [Heading(say("compare.all_metrics")), *_grid(comparison.metrics, report, say)]
    for route, contrasts in routes_to_show(comparison, report).items():
        document += [Heading(say("compare.on_route", route=route)), *_grid(contrasts, report, say)]
    if comparison.diff:
        document += [Heading(say("compare.diff")), Diff(comparison.diff)]
    return [
        *document,
        Heading(say("report.notes")),
        Bullets([*map(say.note, report.notes), StyledText(legend(report, say), "faint")]),
    ]


def legend(report: Report, say: Words) -> str:
    if any(found.cases for found in report.comparisons):
        return say("cases.legend" if report.comparisons[0].is_paired else "cases.legend_unpaired")
    return say("compare.legend")


def notable(comparison: Comparison, report: Report) -> Contrasts:
    return {
        name: found
        for name, found in comparison.metrics.items()
        if found.verdict in CLEAR[:2] or name in report.primary or (found.broke and report.definition(name).is_rate)
    }


def worth_a_row(contrasts: Contrasts, report: Report) -> Contrasts:
    """A guardrail's figure gets one only if it moved. The prompt layer's only mirror format compliance."""
    return {
        name: found
        for name, found in contrasts.items()
        if (found.before.of or found.after.of)
        and not (report.definition(name).is_guardrail and name.endswith(".prompt"))
        and (found.verdict in CLEAR or name in report.primary or not report.definition(name).is_guardrail)
    }


def subtitle(comparison: Comparison, say: Words) -> str:
    change = comparison.change
    is_filling = comparison.is_filling and change.at
    parts = (
        change.at and numbers.moment(change.at),
        ", ".join(change.routes) or say("compare.all_traffic"),
        is_filling and say("compare.filling"),
    )
    return " · ".join(part for part in parts if isinstance(part, str))


def routes_to_show(comparison: Comparison, report: Report) -> dict[str, Contrasts]:
    """Each route's primary metrics and clear verdicts, with the routes that got worse first."""
    if len(comparison.routes) < 2:
        return {}
    shown = {
        route: {
            name: found
            for name, found in own.items()
            if found.verdict in CLEAR or (name in report.primary and found.delta is not None)
        }
        for route, own in comparison.routes.items()
    }
    worst_first = sorted(shown, key=lambda route: -sum(found.verdict == "worse" for found in shown[route].values()))
    return {route: shown[route] for route in worst_first[:MOST_ROUTES] if shown[route]}


def no_findings(comparison: Comparison, report: Report, say: Words) -> str:
    is_open = comparison.awaits_turns(report.primary)
    is_empty = not (comparison.before.turns and comparison.after.turns)
    return say("compare.cannot_tell" if is_open or is_empty else "compare.nothing_found")


def finding_lines(comparison: Comparison, report: Report, say: Words, *, only_worse: bool = False) -> Iterator[AnyText]:
    for finding in comparison.findings:
        is_hidden = comparison.metrics[finding.metric].verdict != finding.verdict
        if finding.verdict == "worse" or is_hidden or not only_worse:
            sentence = say.note(finding_note(finding, report.definition(finding.metric)))
            examples = finding.examples[: 1 if only_worse else None]
            yield StyledText(
                sentence + (" " + say("finding.examples", ids=", ".join(examples)) if examples else ""),
                TONES[finding.verdict],
            )


def footnotes(contrasts: Contrasts, report: Report, say: Words, named: Callable[[str], str] = str) -> list[str]:
    """What the verdicts leave open, and the raw differences that the adjustment moved."""
    raw, missed, waiting, counts = [], [], [], []
    for name, found in contrasts.items():
        definition = report.definition(name)
        if (found.broke or found.fixed) and definition.is_rate:
            counts.append(f"{named(name)} {say.note(cases_note(found))}")
        if (
            not any(own.is_paired for own in report.comparisons)
            and abs((found.raw_delta or 0) - (found.delta or 0)) > abs((found.high or 0) - (found.low or 0)) / 20
        ):
            raw.append(f"{named(name)} {numbers.change(found.raw_delta, found, definition)}")
        if found.could_miss is not None and definition.better:
            missed.append(f"{named(name)} {numbers.change(found.could_miss, found, definition, sign='')}")
        if found.needed and definition.better:
            waiting.append(f"{named(name)} {say.note(needed_note(found.needed))}")
    lists = {"cases.by_metric": counts, "compare.raw": raw, "compare.could_miss": missed, "compare.unsettled": waiting}
    return [say(key, metrics="; ".join(items)) for key, items in lists.items() if items]


def contrasts_grid(contrasts: Contrasts, report: Report, say: Words) -> Grid:
    rows: list[list[AnyText]] = [
        [
            f" {name}",
            numbers.figure(found.before.value, definition),
            numbers.figure(found.after.value, definition),
            numbers.change(found.delta, found, definition),
            StyledText(numbers.change_interval(found, definition), "faint"),
            StyledText(say(f"verdict.{found.verdict}"), TONES[found.verdict]),
        ]
        for name, found in contrasts.items()
        if (definition := report.definition(name))
    ]
    return Grid(
        ["", *(say(f"column.{name}") for name in ("before", "after", "change", "range", "verdict"))], rows, "wrrrrl"
    )


def _grid(contrasts: Contrasts, report: Report, say: Words) -> Document:
    contrasts = worth_a_row(contrasts, report)
    grid, notes = (
        contrasts_grid(contrasts, report, say),
        [StyledText(note, "faint") for note in footnotes(contrasts, report, say)],
    )
    return [grid, Bullets(notes)]
