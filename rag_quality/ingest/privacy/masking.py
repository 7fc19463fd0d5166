"""Replaces personal values and credentials with keyed stand-ins. Needs no database."""

import hashlib
import re
import string
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypedDict

from rag_quality.ingest.privacy import addresses, keys, labelled, number_filter, numbers
from rag_quality.ingest.privacy.escapes import ESCAPED_ASCII, Unescaped
from rag_quality.ingest.privacy.finding import CLAIMED, Found
from rag_quality.ingest.privacy.number_checks import digits_of
from rag_quality.stand_ins import PHONE_IN_ITS_LAYOUT, SERIAL_PREFIXES

MOST_ROUNDS = 10


class Masked(TypedDict):
    text: str
    kinds: list[str]


def suspect_pattern() -> str:
    """For RE2: matches every text that `Masker.mask` would change, and few others."""
    return "|".join(
        [ESCAPED_ASCII, *(finder.suspect_pattern() for finder in (keys, labelled, addresses, number_filter))]
    )


class Masker:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def mask(self, text: str) -> Masked:
        """Text that is JSON stays valid, and a masked text is left as it is."""
        kinds: set[str] = set()
        # A stand-in can by chance be a real number, or change how its neighbour reads.
        for _ in range(MOST_ROUNDS):
            source = Unescaped(text)
            found = _find(source)
            if not found:
                break
            kinds.update(each.kind.removeprefix("numeric_") for each in found)
            replacements = (
                (source.raw_place(start), source.raw_place(end), self._stand_in(kind, source.text[start:end]))
                for start, end, kind in found
            )
            text = replaced(text, replacements)
        return {"text": text, "kinds": sorted(kinds)}

    def _stand_in(self, kind: str, value: str) -> str:
        if kind == "key":
            return "masked" + self._letters(value, max(len(value) - 6, 8))
        if kind == "email":
            return f"{self._noise(value.replace('＠', '@').lower(), 6).hex()}@masked.invalid"
        if kind == "ip_address":
            return "masked-ip-" + self._letters(value.lower(), 12)
        value = numbers.with_plain_digits(value)
        identity = re.sub("[^0-9A-Z]", "", value.upper())
        if kind == "iban":
            return "XX00" + self._digits(identity, 16)
        if kind in ("card", "resident_number"):
            return self._in_layout("99", value)
        # A bare JSON number must not gain a leading zero, and a short number has too few digits to tell values apart.
        could_be_json = value.isdigit() and value[0] != "0"
        if (
            kind == "phone"
            and not could_be_json
            and re.fullmatch(PHONE_IN_ITS_LAYOUT, phone := self._in_layout("00", value))
        ):
            return phone
        return SERIAL_PREFIXES[kind.removeprefix("numeric_")] + self._digits(identity, 11)

    def _in_layout(self, prefix: str, value: str) -> str:
        digits = iter(prefix + self._digits(digits_of(value), len(value)))
        return "".join(next(digits) if character in string.digits else character for character in value)

    def _digits(self, identity: str, length: int) -> str:
        return "".join(str(byte % 10) for byte in self._noise(identity, length))

    def _letters(self, identity: str, length: int) -> str:
        return "".join(string.ascii_lowercase[byte % 26] for byte in self._noise(identity, length))

    def _noise(self, identity: str, length: int) -> bytes:
        return hashlib.shake_256(self._key + identity.encode(errors="surrogatepass")).digest(length)


def _find(source: Unescaped) -> list[Found]:
    """In the order of the text. Each finder sees only what those before it left."""
    finders: list[Callable[[str], Iterable[Found]]] = [
        keys.private_keys,
        keys.vendor_keys,
        keys.tokens,
        keys.inline_passwords,
        partial(labelled.labelled_secrets, source=source),
        addresses.emails,
        addresses.ip_addresses,
        numbers.ibans,
        numbers.personal_numbers,
    ]
    unclaimed, found = source.text, []
    for finder in finders:
        if own := _apart(finder(unclaimed)):
            unclaimed = replaced(unclaimed, ((start, end, CLAIMED * (end - start)) for start, end, _ in own))
            found += own
    return _apart(found)


def _apart(found: Iterable[Found]) -> list[Found]:
    """Sorted, and of those that overlap only the first."""
    kept: list[Found] = []
    for each in sorted(found):
        if not kept or kept[-1].end <= each.start:
            kept.append(each)
    return kept


def replaced(text: str, replacements: Iterable[tuple[int, int, str]]) -> str:
    pieces, done = [], 0
    for start, end, replacement in replacements:
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]
