"""Picks and arranges what the HTML templates show of a report."""

from functools import cached_property
from pathlib import PurePath

from rag_quality.messages import Words
from rag_quality.render import charts
from rag_quality.render import comparison as layout
from rag_quality.render.document import Diff, Grid, StyledText
from rag_quality.render.guardrails import guardrail_sections
from rag_quality.render.report import MOST_SHARES, breakdown, busiest_routes, by_section, commonest_values
from rag_quality.results import numbers
from rag_quality.results.changes import Change
from rag_quality.results.metric_names import family, share_value
from rag_quality.results.reports import (
    Comparison,
    Contract,
    Contrast,
    Contrasts,
    Definition,
    Estimates,
    Occasion,
    Report,
)
from rag_quality.results.sentences import finding_note, metric_name
from rag_quality.stats.verdicts import harm

TILES, MOST_CARDS, MOST_MARKERS, MOST_DIFF_LINES, MOST_CONTRACTS = 6, 12, 12, 300, 30


class Page:
    def __init__(self, report: Report, say: Words) -> None:
        assert report.details
        self._report, self._say, self.details = report, say, report.details
        self.marked = self.details.changes[-MOST_MARKERS:]
        self._charts = charts.TimeCharts(self.details.trend, report.period, self.marked, say)

    def definition(self, metric: str) -> Definition:
        return self._report.definition(metric)

    def name(self, metric: str) -> str:
        whole, value = family(metric, self._report.definitions), share_value(metric, self._report.definitions)
        text = self._say.text(metric_name(whole, self._report))
        return f"{text}: {value}" if value else text

    def meaning(self, metric: str) -> str:
        definition, meaning = self.definition(metric), self._report.display(metric).meaning
        if meaning and not definition.is_users:
            text = self._say.text(meaning)
        else:
            measures = f"{definition.kind}({definition.measures})"
            text = self._say("page.own_definition", measures=measures, of=definition.of)
        return text + (" " + self._say(f"page.better_{definition.better}") if definition.better else "")

    @property
    def period(self) -> str:
        period = self._report.period
        return self._say("report.period", since=numbers.moment(period.since), until=numbers.moment(period.until))

    @property
    def subtitle(self) -> str:
        report, say = self._report, self._say
        route = [say("report.route", route=report.route)] if report.route else []
        turns = (
            say("report.finished", count=report.turns.finished),
            say("report.conversations", count=report.turns.conversations),
        )
        return " · ".join([f"{self.period} ({report.period.timezone})", *route, *turns])

    @property
    def sources(self) -> str:
        """Without the folders of this machine."""
        names = (name for source in self._report.sources for name in source.split(", "))
        return ", ".join(dict.fromkeys(name if "://" in name else PurePath(name).name for name in names))

    @cached_property
    def _foremost(self) -> list[str]:
        """The primary metrics, and then those that have a tile."""
        places = {name: display.tile for name, display in self._report.displays.items() if display.tile is not None}
        return list(dict.fromkeys((*self._report.primary, *sorted(places, key=lambda name: places[name]))))

    @cached_property
    def headline_metrics(self) -> list[str]:
        metrics = self._report.metrics
        return [name for name in self._foremost if name in metrics and metrics[name].of][:TILES]

    def against_previous(self, metric: str) -> Contrast | None:
        contrast = self.details.previous.metrics.get(metric) if self.details.previous else None
        return contrast if contrast and contrast.delta is not None else None

    @cached_property
    def sections(self) -> dict[str, list[str]]:
        return {name: commonest_values(metrics) for name, metrics in by_section(self._report).items()}

    @property
    def guardrail_sections(self) -> dict[str, list[str]]:
        return guardrail_sections(self._report, only_seen=True)

    @property
    def busiest_routes(self) -> dict[str, Estimates]:
        return busiest_routes(self._report)

    def breakdown(self, groups: dict[str, Estimates]) -> Grid:
        return breakdown(self._report, groups, self._say)

    @property
    def contracts(self) -> list[tuple[str, Contract]]:
        pairs = [(route, contract) for route, own in self.details.contracts.items() for contract in own]
        return sorted(pairs, key=lambda pair: -pair[1].broken)[:MOST_CONTRACTS]

    @cached_property
    def cards(self) -> list[Comparison]:
        """The newest first; if there are too many, those with a regression or some other finding."""
        newest_first = self._report.comparisons[::-1]
        kept = sorted(
            newest_first, key=lambda found: [finding.verdict != "worse" for finding in found.findings[:1]] or [2]
        )[:MOST_CARDS]
        return [found for found in newest_first if any(found is other for other in kept)]

    def number(self, change: Change | Occasion) -> int | None:
        if not isinstance(change, Change):
            return None
        return next((number for number, marked in enumerate(self.marked, 1) if change.answers_to(marked.id)), None)

    def split(self, comparison: Comparison) -> tuple[Contrasts, Contrasts]:
        """The metrics that matter, and the others."""
        first = layout.notable(comparison, self._report)
        known = layout.worth_a_row(comparison.metrics, self._report)
        others = [(name, found) for name, found in known.items() if name not in first]
        return {name: found for name, found in known.items() if name in first}, dict(others[: 4 * MOST_SHARES])

    def routes(self, comparison: Comparison) -> dict[str, Contrasts]:
        return layout.routes_to_show(comparison, self._report)

    def footnotes(self, contrasts: Contrasts) -> list[str]:
        return layout.footnotes(contrasts, self._report, self._say, self.name)

    def remarks(self, comparison: Comparison) -> list[str]:
        say, remarks = self._say, []
        for finding in comparison.findings:
            if finding.verdict == "worse":
                sentence = say.note(finding_note(finding, self.definition(finding.metric), self.name(finding.metric)))
                remarks.append(f"{sentence} {say('finding.examples', ids=', '.join(finding.examples[:2]))}")
        return remarks + [say.note(note) for note in comparison.notes]

    def diff_lines(self, diff: str) -> list[StyledText]:
        lines = [line for line in Diff(diff).lines if not line.text.startswith("+++ ") or line.tone != "faint"]
        hidden = (
            [StyledText(self._say("report.more", count=len(lines) - MOST_DIFF_LINES), "faint")]
            if lines[MOST_DIFF_LINES:]
            else []
        )
        return lines[:MOST_DIFF_LINES] + hidden

    def whiskers(self, contrasts: Contrasts) -> dict[str, tuple[float, ...]]:
        """Where each interval and estimate lies, in percent of the plot's width, with harm to the right."""
        found = {}
        for name, contrast in contrasts.items():
            definition = self.definition(name)
            scale = 1 if definition.is_rate else abs(contrast.before.value or 0)
            if definition.better and scale and contrast.low is not None and contrast.high is not None:
                ends = (contrast.low, contrast.delta or 0, contrast.high)
                found[name] = sorted(harm(end, definition.better) / scale for end in ends)
        farthest = max((abs(end) for ends in found.values() for end in ends), default=0) or 1
        return {name: tuple(round(50 + 48 * end / farthest, 1) for end in ends) for name, ends in found.items()}

    def sparkline(self, metric: str) -> str:
        """An SVG path in a box of 100 by 24."""
        heights = numbers.heights([estimates.get(metric) for estimates in self._report.trend.points.values()])
        steps = []
        for place, height in enumerate(heights):
            if height is not None:
                point = f"{100 * place / (len(heights) - 1):.1f} {24 * (1 - height):.1f}"
                steps.append(f"L{point}" if place and heights[place - 1] is not None else f"M{point}h0")
        return "".join(steps)

    @cached_property
    def trend_metrics(self) -> list[str]:
        """The headline figures, whatever a finding names, and the user's own."""
        report, points = self._report, self.details.trend.points.values()
        found = [
            finding.metric
            for comparison in (*report.comparisons, self.details.previous)
            if comparison
            for finding in comparison.findings
        ]
        own = [name for name, definition in report.definitions.items() if definition.is_users]

        def can_draw(name: str) -> bool:
            return sum(name in estimates and estimates[name].value is not None for estimates in points) > 1

        usual = list(filter(can_draw, self._foremost))
        chosen = list(filter(can_draw, dict.fromkeys((*usual[:TILES], *found, *own))))
        return chosen + [name for name in usual if name not in chosen][: -len(chosen) % 3]

    def trend_figure(self, metric: str) -> charts.Figure:
        return self._charts.metric(metric, self.definition(metric))

    def stacked_figure(self) -> charts.Figure | None:
        share = next((name for name, display in self._report.displays.items() if display.stacked_chart), None)
        return self._charts.stacked(share) if share and self.details.trend.points else None

    def loop_figure(self) -> charts.Figure:
        return charts.loop_figure(self.details.loop, self._say)
