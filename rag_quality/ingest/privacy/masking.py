"""Replaces personal values with keyed stand-ins of the same shape. Needs no database."""

import hashlib
import re
import string
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypedDict

JSON_ESCAPE = r"\\+(?:u[0-9a-fA-F]{4}|[bfnrt])"
# Patterns are written for plain digits, dashes and spaces.
LOOK_ALIKES = str.maketrans("０１２３４５６７８９－‐‑–\u00a0\u202f\u3000＠", "0123456789----   @")
HAS_LOOK_ALIKE = re.compile(f"[{''.join(map(chr, LOOK_ALIKES))}]")
DECOMPOSED = r"[\x{300}-\x{36F}\x{1160}-\x{11FF}\x{3099}\x{309A}]"
ALPHANUMERIC = string.ascii_letters + string.digits
HINT_WITHIN = 80
NUMBERS = ("card", "resident_number", "phone")


class Masked(TypedDict):
    text: str
    kinds: list[str]


class Pattern(NamedTuple):
    kind: str
    regex: str
    check: str = ""
    hints: Sequence[str] = ()
    anywhere: bool = False


@cache
def patterns() -> list[Pattern]:
    table = tomllib.loads((files("rag_quality.ingest.privacy") / "masking.toml").read_text(encoding="utf-8"))
    return [Pattern(**entry) for entry in table["pattern"]]


def suspect_pattern() -> str:
    """For RE2: matches every text that `Masker.mask` would change, and few others."""
    numbers = "|".join(pattern.regex for pattern in patterns() if pattern.kind in NUMBERS)
    others = "|".join(
        "@|%40" if pattern.anywhere else pattern.regex for pattern in patterns() if pattern.kind not in NUMBERS
    )
    # Most long runs of digits are part of a hash or the decimals of a score.
    bare = rf"(?:^|[^0-9A-Za-z.]|(?:^|[^0-9])\.|{JSON_ESCAPE})(?:{numbers})(?:$|[^0-9A-Za-z])"
    grouped = r"[0-9]{2}[ .)-]+[0-9]{3,4}[ .-]*[0-9]{4}|[0-9]{5}[ .-]+[0-9]{4}"
    return rf"{bare}|{grouped}|{others}|{DECOMPOSED}|[０-９＠]|[0-9][－‐‑–\x{{A0}}\x{{202F}}\x{{3000}}]+[0-9]"


class Masker:
    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self._patterns = [(pattern, re.compile(pattern.regex)) for pattern in patterns()]

    def mask(self, text: str) -> Masked:
        """Escapes are left as they are, so text that is JSON stays valid."""
        kinds: set[str] = set()
        pieces = re.split(f"({JSON_ESCAPE})", text)
        pieces[::2] = [self._mask_piece(unicodedata.normalize("NFC", piece), kinds) for piece in pieces[::2]]
        return {"text": "".join(pieces), "kinds": sorted(kinds)}

    def _mask_piece(self, text: str, kinds: set[str]) -> str:
        plain = unclaimed = text.translate(LOOK_ALIKES) if HAS_LOOK_ALIKE.search(text) else text
        has_number, found = bool(re.search("[0-9](?:[ .()-]{0,3}[0-9]){8}", plain)), []
        for pattern, regex in self._patterns:
            if any(hint in unclaimed for hint in pattern.hints) if pattern.hints else has_number:
                spans = list(_spans(pattern, regex, unclaimed))
                unclaimed = _replaced(unclaimed, [(start, end, "\0" * (end - start)) for start, end in spans])
                found += [(start, end, self._stand_in(pattern.kind, plain[start:end])) for start, end in spans]
                kinds.update([pattern.kind] if spans else ())
        return _replaced(text, sorted(found))

    def _stand_in(self, kind: str, value: str) -> str:
        identity = _digits(value) if kind in NUMBERS else value.lower() if kind == "email" else value
        noise = hashlib.shake_256(self._key + identity.encode()).digest(len(value) + 6)
        if kind == "email":
            return f"{noise[:6].hex()}@masked.invalid"
        if kind == "key":
            letters = "masked" + "".join(string.ascii_lowercase[byte % 26] for byte in noise)
            return letters[: max(len(value), 14)]
        # No real number starts so, and a bare JSON number does not gain a leading zero.
        digits = iter(("00" if kind == "phone" else "99") + "".join(str(byte % 10) for byte in noise))
        return "".join(next(digits) if character in string.digits else character for character in value)


