"""Tells when two texts are spellings of one question."""

import hashlib
import re
from collections import Counter


def fingerprint(text: str) -> str:
    """The same for texts that differ only in case, spacing or punctuation."""
    return hashlib.sha256((" ".join(re.findall(r"\w+", text.casefold())) or text).encode()).hexdigest()[:12]


def commonest(texts: list[str]) -> list[tuple[str, int]]:
    """Each distinct text, in its commonest spelling, and how often it comes."""
    spelling: dict[str, str] = {}
    counts = Counter[str]()
    for text, count in Counter(texts).most_common():
        counts[spelling.setdefault(fingerprint(text), text)] += count
    return counts.most_common()
