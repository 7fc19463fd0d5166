"""Makes masking callable from SQL."""

import re
from collections.abc import Callable
from functools import lru_cache

from rag_quality.ingest.privacy.escapes import Unescaped
from rag_quality.ingest.privacy.masking import Masked, Masker, replaced, suspect_pattern
from rag_quality.sqltext import literal, literals, query
from rag_quality.stand_ins import SERIAL_PREFIXES
from rag_quality.store.connection import Store

# Placeholders that stand for nobody in particular, and the words that chat messages are made of.
EVERYDAY_IDS = (
    *("admin", "anon", "anonymous", "default", "demo", "guest", "none", "null", "test", "unknown", "true", "false"),
    *("assistant", "human", "model", "system", "text", "tool", "user"),
)
REMEMBERED_TEXTS, SHORT_TEXT = 4096, 500
MASKED = "STRUCT(text VARCHAR, kinds VARCHAR[])"


def define_masking(store: Store) -> None:
    store.define_hashes()
    store.define("mask", _remembering(Masker(store.keys.values)), ["VARCHAR"], MASKED)
    store.define("replace_word", replace_word, ["VARCHAR"] * 3, "VARCHAR")
    slots = {"suspect": literal(suspect_pattern()), "everyday_ids": literals(EVERYDAY_IDS)}
    store.rows(query("privacy/macros", lifetime=store.macro_lifetime, **slots))


def _remembering(masker: Masker) -> Callable[[str], Masked]:
    """Short texts, such as the names of events, come again and again."""
    remembered = lru_cache(REMEMBERED_TEXTS)(masker.mask)
    return lambda text: remembered(text) if len(text) < SHORT_TEXT else masker.mask(text)


def replace_word(text: str, word: str, hashed: str) -> str:
    """Wherever it stands by itself, but for a key of JSON. A number stays a number, so that JSON stays valid."""
    source, replacements = Unescaped(text), []
    for found in _alone(word).finditer(source.text):
        is_bare_number = word.isdigit() and source.text[found.start() - 1 : found.start()] != '"'
        stand_in = f"{SERIAL_PREFIXES['account']}{int(hashed, 16) % 10**11:011}" if is_bare_number else hashed
        replacements.append((source.raw_place(found.start()), source.raw_place(found.end()), stand_in))
    return replaced(text, replacements)


@lru_cache(maxsize=1024)
def _alone(word: str) -> re.Pattern[str]:
    """Only Latin letters and digits lengthen a word, as Korean particles are joined to a name."""
    return re.compile(rf'(?<![A-Za-z0-9])(?<!\d\.){re.escape(word)}(?![A-Za-z0-9]|\.\d|"\s*:)')
