"""The gate's result as a document, as JUnit XML, and as GitHub annotations."""

from collections import Counter
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rag_quality.gate.results import Checked
from rag_quality.messages import Words
from rag_quality.render.cases import case_lines
from rag_quality.render.comparison import comparison_summary
from rag_quality.render.document import (
    AnyText,
    Command,
    Document,
    Grid,
    Heading,
    Paragraph,
    StyledText,
    Tone,
    printable,
)
from rag_quality.render.report import header_lines
from rag_quality.results.checks import Check, Gate

TONES: dict[str, Tone] = {"error": "bad", "fail": "bad", "inconclusive": "warning", "pass": "good", "skipped": "faint"}
MOST_UNREMARKABLE, MOST_COMMANDS = 25, 3


def gate_document(result: Checked, say: Words) -> Document:
    gate, report = result.gate, result.report
    trouble = sum(check.status not in ("pass", "skipped") for check in gate.checks)
    shown = gate.checks[: trouble + MOST_UNREMARKABLE]
    rows: list[list[AnyText]] = [
        [StyledText(say(f"status.{check.status}"), TONES[check.status]), check_line(check, say)] for check in shown
    ]
    if hidden := len(gate.checks) - len(shown):
        rows.append(["", say("report.more", count=hidden)])
    document: Document = [
        Heading(say("gate.title", outcome=say(f"gate.{gate.outcome}")), 1),
        Paragraph([counts_line(gate, say), *(header_lines(report, say) if report else ())]),
        Grid(["", ""], rows, "lw"),
    ]
    if commands := list(dict.fromkeys(check.command for check in gate.checks if check.command))[:MOST_COMMANDS]:
        document += [Paragraph([say("gate.commands")]), *map(Command, commands)]
    flagged = {check.change for check in gate.checks[:trouble]}
    for comparison in report.comparisons if report else ():
        if report and (comparison.change.id in flagged or comparison.broken_cases):
            document += comparison_summary(comparison, report, say)
    return document


def check_line(check: Check, say: Words) -> str:
    return f"{check.subject}: {say.note(check.message).strip()}"


def counts_line(gate: Gate, say: Words) -> str:
    counts = Counter(check.status for check in gate.checks)
    return say(
        "gate.counts",
        fail=counts["fail"],
        inconclusive=counts["inconclusive"],
        passed=counts["pass"],
        skipped=counts["skipped"],
    )


def to_junit(result: Checked, *, forgives_inconclusive: bool) -> str:
    """JUnit has no word for undecided. It is an error, as it turns the job red, unless that was waived."""
    gate = result.gate
    tags = {
        "fail": "failure",
        "error": "error",
        "skipped": "skipped",
        "inconclusive": "skipped" if forgives_inconclusive else "error",
    }
    counts = Counter(tags.get(check.status) for check in gate.checks)
    totals = {
        "tests": len(gate.checks),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    attributes = {"name": "rag-quality"} | {name: str(count) for name, count in totals.items()}
    suite = SubElement(root := Element("testsuites", attributes), "testsuite", attributes)
    for check in gate.checks:
        case = SubElement(suite, "testcase", classname=f"rag-quality.{check.kind}", name=printable(check.name))
        if check.file:
            case.attrib |= {"file": printable(check.file), "line": str(check.line)}
        message = printable(str(check.message))
        if check.status in tags:
            SubElement(case, tags[check.status], type=check.status, message=message).text = "\n".join(
                filter(None, (message, check.command and printable(check.command)))
            )
        else:
            SubElement(case, "system-out").text = message
    if cases := [case_lines(case, Words()) for case in result.broken_cases]:
        texts = ["\n".join(f"{label}: {printable(text)}" for label, text in lines) for lines in cases]
        # CI servers show a failure's own text, and hardly ever a suite's output.
        holder = suite.find("testcase/failure")
        holder = SubElement(suite, "system-out") if holder is None else holder
        holder.text = "\n\n".join(filter(None, (holder.text, *texts)))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def annotations(gate: Gate, path_from_root: Callable[[str], str]) -> Iterator[str]:
    levels = {"error": "error", "fail": "error", "inconclusive": "warning"}
    for check in gate.checks:
        if check.status in levels:
            place = {"file": path_from_root(check.file), "line": str(check.line)} if check.file else {}
            listed = ",".join(
                f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
                for name, value in (place | {"title": check.name}).items()
            )
            yield f"::{levels[check.status]} {listed}::{_escaped(str(check.message))}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("##[", "## [")
