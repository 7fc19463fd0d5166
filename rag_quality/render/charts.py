"""Plotly figures, as plain data. Colours are names in the style sheet."""

import html
from datetime import date, datetime, time, timedelta
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

from markupsafe import Markup

from rag_quality.messages import Words
from rag_quality.render.document import printable, shortened
from rag_quality.results import numbers
from rag_quality.results.changes import Change
from rag_quality.results.metric_names import family, share_value
from rag_quality.results.reports import Definition, Estimate, Flow, Period, Trend

Figure = dict[str, Any]
CLEAR = "rgba(0,0,0,0)"
MOST_STACKED = 5
HATCHINGS = ("", "/", ".", "\\", "x", "-")
COLUMNS = {
    "profile": 0.01,
    "unsure": 0.01,
    "retry": 0.27,
    "recovered": 0.5,
    "other": 0.5,
    "handed_off": 0.7,
} | dict.fromkeys(("resumed", "abandoned", "open"), 0.99)
STAGE_COLOURS = {
    "recovered": "--good",
    "resumed": "--good",
    "abandoned": "--bad",
    "handed_off": "--series-2",
    "open": "--series-5",
    "other": "--series-5",
}


class Charts:
    """Collects the figures as the page is written."""

    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self.figures: list[Figure] = []

    def add(self, figure: Figure) -> int:
        self.figures.append(figure)
        return len(self.figures) - 1

    def plotly_script(self) -> Markup:
        package = find_spec("plotly")  # found, not imported: only its script is needed
        assert package and package.origin
        return Markup((Path(package.origin).parent / "package_data/plotly.min.js").read_text(encoding="utf-8"))


