"""Lays out the smaller results: turns, a timeline, rules, a query's rows and an ingest."""

import json
from collections.abc import Sized
from typing import Any

from rag_quality.render.document import (
    AnyText,
    Block,
    Bullets,
    Diff,
    Document,
    Grid,
    Heading,
    Paragraph,
    StyledText,
    shortened,
)
from rag_quality.results import numbers
from rag_quality.results.base import Table
from rag_quality.results.changes import ChangeList
from rag_quality.results.ingests import Ingested
from rag_quality.results.rule_usage import RuleUsage
from rag_quality.results.turns import Timeline, TurnList

WIDEST_GRID, MOST_ROWS = 6, 1000


def turns_document(found: TurnList) -> Document:
    title = f"{_turns(found.matches)} {'' if found.counted else 'not '}in {found.metric}"
    document: Document = [Heading(title, 1)]
    for turn in found.turns:
        value = [] if isinstance(turn.value, bool) else [_plain(turn.value)]
        facts = [numbers.moment(turn.started_at), turn.route or "", turn.status, *value]
        lines: list[AnyText] = [
            StyledText(turn.id, "strong"),
            StyledText("  " + " · ".join(filter(None, facts)), "faint"),
        ]
        document.append(Paragraph(lines + ([f"  {shortened(turn.question, 150)}"] if turn.question else [])))
    if found.matches > len(found.turns):
        document.append(
            Paragraph([StyledText(f"These are the first {len(found.turns):,}; --limit 0 lists all.", "faint")])
        )
    return document


def timeline_document(timeline: Timeline) -> Document:
    turn = timeline.turn
    masked = [f"{kind} in {field}" for field, kinds in turn["masked"].items() for kind in kinds or ()]
    others = {name: value for name, value in turn["attributes"].items() if value is not None}
    fields = turn | {"masked": ", ".join(masked), "id": None, "attributes": others or None}
    shown: list[list[AnyText]] = [
        [StyledText("" if place else name, "faint"), line]
        for name, value in fields.items()
        for place, line in enumerate(_plain(value).splitlines())
    ]
    events = [
        [
            f"+{(event.at - turn['started_at']).total_seconds():.3f} s" if event.at else "",
            event.name or event.kind or "",
            shortened(" ".join(_plain(part) for part in (event.detail, event.attributes) if part), 160),
        ]
        for event in timeline.events
    ]
    fired = [name if value is True else f"{name}={value}" for name, value in timeline.signals.items() if value]
    kept: list[AnyText] = [
        f"{name}: kept" if is_kept else StyledText(f"{name}: broken", "bad")
        for name, is_kept in timeline.contracts.items()
    ]
    return [
        Heading(f"Turn {turn['id']}", 1),
        Grid(["", ""], shown, "lw"),
        Heading("Events"),
        Grid(["", "", ""], events, "rww") if events else Paragraph(["None."]),
        Heading("Signals that fired"),
        Paragraph([", ".join(fired)]),
        *_section("Contracts", Bullets(kept), kept),
    ]


def changes_document(found: ChangeList, with_diffs: bool) -> Document:
    rows = [
        [
            change.id,
            numbers.moment(change.at),
            change.prompt or change.kind,
            ", ".join(change.routes) or "all",
            change.label,
        ]
        for change in found.changes
    ]
    none = "No changes are known. Name your prompts under [prompts] in the config, log a prompt_version, or use `mark`."
    document: Document = [Grid(["id", "when", "what", "route", "label"], rows, "llwww") if rows else Paragraph([none])]
    for change in found.changes if with_diffs else ():
        document += _section(f"{change.id} {change.label}", Diff(change.diff or ""), change.diff or "")
    return document + _section("Notes", Bullets([str(note) for note in found.notes]), found.notes)


def rules_document(usage: RuleUsage) -> Document:
    signals: list[list[AnyText]] = [
        [
            f"{found.name} *" if found.is_users else found.name,
            f"{found.matches:,}",
            StyledText(shortened(found.sql, 130), "faint"),
        ]
        for found in usage.signals
    ]
    contracts = [[found.name, f"{found.broken:,}", f"{found.of:,}"] for found in usage.contracts]
    unread = [[name, f"{turns:,}"] for name, turns in usage.unread_events.items()]
    return [
        Heading(f"Signals in {usage.turns:,} turns ({usage.pack} pack; * marks your own)", 1),
        Grid(["signal", "turns", "rule"], signals, "wrw"),
        *_section("Contracts", Grid(["contract", "broken", "of"], contracts, "wrr"), contracts),
        Heading("Events that no rule reads"),
        Grid(["event", "turns"], unread, "wr") if unread else Paragraph(["None."]),
    ]


def table_document(table: Table) -> Document:
    rows = [[_plain(value) for value in row] for row in table.rows[:MOST_ROWS]]
    more = f"These are the first {MOST_ROWS:,} of {len(table.rows):,} rows; --format csv or json gives all."
    ending: Document = [Paragraph([StyledText(more, "warning")])] if len(table.rows) > MOST_ROWS else []
    if not rows:
        return [Paragraph(["No rows."])]
    if len(table.columns) <= WIDEST_GRID:
        return [Grid(table.columns, rows, "w" * len(table.columns)), *ending]
    records = [
        Grid(["", ""], [[StyledText(name, "faint"), cell] for name, cell in zip(table.columns, row, strict=True)], "ww")
        for row in rows
    ]
    return [*records, *ending]


def ingest_document(outcome: Ingested) -> Document:
    if not outcome.parts_read:
        return [Paragraph(["Nothing has changed since the last ingest."])]
    counts = f"{_turns(outcome.added)} added, {outcome.updated:,} updated, {outcome.rejected:,} rejected"
    return [
        Paragraph([counts + (f", {outcome.repeated:,} already known." if outcome.repeated else ".")]),
        Bullets([str(note) for note in outcome.notes]),
    ]


def _turns(count: int) -> str:
    return numbers.count_with_noun(count, "turn")


def _section(title: str, block: Block, content: Sized) -> Document:
    return [Heading(title), block] if len(content) else []


def _plain(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
