"""A result laid out as headings, paragraphs and tables, ready for any text format."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Tone = Literal["plain", "strong", "faint", "good", "bad", "warning"]
# Control characters, and those that reorder or break a line.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Span(Struct, frozen=True):
    text: str
    tone: Tone = "plain"


Cell = str | Span


class Heading(Struct, frozen=True):
    text: str
    level: int = 2


class Paragraph(Struct, frozen=True):
    lines: Sequence[Cell]


class Bullets(Struct, frozen=True):
    items: Sequence[Cell]


class Grid(Struct, frozen=True):
    """`layout` has a letter for each column: `w` wraps, and `l` and `r` keep to one line at the left or right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    layout: str


Block = Heading | Paragraph | Bullets | Grid
Document = list[Block]


def as_span(cell: Cell) -> Span:
    span = Span(cell) if isinstance(cell, str) else cell
    return Span(printable(span.text), span.tone)


def printable(text: str) -> str:
    """One line of text on which no terminal or parser will act."""
    return UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
