"""Makes masking callable from SQL."""

import json
import re
from functools import lru_cache

from rag_quality.ingest.privacy.masking import Masked, Masker, suspect_pattern
from rag_quality.sqltext import literal, literals, query
from rag_quality.store.connection import Store

# Placeholders that stand for nobody in particular, and the words that chat messages are made of.
EVERYDAY_IDS = (
    *("admin", "anon", "anonymous", "default", "demo", "guest", "none", "null", "test", "unknown", "true", "false"),
    *("assistant", "human", "model", "system", "text", "tool", "user"),
)
CODE = r"u(?!00(?:[01].|22|5[cC]))[0-9a-fA-F]{4}"
# In JSON that is nested in a string of JSON, each level doubles the backslashes.
ESCAPES = re.compile(rf"(?<!\\)(\\{{8}}|\\{{4}}|\\{{1,2}}){CODE}(?:\1{CODE}|[ ,.])*")
MASKED = "STRUCT(text VARCHAR, kinds VARCHAR[])"


def define_masking(store: Store) -> None:
    masker = Masker(store.keys.values)
    store.define_hashes()
    store.define("mask", lambda text: _mask(masker, text), ["VARCHAR"], MASKED)
    store.define("unescape", unescape, ["VARCHAR"], "VARCHAR")
    store.define("replace_word", replace_word, ["VARCHAR"] * 3, "VARCHAR")
    slots = {"suspect": literal(suspect_pattern()), "everyday_ids": literals(EVERYDAY_IDS)}
    store.rows(query("privacy/macros", lifetime=store.macro_lifetime, **slots))


def unescape(text: str) -> str:
    """Spells out the characters that JSON may hold as they are, so it stays valid."""

    def spelled(run: re.Match[str]) -> str:
        characters: str = json.loads('"' + run[0].replace(run[1], "\\") + '"')
        return characters.encode(errors="replace").decode()  # half of an emoji is not valid text

    return ESCAPES.sub(spelled, text)


def _mask(masker: Masker, text: str) -> Masked:
    masked = masker.mask(unescape(text))
    return masked if masked["kinds"] else {"text": text, "kinds": []}


def replace_word(text: str, word: str, hashed: str) -> str:
    """Wherever it stands by itself, but for a key of JSON. A number stays a number, so that JSON stays valid."""
    text = unescape(text)

    def replacement(found: re.Match[str]) -> str:
        is_bare_number = word.isdigit() and text[found.start() - 1 : found.start()] != '"'
        return f"99{int(hashed, 16) % 10**10:010}" if is_bare_number else hashed

    return _alone(word).sub(replacement, text)


@lru_cache(maxsize=1024)
def _alone(word: str) -> re.Pattern[str]:
    """Only Latin letters and digits lengthen a word, as Korean particles are joined to a name."""
    before = r"(?:(?<![A-Za-z0-9\\])|(?<=\\[nrt]))(?<!\d\.)"
    return re.compile(rf'{before}{re.escape(word)}(?![A-Za-z0-9]|\.\d|\\*"\s*:)')
