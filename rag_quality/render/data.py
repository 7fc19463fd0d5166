"""Results for other programs: JSON and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import msgspec

from rag_quality.render.document import printable
from rag_quality.results.base import Result

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def to_json(result: Result) -> str:
    text = msgspec.json.format(msgspec.json.encode(result.to_dict())).decode()
    return re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text) + "\n"


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(_cell, row) for row in (header, *rows))
    return output.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet runs text that looks like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = "\n".join(map(printable, value.split("\n")))
    return f"'{text}" if FORMULA.match(text) else text
