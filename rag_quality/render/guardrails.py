"""Lays out the guardrails' health."""

from collections.abc import Iterator

from msgspec.structs import asdict

from rag_quality.messages import Note, Words
from rag_quality.render.document import Bullets, Cell, Document, Grid, Heading, Paragraph, Span, Tone
from rag_quality.render.report import header_lines, metrics_grid
from rag_quality.results import numbers
from rag_quality.results.metric_names import family
from rag_quality.results.reports import GuardrailReport, Guardrails, Report

SECTIONS = {
    "validation": (
        "model_failure",
        "model_retry_saved",
        "model_retry_exhausted",
        "model_retry_time",
        "schema_compliance",
    ),
    "repeats": ("duplicate_tool_call",),
    "permissions": (
        "permission_violation",
        "over_budget",
        "budget_use",
        "permission_denied",
        "denied_then_failed",
        "unapproved_action",
    ),
    "judge": (
        "judge_pass",
        "judge_fails",
        "judge_score",
        "judge_spread",
        "judge_agreement",
        "false_pass",
        "false_block",
    ),
    "retrieval": ("empty_retrieval", "top_score"),
}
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
    sections = {}
    for section, families in SECTIONS.items():
        shown = [
            name for wanted in families for name, found in report.metrics.items() if family(name) == wanted and found.of
        ]
        if any(report.metrics[name].value or not only_seen for name in shown):
            sections[section] = shown
    return sections


def layers_grid(report: Report, health: Guardrails, say: Words) -> Grid:
    rows: list[list[Cell]] = []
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
                Span(say(f"state.{layer.state}"), TONES[layer.state]),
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
    for name in ("schema_compliance", "permission_violation", "over_budget", "unapproved_action", "judge_pass"):
        if reason := report.metrics[name].missing:
            yield say.note(Note("note.missing", metrics=name, reason=reason))
