"""A result laid out as headings, paragraphs and tables, ready for any text format."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Tone = Literal["plain", "strong", "faint", "good", "bad", "warning"]
# Control characters, and those that reorder or break a line.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class StyledText(Struct, frozen=True):
    text: str
    tone: Tone = "plain"


AnyText = str | StyledText


class Heading(Struct, frozen=True):
    text: str
    level: int = 2


class Paragraph(Struct, frozen=True):
    lines: Sequence[AnyText]


class Bullets(Struct, frozen=True):
    items: Sequence[AnyText]


class Grid(Struct, frozen=True):
    """`layout` has a letter for each column: `w` wraps, and `l` and `r` keep to one line at the left or right."""

    header: Sequence[str]
    rows: Sequence[Sequence[AnyText]]
    layout: str


class Diff(Struct, frozen=True):
    text: str

    @property
    def lines(self) -> list[StyledText]:
        tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "faint"}
        return [
            as_styled(StyledText(line, "faint" if line[:4] in ("--- ", "+++ ") else tones.get(line[:1], "plain")))
            for line in self.text.split("\n")
        ]


class Command(Struct, frozen=True):
    """To be pasted into a shell, so it is neither wrapped nor escaped."""

    text: str


Block = Heading | Paragraph | Bullets | Grid | Diff | Command
Document = list[Block]


def tidied(document: Document) -> Document:
    """Without empty lists and tables, and with lists that follow one another joined."""
    blocks: Document = []
    for block in document:
        if isinstance(block, Bullets) and blocks and isinstance(blocks[-1], Bullets):
            blocks[-1] = Bullets([*blocks[-1].items, *block.items])
        elif not ((isinstance(block, Bullets) and not block.items) or (isinstance(block, Grid) and not block.rows)):
            blocks.append(block)
    return blocks


def as_styled(text: AnyText) -> StyledText:
    styled = StyledText(text) if isinstance(text, str) else text
    return StyledText(printable(styled.text), styled.tone)


def printable(text: str) -> str:
    """One line of text on which no terminal or parser will act."""
    return UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
