"""Lets patterns that are written for plain text work on JSON text, however deeply it is quoted."""

import re
from bisect import bisect_left

ESCAPE = re.compile(r'(\\+)(u[0-9a-fA-F]{4}|[bfnrt/"]|)')
LETTER_ESCAPES = {"b": "\b", "f": "\b", "n": "\n", "r": "\r", "t": "\t", "/": "/", "": "\\"}
# Few writers escape printable ASCII, so the quick filter passes all such text and need not spell it both ways.
ESCAPED_ASCII = r"\\u00(?:0[9aAdD]|[2-7])"


class Unescaped:
    """A text with one character for each escape. Any span of it can be replaced without splitting an escape."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self._places: list[int] = []
        self._dropped = [0]
        self.text = ESCAPE.sub(self._unescape, raw) if "\\" in raw else raw

    def raw_place(self, place: int) -> int:
        return place + self._dropped[bisect_left(self._places, place)]

    def width(self, place: int) -> int:
        """How many characters spell this one. The deeper a quote is nested, the wider it is."""
        return self.raw_place(place + 1) - self.raw_place(place)

    def _unescape(self, escape: re.Match[str]) -> str:
        width, name = len(escape[0]), escape[2]
        if name != '"':
            self._note(escape.start(), width)
            return chr(int(name[1:], 16)) if name[1:] else LETTER_ESCAPES[name]
        # A quote is 1, 2, 4, ... characters wide. The backslashes that are left over belong to the text.
        quote = width & -width
        if quote < width:
            self._note(escape.start(), width - quote)
        self._note(escape.end() - quote, quote)
        return '\\"' if quote < width else '"'

    def _note(self, raw_place: int, width: int) -> None:
        self._places.append(raw_place - self._dropped[-1])
        self._dropped.append(self._dropped[-1] + width - 1)


def escaped_or_not(pattern: str) -> str:
    """Widens a pattern to raw text. Its classes must hold no double quote, slash, tab or character beyond ASCII."""
    return re.sub(r'["/\t]|[^\x00-\x7f]', lambda found: _spellings(found[0]), pattern)


def _spellings(character: str) -> str:
    if character == "\t":
        return r"(?:\t|\\+t)"
    if character.isascii():
        return rf"(?:\\*{character})"
    cases = dict.fromkeys(case for case in (character, character.upper()) if len(case) == 1)
    return rf"(?:{character}|\\+u(?i:{'|'.join(f'{ord(case):04x}' for case in cases)}))"
