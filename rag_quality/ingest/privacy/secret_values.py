"""Tells a secret from the words, names and placeholders that stand where one could."""

import re

from rag_quality.ingest.privacy.finding import CLAIMED, compiled
from rag_quality.stand_ins import KEY_IN_LETTERS, SERIAL_PREFIXES

MASKED = rf"{CLAIMED}|{KEY_IN_LETTERS}|^{SERIAL_PREFIXES['key']}[0-9]{{11}}$|@masked\.invalid$"
PLACEHOLDER = r"""(?x)
    (?:[a-z]{2,8}[_-]){0,2} (?:[xX*•●._#?…-]+)              # blanked out
  | <[^<>]*(?:>(?:[@:/].*)?)? | \{.*\} | \{\{.* | \[[A-Za-z _]*\]? | \$[{(].* | \$[A-Z_]+[0-9]? | \$[a-z_]+
  | %\(?\w*\)?s | %[A-Z_]+%
  | (?i: (?:[a-z]{2,4}[_-])? (?:your|insert|replace|enter|placeholder|redacted) [a-z _-]* )
  | (?i: [a-z_-]*[_-]here | n/a )
  | [A-Z_]*_(?:KEY|TOKEN|SECRET|PASSWORD|PASS)              # the name of a variable
  | (?:os|self|this|process|env|config|cfg|settings|request|req|args|user|form|data|secrets|var|params)\.[A-Za-z_].*
  | [A-Za-z_][A-Za-z_.]*[(\[](?:["'].*|[A-Za-z_.]*[)\]]?|[0-9]+\))   # a call or a look-up
  | [a-z_.]{2,}[(\[].*[)\]]
"""
NAME_PART = r"(?:[A-Z]?[a-z]{1,19}(?:[A-Z][a-z]{2,15}){0,5}|[A-Z]{1,15})[0-9]{0,2}|[0-9]{1,4}[a-z]?|[0-9]{8}|"


def is_placeholder(value: str) -> bool:
    """Or masked already."""
    return bool(compiled(MASKED).search(value) or (len(value) < 100 and compiled(PLACEHOLDER).fullmatch(value)))


def is_random(value: str) -> bool:
    """Not a word, a bare number, or a name made of them."""
    parts = re.split("[_./=-]", value)
    is_name = all(compiled(NAME_PART).fullmatch(part) for part in parts)
    is_unpronounceable = len(parts) == 1 and len(value) >= 16 and re.search("[b-df-hj-np-tv-xz]{6}", value.lower())
    return bool(re.search("[A-Za-z]", value) and (not is_name or is_unpronounceable)) and not is_placeholder(value)
