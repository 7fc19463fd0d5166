"""Any result in any format."""

import msgspec

from rag_quality.errors import UsageError
from rag_quality.gate.results import Checked
from rag_quality.messages import Words
from rag_quality.render import listings
from rag_quality.render.cases import broken_cases_document
from rag_quality.render.comparison import comparison_document
from rag_quality.render.data import to_csv, to_json
from rag_quality.render.document import Document, Paragraph, tidied
from rag_quality.render.gate import gate_document, to_junit
from rag_quality.render.guardrails import guardrails_document
from rag_quality.render.markdown import to_markdown
from rag_quality.render.patterns import patterns_document
from rag_quality.render.report import report_document
from rag_quality.results.base import Result, Table
from rag_quality.results.cases import BrokenCases
from rag_quality.results.changes import ChangeList
from rag_quality.results.checks import Gate
from rag_quality.results.ingests import Ingested, Pruned
from rag_quality.results.patterns import Patterns
from rag_quality.results.reports import Compared, GuardrailReport, Report
from rag_quality.results.rule_usage import RuleUsage
from rag_quality.results.turns import Timeline, TurnList


class Look(msgspec.Struct, frozen=True):
    language: str = "en"
    colour: bool = False
    width: int = 80
    diffs: bool = False
    script: bool = True
    forgives_inconclusive: bool = False


def render(result: Result, form: str, look: Look | None = None) -> str:
    look = look or Look()
    if form == "json":
        return to_json(result)
    if form == "csv":
        return to_csv(*result.table())
    if form == "junit" and isinstance(result, Checked):
        return to_junit(result, forgives_inconclusive=look.forgives_inconclusive)
    if form == "html":
        from rag_quality.render.html import to_html

        return to_html(*report_and_gate(result), Words(look.language), script=look.script)
    document = tidied(_document(result, look))
    if form == "markdown":
        return to_markdown(document)
    from rag_quality.render.terminal import to_terminal

    return to_terminal(document, colour=look.colour, width=look.width)


def report_and_gate(result: Result) -> tuple[Report | None, Gate | None]:
    if isinstance(result, Checked):
        return result.report, result.gate
    assert isinstance(result, Report)
    if not result.details:
        raise UsageError("an HTML page needs a report made with details='page'")
    return result, result.details.gate


def _document(result: Result, look: Look) -> Document:
    say = Words(look.language)
    match result:
        case Checked():
            return gate_document(result, say)
        case GuardrailReport():
            return guardrails_document(result, say)
        case Compared():
            return comparison_document(result, say)
        case ChangeList():
            return listings.changes_document(result, look.diffs)
        case Report():
            return report_document(result, say)
        case TurnList():
            return listings.turns_document(result)
        case BrokenCases():
            return broken_cases_document(result, say)
        case Timeline():
            return listings.timeline_document(result)
        case RuleUsage():
            return listings.rules_document(result)
        case Table():
            return listings.table_document(result)
        case Patterns():
            return patterns_document(result)
        case Pruned():
            return [Paragraph([str(result)])]
        case Ingested():
            return listings.ingest_document(result)
    raise TypeError(f"no layout for {type(result).__name__}")
