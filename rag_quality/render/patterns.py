"""Lays out recurring questions, for reading and for the webhook."""

from rag_quality.render.document import AnyText, Bullets, Document, Grid, Heading, Paragraph, StyledText, shortened
from rag_quality.results import numbers
from rag_quality.results.patterns import Adoption, CommandUse, Pattern, Patterns

SHOWN_PATTERNS, SHOWN_IDS = 15, 2


def patterns_document(found: Patterns) -> Document:
    undecided = [pattern for pattern in found.patterns if not pattern.status]
    dismissed = sum(pattern.status == "dismissed" for pattern in found.patterns)
    period = f"{numbers.moment(found.period.since)} to {numbers.moment(found.period.until)} {found.period.timezone}"
    counts = f"Questions: {found.questions:,} · patterns: {len(found.patterns):,} · grouped by {found.method}"
    document: Document = [Heading("Recurring questions", 1), Paragraph([StyledText(period, "faint"), counts])]
    for pattern in undecided[:SHOWN_PATTERNS]:
        document += _pattern(pattern)
    if adopted := found.adopted:
        document += [Heading("Adopted"), Bullets([_adoption(adoption) for adoption in adopted])]
    if lacking := [use for use in found.commands if use.followed >= 2 and 2 * use.followed >= use.uses]:
        document += [Heading("Commands that may be missing a step"), Bullets([_command(use) for use in lacking])]
    notes: list[AnyText] = list(found.notes)
    if dismissed:
        notes.append(f"Dismissed, and not shown: {dismissed:,}.")
    if more := len(undecided[SHOWN_PATTERNS:]):
        notes.append(f"Further patterns: {more:,}. --format json or csv lists all.")
    if undecided:
        notes.append("Decide on one with --adopt ID or --dismiss ID.")
    return [*document, Heading("Notes"), Bullets(notes)] if notes else document


def announcement(patterns: list[Pattern]) -> list[str]:
    lines = [f"• {pattern.id} {shortened(pattern.label, 120)} ({_figures(pattern)})" for pattern in patterns]
    return ["New recurring questions", *lines]


def _pattern(pattern: Pattern) -> Document:
    tallest = max(pattern.trend)
    trend = "".join(numbers.BARS[count * 7 // tallest] if count else "·" for count in pattern.trend)
    lines = [
        ("seen", f"{_figures(pattern)}  {trend}"),
        *(("asked", shortened(text, 140)) for text in pattern.examples if text != pattern.label),
        ("turns", ", ".join(pattern.turn_ids[-SHOWN_IDS:]) + ", …"),
        ("prompt", pattern.prompt),
    ]
    rows: list[list[AnyText]] = [[StyledText(name, "faint"), text] for name, text in lines]
    return [Heading(f"{pattern.id}  {shortened(pattern.label, 140)}"), Grid(["", ""], rows, "lw")]


def _figures(pattern: Pattern) -> str:
    rates = {"handed off": pattern.hitl_rate, "failed": pattern.failure_rate}
    return ", ".join(
        [f"{pattern.count:,}× in {numbers.count_with_noun(pattern.conversations, 'conversation')}"]
        + [f"{numbers.percent(rate)} {name}" for name, rate in rates.items() if rate is not None]
    )


def _adoption(adoption: Adoption) -> str:
    saved = f"about {adoption.saved:,} in this period" if adoption.is_estimate else f"{adoption.saved:,}"
    return (
        f"“{shortened(adoption.question, 80)}”{f' as {adoption.command}' if adoption.command else ''}, "
        f"since {adoption.at:%Y-%m-%d}. Repeats saved: {saved}. Still typed: {adoption.repeats:,}."
    )


def _command(use: CommandUse) -> str:
    said = "; ".join(f"“{shortened(follow_up.text, 80)}” {follow_up.count}×" for follow_up in use.follow_ups)
    return f"{use.command}: of {use.uses:,} uses, {use.corrected:,} corrected and {use.extended:,} added to. {said}"
