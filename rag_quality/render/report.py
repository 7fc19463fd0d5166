"""Lays out a report."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby, islice
from typing import get_args

from msgspec.structs import asdict

from rag_quality.messages import Words
from rag_quality.render.comparison import comparison_summary
from rag_quality.render.document import AnyText, Bullets, Document, Grid, Heading, Paragraph, StyledText
from rag_quality.results import numbers
from rag_quality.results.display import Section
from rag_quality.results.metric_names import family
from rag_quality.results.reports import Estimates, Report

MOST_SHARES, MOST_ROUTES, MOST_REJECTS = 10, 20, 3


def report_document(report: Report, say: Words) -> Document:
    document: Document = [Heading(say("report.title"), 1), Paragraph(list(header_lines(report, say)))]
    if report.turns.finished + report.turns.running:
        document.append(metrics_grid(report, say, by_section(report)))
    if report.contracts:
        document += [Heading(say("report.contracts")), contracts_grid(report, say)]
    if len(report.routes) > 1 and report.by != "route":
        busiest = busiest_routes(report)
        document += [Heading(say("report.by", dimension=say("column.route"))), breakdown(report, busiest, say)]
        if hidden := len(report.routes) - len(busiest):
            document.append(Paragraph([StyledText(say("report.more_routes", count=hidden), "faint")]))
    if report.by:
        document += [Heading(say("report.by", dimension=report.by)), breakdown(report, report.groups, say)]
    for comparison in report.comparisons:
        document += comparison_summary(comparison, report, say)
    if notes := list(note_lines(report, say)):
        document += [Heading(say("report.notes")), Bullets(notes)]
    return document


def header_lines(report: Report, say: Words) -> Iterator[AnyText]:
    period, turns = report.period, report.turns
    dates = say("report.period", since=numbers.moment(period.since), until=numbers.moment(period.until))
    route = [say("report.route", route=report.route)] if report.route else []
    yield " · ".join([f"{dates} ({period.timezone})", *route, say("report.pack", pack=report.pack)])
    yield " · ".join(
        [
            say("report.finished", count=turns.finished),
            say("report.conversations", count=turns.conversations),
            say("report.running", count=turns.running),
            say("report.rejected", count=turns.rejected),
        ]
    )
    if report.rows.read != report.rows.turns + report.rows.rejected:
        yield StyledText(rows_line(report, say), "faint")
    if report.newest_turn:
        age = report.as_of - report.newest_turn
        key = "report.newest" if age >= timedelta(minutes=-1) else "report.newest_ahead"
        yield StyledText(say(key, at=numbers.moment(report.newest_turn), age=numbers.duration(age)), "faint")


def rows_line(report: Report, say: Words) -> str:
    counts = asdict(report.rows)
    read = counts.pop("read")
    fates = (say(f"rows.{fate}", count=count) for fate, count in counts.items() if count)
    return say("rows.read", count=read, fates=", ".join(fates))


def by_section(report: Report) -> dict[str, list[str]]:
    """The ids of the metrics to show. One that the source cannot show is left to the notes."""
    sections: dict[str, list[str]] = {section: [] for section in get_args(Section)}
    for metric, estimate in report.metrics.items():
        display = report.display(metric)
        is_hidden = display.hidden_without_values and not estimate.of
        if not (estimate.missing or is_hidden or report.definition(metric).is_guardrail):
            sections[display.section].append(metric)
    return {section: metrics for section, metrics in sections.items() if metrics}


def commonest_values(metrics: list[str]) -> list[str]:
    """Without the values of a share that come after its first few."""
    return [metric for _, values in groupby(metrics, family) for metric in islice(values, MOST_SHARES)]


def metrics_grid(report: Report, say: Words, sections: dict[str, list[str]]) -> Grid:
    rows: list[list[AnyText]] = []
    for section, metrics in sections.items():
        rows.append([StyledText(say(f"section.{section}"), "strong")])
        for _, members in groupby(metrics, family):
            shown = commonest_values(values := list(members))
            rows += [_metric_row(report, metric) for metric in shown]
            if hidden := len(values) - len(shown):
                rows.append([StyledText(" " + say("report.more", count=hidden), "faint")])
    points = len(report.trend.points)
    trend = say(f"duration.{report.trend.unit}s", count=points) if points > 1 else ""
    return Grid(["", *(say(f"column.{name}") for name in ("count", "of", "value", "interval")), trend], rows, "wrrrrl")


def _metric_row(report: Report, metric: str) -> list[AnyText]:
    estimate, definition = report.metrics[metric], report.definition(metric)
    return [
        f" {metric}" + (f" ×{estimate.total:,}" if estimate.total else ""),
        numbers.count(estimate.count),
        numbers.count(estimate.of),
        numbers.figure(estimate.value, definition),
        StyledText(numbers.interval(estimate, definition), "faint"),
        numbers.sparkline([estimates.get(metric) for estimates in report.trend.points.values()]),
    ]


def contracts_grid(report: Report, say: Words) -> Grid:
    rows = [
        [f" {found.name}", f"{found.broken:,}", f"{found.of:,}", numbers.percent(found.broken / found.of)]
        for found in report.contracts
    ]
    return Grid(["", say("column.broken"), say("column.of"), say("column.value")], rows, "wrrr")


def busiest_routes(report: Report) -> dict[str, Estimates]:
    return dict(sorted(report.routes.items(), key=lambda item: -_turns(report, item[1]))[:MOST_ROUTES])


def breakdown(report: Report, groups: dict[str, Estimates], say: Words) -> Grid:
    columns = {
        metric: display.column
        for metric, display in report.displays.items()
        if display.column and metric in report.metrics and report.metrics[metric].of
    }
    shown = sorted(columns, key=lambda metric: columns[metric].place)
    rows = [
        [
            f" {name}",
            f"{_turns(report, estimates):,}",
            *(numbers.figure(estimates[metric].value, report.definitions[metric]) for metric in shown),
        ]
        for name, estimates in groups.items()
    ]
    headings = [say.text(columns[metric].heading) for metric in shown]
    return Grid(["", say("column.turns"), *headings], rows, "wr" + "r" * len(shown))


def _turns(report: Report, estimates: Estimates) -> int:
    for metric, display in report.displays.items():
        if display.counts_turns and metric in estimates:
            return estimates[metric].of or 0
    return 0


def note_lines(report: Report, say: Words) -> Iterator[AnyText]:
    yield from map(say.note, report.notes)
    for reject in report.rejects[:MOST_REJECTS]:
        yield StyledText(say("report.reject", reject=reject), "warning")
    if report.comparisons:
        yield StyledText(say("compare.legend"), "faint")
    if any(estimate.total for estimate in report.metrics.values()):
        yield StyledText(say("report.totals"), "faint")