class TimeCharts:
    """Charts over one trend, with the period shaded and the changes marked."""

    def __init__(self, trend: Trend, period: Period, changes: list[Change], say: Words) -> None:
        self._trend, self._period, self._changes, self._say = trend, period, changes, say
        self._step = timedelta(days=1 if trend.unit == "day" else 7)

    def metric(self, metric: str, definition: Definition) -> Figure:
        points = {day: estimates.get(metric) for day, estimates in self._trend.points.items()}
        known = {day: found for day, found in points.items() if found and found.value is not None}
        line = {
            "x": [self._middle(day) for day in points],
            "y": [known[day].value if day in known else None for day in points],
            "text": [self._hover(day, known[day], definition) if day in known else "" for day in points],
            "hoverinfo": "text",
            "mode": "lines+markers",
            "line": {"color": "--accent", "width": 2},
            "marker": {
                "color": ["--card" if day in self._trend.partial else "--accent" for day in points],
                "size": [7 if day in self._trend.partial or len(known) < 20 else 3 for day in points],
                "line": {"color": "--accent", "width": 1.5},
            },
        }
        bounded = {day: found for day, found in known.items() if found.low is not None and found.high is not None}
        stretches = [list(days) for is_bounded, days in groupby(points, key=bounded.__contains__) if is_bounded]
        axis = {
            "tickformat": ".1~%" if definition.is_rate else ",~r",
            "range": _range(known, self._trend.partial, definition),
        }
        axis |= (
            {"tickprefix": "$"} if definition.unit == "USD" else {"ticksuffix": _text(f" {definition.unit}".rstrip())}
        )
        return {
            "data": [*(self._band({day: bounded[day] for day in days}) for days in stretches), line],
            "layout": self._layout(axis),
        }

    def stacked(self, share: str) -> Figure | None:
        points = self._trend.points
        totals: dict[str, int] = {}
        for name, found in (
            item for estimates in points.values() for item in estimates.items() if family(item[0]) == share
        ):
            totals[name] = totals.get(name, 0) + (found.count or 0)
        ranked = sorted(totals, key=lambda name: -totals[name])
        groups = {share_value(name): [name] for name in ranked[:MOST_STACKED]} | (
            {self._say("page.other"): ranked[MOST_STACKED:]} if ranked[MOST_STACKED:] else {}
        )
        days = [
            day for day, estimates in points.items() if ranked and ranked[0] in estimates and estimates[ranked[0]].of
        ]
        bars = []
        for place, (label, names) in enumerate(groups.items()):
            rates = [sum(points[day][name].value or 0 for name in names) for day in days]
            hatching = {
                "shape": HATCHINGS[place],
                "fgcolor": "--card",
                "bgcolor": f"--series-{place}",
                "size": 5,
                "solidity": 0.12,
            }
            bars.append(
                {
                    "type": "bar",
                    "name": _text(shortened(label, 24)),
                    "x": [self._middle(day) for day in days],
                    "y": rates,
                    "width": self._step.total_seconds() * 850,
                    "hovertext": [
                        _text(f"{self._day(day)}: {label} {numbers.percent(rate)}")
                        for day, rate in zip(days, rates, strict=True)
                    ],
                    "hoverinfo": "text",
                    "marker": {
                        "color": f"--series-{place}",
                        "pattern": hatching,
                        "opacity": [0.45 if day in self._trend.partial else 1 for day in days],
                    },
                }
            )
        legend = {"orientation": "h", "x": 0, "y": -0.12, "traceorder": "normal"}
        layout = self._layout({"tickformat": ".0%", "range": [0, 1]}) | {
            "barmode": "stack",
            "showlegend": True,
            "legend": legend,
        }
        return {"data": bars, "layout": layout} if len(days) > 1 else None

    def _band(self, estimates: dict[date, Estimate]) -> Figure:
        """A lone point's band is as wide as half its day, or it could not be seen."""
        spread = (-self._step / 4, self._step / 4) if len(estimates) == 1 else (timedelta(),)
        edge = [(self._middle(day, shift), found) for day, found in estimates.items() for shift in spread]
        return {
            "x": [x for x, _ in edge + edge[::-1]],
            "y": [found.high for _, found in edge] + [found.low for _, found in edge[::-1]],
            "fill": "toself",
            "fillcolor": "--band",
            "mode": "none",
            "hoverinfo": "skip",
        }

    def _layout(self, y_axis: Figure) -> Figure:
        days = list(self._trend.points)
        start, end = self._middle(days[0], -self._step / 2), self._middle(days[-1], self._step / 2)
        whole_height = {"yref": "paper", "y0": 0, "y1": 1}
        marks = [_wall_time(change.start) for change in self._changes]
        shapes = [
            {"type": "line", "x0": at, "x1": at, "line": {"color": "--faint", "width": 1, "dash": "dot"}} | whole_height
            for at in marks
        ]
        since, until = self._period.since, self._period.until
        if since and until and _wall_time(since) > self._middle(days[0], self._step / 2):
            shade = {
                "type": "rect",
                "x0": _wall_time(since),
                "x1": _wall_time(until),
                "fillcolor": "--period",
                "line": {"width": 0},
            }
            shapes.append(shade | whole_height | {"layer": "below"})
        labels = [
            {
                "x": at,
                "y": 1,
                "yref": "paper",
                "yanchor": "bottom",
                "showarrow": False,
                "text": f"<b>{number}</b>",
                "hovertext": _text(shortened(change.label, 80)),
            }
            for number, (at, change) in enumerate(zip(marks, self._changes, strict=True), 1)
        ]
        axis = {"fixedrange": True, "zeroline": False, "gridcolor": "--line", "automargin": True, "nticks": 5}
        dates = {
            "type": "date",
            "range": [start, end],
            "showgrid": False,
            "tickformat": self._say("page.tick_format"),
            "tickangle": 0,
        }
        dates |= {"dtick": 86_400_000, "ticklabelmode": "period"} if len(days) * self._step.days <= 5 else {}
        return _frame() | {"xaxis": axis | dates, "yaxis": axis | y_axis, "shapes": shapes, "annotations": labels}

    def _middle(self, day: date, shift: timedelta = timedelta()) -> str:
        return _wall_time(datetime.combine(day, time()) + self._step / 2 + shift)

    def _day(self, day: date) -> str:
        return f"{day}" + (f" ({self._say('page.partial')})" if day in self._trend.partial else "")

    def _hover(self, day: date, found: Estimate, definition: Definition) -> str:
        turns = (
            self._say("check.of", of=found.of)
            if found.count is None
            else self._say("check.count_of", count=found.count, of=found.of)
        )
        return "<br>".join(
            map(
                _text,
                (
                    self._day(day),
                    f"{numbers.figure(found.value, definition)} ({numbers.interval(found, definition)})",
                    turns,
                ),
            )
        )


