"""What the words around a number say it is."""

import re
from collections.abc import Iterator

from rag_quality.ingest.privacy.finding import any_word, compiled, lowered, starts_a_word

KINDS = ("phone", "national_id", "account", "card")
HARMLESS = "harmless"
REACH = 56
ENDING = "[a-zа-я]*"
# Between a cue and its number: a few words of the same clause, or the punctuation of a label.
NEAR = r"""(?:[^\w,;!?\n]*+[^\W\d]++){0,4}+(?:[^\w,;!\n]*+\n?[^\w,;!\n]*+|, )"""
# A harmless cue overrules a notation, so it must name the number: "order no. 5", not "order for 5".
NAMING = r"(?:[\W_]|numbers?|nummer|num|nr|no|id|is|was|of|n°|nº|번호|番号|号|[은는이가は是])*+"


def cue_for(text: str, start: int, end: int) -> str | None:
    """One of `KINDS`, or `HARMLESS`."""
    if is_amount(text, start, end):
        return HARMLESS
    before = text[max(start - REACH, 0) : start]
    lower = lowered(before)
    if cues := list(_whole_words(_cues(), before, lower)):
        kind, gap = _kind_of(cues[-1][0]), lower[cues[-1].end() :]
        is_any_figure = end - start < 9 and text[start:end].isdigit()
        pattern = NAMING if kind == HARMLESS else rf"(?:{any_word('linking')}|[^a-z,;])*+" if is_any_figure else NEAR
        if compiled(pattern).fullmatch(gap) and not re.search(r"\w\. +\w+ ", gap):
            return kind
    return "phone" if compiled(" ?" + any_word("phone_after")).match(lowered(text[end : end + 20])) else None


def _cues() -> re.Pattern[str]:
    return compiled(any_word(*KINDS, HARMLESS, ending=ENDING))


def _kind_of(cue: str) -> str:
    return next((kind for kind in KINDS if compiled(any_word(kind, ending=ENDING)).fullmatch(cue)), HARMLESS)


def _whole_words(cues: re.Pattern[str], text: str, lower: str) -> Iterator[re.Match[str]]:
    place = 0
    while cue := cues.search(lower, place):
        last, following = text[cue.end() - 1], text[cue.end() : cue.end() + 1]
        goes_on = following.islower() or (last.isupper() and following.isupper())
        if starts_a_word(text, cue.start()) and not goes_on:
            yield cue
            place = cue.end()
        else:
            place = cue.start() + 1


def is_amount(text: str, start: int, end: int) -> bool:
    unit = compiled(rf" ?(?:{any_word('unit')}(?![a-z0-9])|원(?!래|하))")
    return text[start - 1 : start] in tuple("₩$€£¥₹") or bool(unit.match(lowered(text[end : end + 12])))
