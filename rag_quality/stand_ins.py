"""What masked values look like. The patterns suit both Python and RE2."""

import re

# By the kind of value that was masked.
SHAPES = {
    "email": r"[0-9a-f]{12}@masked\.invalid",
    "key": r"masked[a-z]{8,}",
    "phone": r"[+(]?\b0\W{0,2}0(?:[ ().–-]{0,3}\d){7,}",
    "card": r"\b99(?:[ ().–-]{0,3}\d){7,}",
    "resident_number": r"\b99(?:[ ().–-]{0,3}\d){7,}",
}
ANY_STAND_IN = "|".join(dict.fromkeys(SHAPES.values()))
NAMES = {"email": "[email]", "key": "[key]"}


def shows(kind: str, text: str) -> bool:
    return bool(re.search(SHAPES[kind], text, re.ASCII))


def named_masks(text: str | None) -> str | None:
    """A stand-in could be taken for a real value, and differs from one store's key to the next."""
    for kind, shape in SHAPES.items():
        text = text and re.sub(shape, NAMES.get(kind, "[number]"), text, flags=re.ASCII)
    return text
