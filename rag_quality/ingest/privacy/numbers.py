"""Finds phone, card, account and identity numbers."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rag_quality.ingest.privacy import cues
from rag_quality.ingest.privacy.finding import Found, compiled, table
from rag_quality.ingest.privacy.number_checks import digits_of, is_iban, is_phone, is_series, passes
from rag_quality.ingest.privacy.number_filter import ODD_SEPARATORS, ONE_WORD, SPACED
from rag_quality.stand_ins import NEXT_DIGIT

# Patterns are written for plain digits, dashes and spaces.
LOOK_ALIKES = str.maketrans("０１２３４５６７８９＋" + ODD_SEPARATORS, "0123456789+----   ")
HAS_LOOK_ALIKE = f"[{''.join(map(chr, LOOK_ALIKES))}]"
STRETCH = r"[0-9A-Z(+][0-9A-Z ()./+-]{5,}"  # any number lies within one
INTERNATIONAL = rf"\+ ?[0-9]{NEXT_DIGIT}{{7,15}}"
IBAN_START = (
    "[A-Z]{2}[0-9]{2}(?: [0-9A-Z]{4} |-[0-9]{4}-|[0-9A-Z]{11})"
    "|[a-z]{2}[0-9]{2} [0-9a-z]{4} [0-9]{4} [0-9]|(?:de|[a-z][g-z])[0-9]{13}|[a-z]{2}[0-9]{2}[a-z]{3}[g-z][0-9]{13}"
)
DIGIT_GROUPS = r"(?:\((?=[0-9]{1,5}\)))?[0-9]++(?:(?:[ ./-]|\) ?| ?\(| [/-] )[0-9]++)*+"
CODE = r"(?:[A-Z]{1,2}[ -])?(?=[A-Z]{0,6}[0-9])[0-9A-Z]++(?:[ ./-][0-9][0-9A-Z]*+)*+(?:[ -][A-Z]\b|\([0-9]\))?"
DAY, MONTH, YEAR = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])", "(?:19|20)[0-9]{2}"
DATE = rf"(?:{YEAR}[./-]{MONTH}[./-]{DAY}|{DAY}[./-]{DAY}[./-]{YEAR})(?![./-]?[0-9])"
# A decimal, an amount in thousands, a time since 1970, a date, a round figure or a Korean business line.
FIGURE = (
    r"[0-9]+\.[0-9]+|[1-9][0-9]?(?:\.[0-9]{3}){2}|[1-9][0-9 .]*000[ .]?000|1[5-9][0-9]{8}(?:[0-9]{3})*"
    rf"|{YEAR}(?:0[1-9]|1[0-2])[0-3][0-9]|1[5-8][0-9]{{2}}-[0-9]{{4}}"
)
ZIP_CODE = "[0-9]{5}-[0-9]{4}"
DIGITS_AFTER_A_CUE = {
    "phone": range(7, 16),
    "national_id": range(6, 19),
    "account": range(6, 27),
    "card": range(13, 20),
}


class Notation(NamedTuple):
    kind: str
    regex: str
    check: str = ""
    regions: str = ""
    distinct: bool = False
    sure: bool = False


@cache
def notations() -> list[Notation]:
    return [Notation(**entry) for entry in table()["notation"]]


def with_plain_digits(text: str) -> str:
    return text.translate(LOOK_ALIKES) if not text.isascii() and re.search(HAS_LOOK_ALIKE, text) else text


def personal_numbers(text: str) -> Iterator[Found]:
    text = with_plain_digits(text)
    stretches = [found.span() for found in compiled(STRETCH).finditer(text) if _may_hold_a_number(found)]
    taken = bytearray(len(text) if stretches else 0)
    for start, end in stretches:
        for found in _candidates(text, start, end):
            if 1 not in taken[found.start : found.end]:
                taken[found.start : found.end] = b"\1" * (found.end - found.start)
                if found.kind:
                    yield found


def _may_hold_a_number(stretch: re.Match[str]) -> bool:
    """Spares the work on scores, times and pieces of hashes, of which traces are full."""
    return (
        not compiled(r"[0-9]{1,3}\.[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}|[0-9]{2}\.[0-9]+Z").fullmatch(
            stretch[0]
        )
        and len(digits_of(stretch[0])) >= 4
        and (len(stretch[0]) > 8 or not stretch.string[stretch.end() : stretch.end() + 1].islower())
    )


def _candidates(text: str, start: int, end: int) -> Iterator[Found]:
    """The surest first. One without a kind only keeps others off its span."""
    yield from _international(text, start, end)
    yield from _in_notations(text, start, end, distinct=True)
    yield from _after_cues(text, start, end)
    yield from _in_notations(text, start, end, distinct=False)


def ibans(text: str) -> Iterator[Found]:
    if not re.search("[0-9]{3}", text):
        return
    text = with_plain_digits(text)
    for first in compiled(f"(?<![0-9A-Za-z])(?={IBAN_START})").finditer(text):
        start = first.start()
        longest = compiled("(?:[ -]?[0-9A-Za-z]){15,34}").match(text, start)
        if not longest or text.startswith("XX", start):
            continue
        ends = [start + group.end() for group in re.finditer("[0-9A-Za-z]+", longest[0]) if group.end() >= 15]
        if end := next((end for end in ends if is_iban(text[start:end])), None):
            yield Found(start, end, "iban")


def _international(text: str, start: int, end: int) -> Iterator[Found]:
    for longest in compiled(INTERNATIONAL).finditer(text, start, end) if "+" in text[start:end] else ():
        first = longest.start()
        # Another number may follow, so any group may be the last.
        values = [longest[0][: group.end()] for group in re.finditer("[0-9]+", longest[0])][::-1]
        values = [value for value in values if _may_be_international(text, first, value)]
        if digits_of(longest[0]).startswith("00"):
            yield Found(first, first + len(values[0] if values else longest[0]), "")
            continue
        valid = (value for value in values if is_phone(value))
        possible = (value for value in values if _is_mistyped_phone(value))
        if value := next(valid, None) or next(possible, None):
            yield Found(first, first + len(value), "phone")


def _is_mistyped_phone(value: str) -> bool:
    digits = digits_of(value)
    is_in_groups = len(re.findall("[0-9]+", value)) > 2 and not re.fullmatch(r"\+[0-9]{1,3}(?:[ .][0-9]{3})+", value)
    is_possible = is_phone(value, by_length_alone=True) or (is_in_groups and len(digits) <= 13)
    return len(digits) >= 10 and not digits.endswith("000000") and is_possible


def _may_be_international(text: str, start: int, value: str) -> bool:
    end = start + len(value)
    return (
        len(digits_of(value)) >= 8
        and not re.fullmatch(r"\+ ?(?:[0-9]{4,}\.[0-9]+|[0-9]+\.[0-9]{1,8})", value)
        and not text[start - 1 : start].isdigit()
        and not re.match(r"[0-9]|[.,][0-9]{1,2}\b" if value[1:].isdigit() else "[0-9]", text[end : end + 4])
        and not cues.is_amount(text, start, end)
    )


def _in_notations(text: str, start: int, end: int, *, distinct: bool) -> Iterator[Found]:
    for notation in notations() if end - start >= 8 else ():
        if notation.distinct != distinct:
            continue
        regex, place = compiled(f"(?<![0-9])(?:{notation.regex})(?![0-9])"), start
        while match := regex.search(text, place, end):
            place = match.start() + 1  # a refused match may overlap a good one
            if _stands_clear(match, distinct=distinct) and _is_written_in(notation, match):
                place = match.end()
                yield Found(*match.span(), notation.kind)


def _is_written_in(notation: Notation, match: re.Match[str]) -> bool:
    value = match[0]
    may_start_like_a_stand_in = notation.check in ("is_resident_number", "is_dialled_from_abroad")
    if (_is_stand_in(value) and not may_start_like_a_stand_in) or is_series(value):
        return False
    if notation.regions and (re.match(DATE, value) or re.fullmatch(f"{FIGURE}|{ZIP_CODE}|0123456789", value)):
        return False
    if notation.kind == "phone" and not _fits_the_quick_filter(value):
        return False
    if notation.check and not passes(notation.check, value):
        return False
    if notation.regions and not any(is_phone(value, region) for region in notation.regions.split()):
        return False
    return notation.sure or cues.cue_for(match.string, *match.span()) != cues.HARMLESS


def _after_cues(text: str, start: int, end: int) -> Iterator[Found]:
    for pattern, kinds in ((CODE, ("national_id", "account")), (DIGIT_GROUPS, cues.KINDS)):
        for match in compiled(f"(?<![0-9A-Za-z]){pattern}").finditer(text, start, end):
            value = match[0]
            if len(value) < 6 or not _stands_clear(match, distinct=False, is_whole_run=True) or re.match(DATE, value):
                continue
            kind = cues.cue_for(text, *match.span())
            if kind and kind in kinds and _suits(kind, value):
                yield Found(*match.span(), kind)


def _suits(kind: str, value: str) -> bool:
    digits = digits_of(value)
    if kind == "card" and not value[:4].isdigit():
        return False
    # Many accounts start with zeros, but so do the eleven digits that stand in for a Korean mobile.
    is_padded = kind in ("account", "national_id") and value.startswith("00") and value.isdigit() and len(value) != 11
    is_code = kind == "national_id" and len(digits) >= 4 and re.fullmatch("[A-Z]{0,5}[0-9][0-9A-Z]{4,}", value)
    return (
        bool(len(digits) in DIGITS_AFTER_A_CUE[kind] or (is_code and len(digits) < 6 and len(value) >= 8))
        and (is_padded or not _is_stand_in(value))
        and _fits_the_quick_filter(value)
        and not is_series(value)
        and not re.fullmatch(FIGURE, value)
    )


def _fits_the_quick_filter(value: str) -> bool:
    return bool(compiled(ONE_WORD).fullmatch(value) or compiled(SPACED).search(value))


def _is_stand_in(value: str) -> bool:
    digits = digits_of(value)
    if re.search("[A-Z]", value):
        return value.startswith("XX00")
    return (digits.startswith("00") and len(digits) >= 9) or (digits.startswith("99") and len(digits) >= 13)


def _stands_clear(match: re.Match[str], *, distinct: bool, is_whole_run: bool = False) -> bool:
    """Not part of a code, of a longer number, or of the decimals of a score."""
    text, value = match.string, match[0]
    before, after = text[max(match.start() - 2, 0) : match.start()], text[match.end() : match.end() + 3]
    if text.startswith("@masked.invalid", match.end()):
        return False
    is_grouped = len(re.findall("[0-9]+", value)) > 2 or (len(value) > 13 and not value.isdigit())
    if distinct and is_grouped:
        follows_a_number = " " in value and re.search("[0-9][-.,]$", before)
        if text.endswith("00-", 0, match.start()) and not text[match.start() - 4 : match.start() - 3].isdigit():
            return False  # the rest of a stand-in
        return not follows_a_number and not re.match("-[0-9A-Fa-f]|[a-f]", after)
    if re.search(r"(?:[0-9A-Za-z]|[0-9]\.)\Z", before) or re.match(r"[0-9A-Za-z]|[.:][0-9]|-[0-9A-Fa-f]", after):
        return False
    if distinct:
        return True
    if " " in value and not is_whole_run and not re.search("[()-]", value) and _is_among_figures(match):
        return False
    return not re.search(r"(?:[0-9A-Za-z][_-]|[0-9][/:])\Z", before)


def _is_among_figures(match: re.Match[str]) -> bool:
    """Dates, times and small counts, as in "24 hours", do not carry a row of figures on."""
    before = match.string[max(match.start() - 12, 0) : match.start()]
    follows = re.search(r"[0-9][ ,]\Z", before) and not re.search(rf"(?:{DATE}|:[0-9]{{2}})[ ,]\Z", before)
    return bool(follows or re.match(r" [0-9]++(?![:/-]| ?[a-z시])", match.string[match.end() : match.end() + 12]))
