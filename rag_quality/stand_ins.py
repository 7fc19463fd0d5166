"""What masked values look like. The patterns suit both Python and RE2."""

import re

JSON_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|[bfnrt])"
# Most long runs of digits are part of a hash or the decimals of a score.
BEFORE_A_NUMBER = rf"(?:^|[^0-9A-Za-z.]|(?:^|[^0-9])\.|{JSON_ESCAPE}\.?)"
NEXT_DIGIT = r"(?:[ ()./-]{0,3}[0-9])"
PHONE_WITH_A_PLUS = rf"\+ ?0[ ()./-]{{0,3}}0{NEXT_DIGIT}{{7,14}}"
PHONE_IN_ITS_LAYOUT = rf"{PHONE_WITH_A_PLUS}|\(?0[ ()-]{{0,3}}0{NEXT_DIGIT}{{7,14}}"
PHONE_IN_THREE_GROUPS = r"\(?00[0-9]{0,2}[ .)-]{1,3}[0-9]{3,4}[ .-]{1,3}[0-9]{4}"
# A number that cannot keep its layout becomes one of these prefixes and eleven digits.
SERIAL_PREFIXES = {"phone": "9900", "national_id": "9901", "account": "9902", "key": "9903"}
KEY_IN_LETTERS = r"masked[a-z]{8,}"


def _number(clear: str, grouped: str = "") -> str:
    """Only a `grouped` number may touch a word. With no look-behind in RE2, groups capture the text before it."""
    return f"({BEFORE_A_NUMBER})(?:{clear})" + (f"|([^0-9])(?:{grouped})" if grouped else "")


def _serial(kind: str) -> str:
    return SERIAL_PREFIXES[kind] + "[0-9]{11}"


PHONE = _number(f"{PHONE_IN_ITS_LAYOUT}|{_serial('phone')}", f"{PHONE_IN_THREE_GROUPS}|{_serial('phone')}")
FOUR_FOURS = r"99[0-9]{2}(?:[ .-]{1,3}[0-9]{4}){3}(?: [0-9]{3}\b)?"
CARD_OR_RESIDENT_NUMBER = _number(
    f"{FOUR_FOURS}|99{NEXT_DIGIT}{{11,17}}", f"{FOUR_FOURS}|99(?:[0-9]{{2}}){{1,2}}[ .-]{{1,3}}{NEXT_DIGIT}{{7,15}}"
)
# By the kind of value that was masked.
SHAPES = {
    "email": r"[0-9a-f]{12}@masked\.invalid",
    "key": f"{KEY_IN_LETTERS}|{_number(_serial('key'))}",
    "ip_address": r"masked-ip-[a-z]{12}",
    "iban": r"XX00[0-9]{16}",
    "phone": f"{PHONE_WITH_A_PLUS}|{PHONE}",
    "national_id": _number(_serial("national_id")),
    "account": _number(_serial("account")),
    "card": CARD_OR_RESIDENT_NUMBER,
    "resident_number": CARD_OR_RESIDENT_NUMBER,
}
ANY_STAND_IN = "|".join(dict.fromkeys(SHAPES.values()))
NAMES = {"email": "[email]", "key": "[key]", "ip_address": "[ip address]"}


def shows(kind: str, text: str) -> bool:
    return bool(re.search(SHAPES[kind], text))


def named_masks(text: str | None) -> str | None:
    """A stand-in could be taken for a real value, and differs from one store's key to the next."""
    for kind, shape in SHAPES.items():
        text_before = "".join(rf"\g<{group + 1}>" for group in range(re.compile(shape).groups))
        text = text and re.sub(shape, text_before + NAMES.get(kind, "[number]"), text)
    return text
