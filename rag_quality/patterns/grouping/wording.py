"""How alike two texts are in their letters."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy
from scipy import sparse

from rag_quality.patterns.grouping.clustering import unit_rows

GRAM_SIZES = (3, 4, 5)


def wording_vectors(texts: list[str]) -> Any:
    """A unit row for each text: TF-IDF of the runs of letters in its words."""
    places: dict[str, int] = {}
    columns: list[int] = []
    counts: list[int] = []
    ends = [0]
    for text in texts:
        grams = Counter(_grams(text))
        columns += [places.setdefault(gram, len(places)) for gram in grams]
        counts += grams.values()
        ends.append(len(columns))
    rarity = 1 + numpy.log((1 + len(texts)) / (1 + numpy.bincount(columns)))
    return unit_rows(sparse.csr_array(((1 + numpy.log(counts)) * rarity[columns], columns, ends))).astype("float32")


def _grams(text: str) -> list[str]:
    # Decomposed, a Korean stem is the same letters whatever ending is fused onto it.
    words = [f" {word} " for word in re.findall(r"\w+", unicodedata.normalize("NFD", text.casefold()))]
    return [word[at : at + size] for word in words for size in GRAM_SIZES for at in range(len(word) - size + 1)] or [
        text
    ]
