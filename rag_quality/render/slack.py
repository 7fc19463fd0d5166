"""The findings as a message for a Slack-compatible webhook."""

import html

from rag_quality.messages import Words
from rag_quality.render.document import printable, shortened
from rag_quality.render.headlines import headlines
from rag_quality.render.html import title_of
from rag_quality.results.checks import Gate
from rag_quality.results.reports import Report

MOST_LINES = 10


def findings_message(report: Report | None, gate: Gate | None, say: Words) -> dict[str, object]:
    found = headlines(report, gate)
    lines = [f"{say('report.title')}: {title_of(report, say)}"]
    lines += [say("gate.title", outcome=say(f"gate.{gate.outcome}"))] if gate else []
    for line in found[:MOST_LINES]:
        lines.append(
            f"• {say(f'mood.{line.mood}')}: {say.note(line.text)} {say.note(line.context) if line.context else ''}"
        )
    if len(found) > MOST_LINES:
        lines.append(say("report.more", count=len(found) - MOST_LINES))
    return message(lines)


def message(lines: list[str]) -> dict[str, object]:
    """Nothing in the lines can become a link preview, a mention or formatting."""
    text = "\n".join(html.escape(shortened(printable(line).strip(), 400), quote=False) for line in lines)
    return {"text": text.replace("@", "@\u2060"), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
