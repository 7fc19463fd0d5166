"""Lays out the cases of a test run that broke."""

from rag_quality.messages import Words
from rag_quality.render.document import AnyText, Document, Grid, Heading, Paragraph, StyledText
from rag_quality.results import numbers
from rag_quality.results.cases import BrokenCase, BrokenCases

LONGEST_TEXT = 1000


def broken_cases_document(found: BrokenCases, say: Words) -> Document:
    counts = say("cases.counts", broke=found.broke, fixed=found.fixed)
    document: Document = [Heading(f"{found.metric}: {counts}", 1), *(_grid(case, say) for case in found.cases)]
    if found.broke > len(found.cases):
        document.append(Paragraph([StyledText(say("cases.first", count=len(found.cases)), "faint")]))
    return document


def cases_blocks(cases: list[BrokenCase], say: Words) -> Document:
    return [Heading(say("cases.title")), *(_grid(case, say) for case in cases)] if cases else []


def case_lines(case: BrokenCase, say: Words) -> list[tuple[str, str]]:
    """A label and a text for each part of the case."""
    is_yes_or_no = {case.before, case.after} == {0, 1}
    values = "" if is_yes_or_no else f" ({numbers.amount(case.before)} → {numbers.amount(case.after)})"
    rule = case.metric if case.rule == case.metric else f"{case.metric}: {case.rule}"
    return [
        (say("cases.case"), " · ".join(dict.fromkeys(filter(None, (case.case_id, case.id))))),
        (say("cases.rule"), rule + values),
        (say("cases.question"), _both_ends(case.question)),
        (say("column.before"), _both_ends(case.answer_before)),
        (say("column.after"), _both_ends(case.answer_after)),
    ]


def _grid(case: BrokenCase, say: Words) -> Grid:
    rows: list[list[AnyText]] = [[StyledText(label, "faint"), text] for label, text in case_lines(case, say)]
    return Grid(["", ""], rows, "lw")


def _both_ends(text: str | None) -> str:
    """A contract is as often about an answer's end as about its start."""
    if not text:
        return numbers.NO_VALUE
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT // 2]} … {text[-LONGEST_TEXT // 2 :]}"
