"""Lays out the guardrails' health."""

from collections.abc import Iterator
from typing import get_args

from msgspec.structs import asdict

from rag_quality.messages import Note, Words
from rag_quality.render.document import AnyText, Bullets, Document, Grid, Heading, Paragraph, StyledText, Tone
from rag_quality.render.report import header_lines, metrics_grid
from rag_quality.results import numbers
from rag_quality.results.display import GuardrailSection
from rag_quality.results.reports import GuardrailReport, Guardrails, Report

TONES: dict[str, Tone] = {
    "silent": "bad",
    "too_tight": "warning",
    "may_widen": "plain",
    "holds": "good",
    "too_few": "faint",
}


def guardrails_document(report: GuardrailReport, say: Words) -> Document:
    health = report.guardrails
    advice = [f"{say(f'layer.{layer.name}')}: {say.note(layer.advice)}" for layer in health.layers]
    document: Document = [
        Heading(say("guardrails.title"), 1),
        Paragraph(list(header_lines(report, say))),
        layers_grid(report, health, say) if health.layers else Paragraph([say("guardrails.no_layers")]),
        Bullets(advice),
        metrics_grid(report, say, guardrail_sections(report)),
    ]
    notes = [*audit_lines(report, health, say), *_unset(report, say), *map(say.note, report.notes)]
    return [*document, Heading(say("report.notes")), Bullets(notes)] if notes else document


def guardrail_sections(report: Report, *, only_seen: bool = False) -> dict[str, list[str]]:
    """With `only_seen`, a section is left out unless something in it happened."""
    rows = {
        name: row for name, found in report.metrics.items() if found.of and (row := report.display(name).guardrails)
    }
    in_order = sorted(rows, key=lambda name: rows[name].place)
    sections = {}
    for section in get_args(GuardrailSection):
        shown = [name for name in in_order if rows[name].section == section]
        if any(report.metrics[name].value or not only_seen for name in shown):
            sections[section] = shown
    return sections


def layers_grid(report: Report, health: Guardrails, say: Words) -> Grid:
    rows: list[list[AnyText]] = []
    for layer in health.layers:
        fired, alone, time = (report.metrics[f"{figure}.{layer.name}"] for figure in ("fired", "alone", "time"))
        rate, taken = (
            numbers.figure(found.value, report.definition(f"{figure}.{layer.name}"))
            for figure, found in (("fired", fired), ("time", time))
        )
        counts = map(numbers.count, (fired.count, fired.of))
        rows.append(
            [
                say(f"layer.{layer.name}"),
                *counts,
                rate,
                numbers.count(alone.count),
                taken,
                StyledText(say(f"state.{layer.state}"), TONES[layer.state]),
            ]
        )
    return Grid(
        [say(f"column.{name}") for name in ("layer", "fired", "of", "value", "alone", "time", "verdict")],
        rows,
        "wrrrrrl",
    )


def audit_lines(report: Report, health: Guardrails, say: Words) -> Iterator[str]:
    if audit := health.judge:
        counts = {name: count for name, count in asdict(audit).items() if isinstance(count, int)}
        yield f"{say('guardrails.audit')}: {say('guardrails.matrix', labelled=sum(counts.values()), **counts)}"
        if audit.kappa:
            yield say("guardrails.kappa", **asdict(audit.kappa))
        rates = (
            {name: numbers.percent(rate) for name, rate in asdict(audit.corrected_pass_rate).items()}
            if audit.corrected_pass_rate
            else {}
        )
        yield say("guardrails.corrected" if rates else "guardrails.uncorrectable", **rates)
    elif report.metrics["judge_pass"].of:
        yield say("guardrails.no_labels")
    if health.failing_fields:
        yield say(
            "guardrails.fields",
            fields=", ".join(f"{name} ({count:,})" for name, count in health.failing_fields.items()),
        )


def _unset(report: Report, say: Words) -> Iterator[str]:
    for name, found in report.metrics.items():
        row = report.display(name).guardrails
        if row and row.explains_absence and found.missing:
            yield say.note(Note("note.missing", metrics=name, reason=found.missing))
