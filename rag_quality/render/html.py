"""One self-contained HTML page for a report, a comparison or the gate; and an index of weekly pages."""

import html
import json
import re
from datetime import time, timedelta
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rag_quality.messages import Words
from rag_quality.render.cases import case_lines
from rag_quality.render.charts import Charts
from rag_quality.render.comparison import legend, subtitle
from rag_quality.render.document import printable
from rag_quality.render.gate import counts_line
from rag_quality.render.guardrails import audit_lines, layers_grid
from rag_quality.render.headlines import headlines
from rag_quality.render.page import Page
from rag_quality.render.report import rows_line
from rag_quality.results import numbers
from rag_quality.results.checks import Gate
from rag_quality.results.reports import Compared, Report

FIRST_LINES = 5  # with the headline figures, they fill a laptop's screen; good news always has a place among them
OURS = '<meta name="generator" content="rag-quality">'
SUMMARY = re.compile(r'<meta name="rag-quality-summary" content="([^"]*)">')


def to_html(report: Report | None, gate: Gate | None, say: Words, *, script: bool) -> str:
    lines = headlines(report, gate)
    best = [line for line in lines if line.mood == "better"][:2]
    first = [
        line
        for line in lines
        if line in best or line in [other for other in lines if other not in best][: FIRST_LINES - len(best)]
    ]
    summary = {
        "turns": report.turns.finished if report else None,
        "gate": gate.outcome if gate else None,
        "finding": say.note(lines[0].text) if lines else "",
    }
    return (
        _environment()
        .get_template("page.html.jinja")
        .render(
            say=say,
            title=title_of(report, say),
            summary=json.dumps(summary, ensure_ascii=False),
            report=report,
            page=Page(report, say) if report else None,
            gate=gate,
            lines=lines,
            first_lines=first,
            other_lines=[line for line in lines if line not in first],
            charts=Charts(enabled=script),
        )
    )


def index_html(folder: Path, say: Words) -> str:
    """Each page says in its head what the index needs, so the folder is the only record."""
    weeks = []
    for page in sorted(folder.glob("[0-9][0-9][0-9][0-9]-W[0-9][0-9].html"), reverse=True):
        if found := SUMMARY.search(head_of(page)):
            weeks.append(json.loads(html.unescape(found[1])) | {"file": page.name, "name": page.stem})
    return _environment().get_template("index.html.jinja").render(say=say, title=say("page.index"), weeks=weeks)


def head_of(page: Path) -> str:
    with page.open(encoding="utf-8", errors="replace") as file:
        return file.read(20_000)


def title_of(report: Report | None, say: Words) -> str:
    if report is None or (report.details and not report.details.gate and not isinstance(report, Compared)):
        return say("page.gate")
    if isinstance(report, Compared):
        return f"{say('compare.title')}: {report.comparisons[0].change.label}"
    since, until = report.period.since, report.period.until
    if since and until and since.weekday() == 0 and since.time() == time() and until - since == timedelta(weeks=1):
        return say("page.week", year=since.isocalendar().year, week=since.isocalendar().week)
    return say("report.period", since=numbers.moment(since)[:10], until=numbers.moment(until)[:10])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rag_quality.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    environment.globals |= {
        "numbers": numbers,
        "subtitle": subtitle,
        "legend": legend,
        "rows_line": rows_line,
        "case_lines": case_lines,
        "counts_line": counts_line,
        "layers_grid": layers_grid,
        "audit_lines": audit_lines,
    }
    return environment