def loop_figure(flows: list[Flow], say: Words) -> Figure:
    stages = list(dict.fromkeys(stage for flow in flows for stage in (flow.source, flow.target)))

    def turns(stage: str) -> int:
        return max(
            sum(flow.turns for flow in flows if flow.source == stage),
            sum(flow.turns for flow in flows if flow.target == stage),
        )

    nodes = {
        "label": [f"{say(f'loop.{stage}')}<br><b>{turns(stage):,}</b>" for stage in stages],
        "color": [STAGE_COLOURS.get(stage, "--accent") for stage in stages],
        "x": [COLUMNS[stage] for stage in stages],
        "y": [_height_of(stage, {name: turns(name) for name in stages}) for stage in stages],
        "pad": 24,
        "thickness": 12,
        "line": {"width": 0},
        "hoverinfo": "none",
    }
    links = {
        "source": [stages.index(flow.source) for flow in flows],
        "target": [stages.index(flow.target) for flow in flows],
        "value": [flow.turns for flow in flows],
        "color": "--band",
        "hovertemplate": "%{value:,d}<extra></extra>",
    }
    sankey = {
        "type": "sankey",
        "arrangement": "fixed",
        "node": nodes,
        "link": links,
        "textfont": {"color": "--text", "shadow": "none"},
    }
    return {"data": [sankey], "layout": _frame() | {"margin": {"l": 4, "r": 4, "t": 14, "b": 14}}}


def _height_of(stage: str, turns: dict[str, int]) -> float:
    """Hand-offs run along the top and retries along the bottom, so that no flows cross. 0 is the top."""
    whole = (turns.get("profile", 0) + turns.get("unsure", 0)) / 0.85
    column = [name for name in COLUMNS if name in turns and COLUMNS[name] == COLUMNS[stage]]
    hangs = stage in ("retry", "recovered", "other")
    outer = column[column.index(stage) + 1 :] if hangs else column[: column.index(stage)]
    offset = 0.02 + sum(turns[name] / whole + 0.09 for name in outer) + turns[stage] / whole / 2
    return 1 - offset if hangs else offset


def _frame() -> Figure:
    return {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {"color": "--faint", "size": 12},
        "margin": {"l": 8, "r": 10, "t": 20, "b": 8},
        "showlegend": False,
        "hovermode": "closest",
        "dragmode": False,
        "hoverlabel": {"bgcolor": "--card", "bordercolor": "--line", "font": {"color": "--text"}},
    }


def _range(known: dict[date, Estimate], partial: list[date], definition: Definition) -> list[float]:
    """A day of a few turns may run off the chart, rather than flatten all the others."""
    usual = max(found.of or 0 for found in known.values()) / 20
    steady = [found for day, found in known.items() if day not in partial or (found.of or 0) >= usual]
    ends = [end for found in steady for end in (found.low, found.value, found.high) if end is not None]
    pad = (max(ends) - min(ends)) / 15 or abs(max(ends)) / 10 or 0.01
    return [min(ends) - pad, min(max(ends) + pad, 1.04) if definition.is_rate else max(ends) + pad]


def _wall_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def _text(text: str) -> str:
    """Plotly reads some HTML in its labels, links among it."""
    return html.escape(printable(text), quote=False)