def _spans(pattern: Pattern, regex: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    places = [place for hint in pattern.hints if (place := text.find(hint)) >= 0]
    position = max(min(places, default=0) - HINT_WITHIN, 0)
    last = max((text.rfind(hint) for hint in pattern.hints), default=len(text))
    while position <= last and (match := regex.search(text, position)):
        start, end = match.span("secret" if regex.groups else 0)
        position = match.start() + 1  # a refused match may overlap a good one
        if _stands_clear(pattern, match) and (not pattern.check or CHECKS[pattern.check](text[start:end])):
            position = end
            yield start, end


def _replaced(text: str, replacements: list[tuple[int, int, str]]) -> str:
    pieces, done = [], 0
    for start, end, replacement in replacements:
        pieces += [text[done:start], replacement]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _stands_clear(pattern: Pattern, match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 2, 0) : match.start()]
    if pattern.anywhere:
        return True
    if pattern.kind == "key":  # a label may end a longer name, as in clientSecret
        return not before or before[-1] not in ALPHANUMERIC or match[0][0].isupper()
    after = match.string[match.end() : match.end() + 5]
    if match[0].lstrip("+").isdigit():  # part of a code, the decimals of a score, or an amount
        return not re.search(r"([0-9A-Za-z₩$€£]|[0-9]\.)$", before) and not re.match(
            r"[0-9A-Za-z]|\.[0-9]|원(?!래|하)", after
        )
    follows_a_number = re.search("[0-9][-.,]$" if " " in match[0] else "[0-9]$", before) or before[-1:].isdigit()
    return not follows_a_number and not re.match(
        "[0-9]|-[0-9a-fA-F]{4}" + "|[A-Za-z]" * before[-1:].isalnum() * before.isascii(), after
    )


def _digits(value: str) -> str:
    return re.sub("[^0-9]", "", value)


def _is_card(value: str) -> bool:
    digits = [int(digit) for digit in reversed(_digits(value))]
    passes_luhn = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    is_years = bool(re.fullmatch(r"((19|20)\d\d[ -]?)+", value))
    return not is_years and (
        (passes_luhn and "2" <= value[0] <= "6") or "-" in value
    )  # a mistyped card is still someone's


def _is_resident_number(value: str) -> bool:
    if not value.isdigit():
        return True
    digits = [int(digit) for digit in value]
    weighted = sum(digit * (2 + place % 8) for place, digit in enumerate(digits[:12]))
    # Thirteen digits that start with 16 to 19 are more often a time in milliseconds.
    is_plausible = not "16" <= value[:2] <= "19" or (digits[6] in (3, 4) and (11 - weighted % 11) % 10 == digits[12])
    return 1 <= digits[6] <= 8 and is_plausible and not value.endswith("00000")


CHECKS: dict[str, Callable[[str], bool]] = {
    "is_card": _is_card,
    "is_resident_number": _is_resident_number,
    "is_international_phone": lambda value: len(_digits(value)) >= 10 and not _digits(value).endswith("000000"),
    "is_password": lambda value: bool(re.search("[A-Za-z]", value) and re.search("[^A-Za-z]", value)),
    # Words joined by dashes, and bare numbers, are not keys.
    "is_random": lambda value: bool(re.search("[A-Za-z]", value) and re.search("[0-9]|[A-Za-z]{16}", value)),
}
