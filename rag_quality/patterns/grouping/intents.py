"""Picks the way to group, and groups."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Literal

import numpy
from msgspec import Struct

from rag_quality.config.model import LanguageModelConfig, Settings
from rag_quality.patterns.grouping import embeddings, language_model
from rag_quality.patterns.grouping.cache import open_cache
from rag_quality.patterns.grouping.clustering import Array, Similarities, cluster
from rag_quality.patterns.grouping.wording import wording_vectors

MOST_TEXTS = 20_000  # the time grows with their square
WORDING_WEIGHT, MEANING_FLOOR, WORDING_FLOOR = 0.3, 0.41, 0.25
# Shorthand that small models do not know.
SPELLED_OUT = {"pr": "pull request", "prs": "pull requests", "mr": "merge request", "deps": "dependencies"}
SHORTHAND = re.compile(r"\b((?i:prs?|deps)|MR)(?![A-Za-z0-9])")
Method = Literal["wording", "embeddings", "language model"]


class Intent(Struct, frozen=True):
    members: list[int]  # places among the texts
    label: str | None = None


class Grouping(Struct, frozen=True):
    intents: list[Intent]
    method: Method
    notes: list[str]


def group_by_intent(texts: list[str], settings: Settings, store: Path, tell: Callable[[str], None]) -> Grouping:
    """The texts are distinct, the commonest first. Each is in exactly one intent."""
    config, notes = settings.config.patterns, []
    considered = [SHORTHAND.sub(lambda found: SPELLED_OUT[found[0].lower()], text) for text in texts[:MOST_TEXTS]]
    has_model = config.model != "none" and embeddings.is_installed()
    method: Method = "language model" if config.llm.url else "embeddings" if has_model else "wording"
    if method == "wording" and config.model != "none":
        notes.append(
            "Questions are grouped by wording. With the `patterns` extra (pip install '.[patterns]' in the clone), "
            "a local model also groups those that say the same in other words."
        )
    if len(considered) < 2:
        considered, intents = [], []
    elif method == "language model":
        intents = _named(considered, config.llm, store, notes)
    elif method == "embeddings":
        model = config.model and (str(folder) if (folder := settings.resolve(config.model)).is_dir() else config.model)
        with open_cache(store) as cache:
            intents = _clustered(considered, embeddings.meaning(considered, model, cache, tell))
    else:
        intents = _clustered(considered, None)
    if texts[MOST_TEXTS:]:
        notes.append(f"Only the {MOST_TEXTS:,} commonest of {len(texts):,} distinct questions were compared.")
    return Grouping(intents + [Intent([place]) for place in range(len(considered), len(texts))], method, notes)


def _clustered(texts: list[str], meaning: Similarities | None) -> list[Intent]:
    """The most typical member comes first."""
    vectors = wording_vectors(texts)
    transposed = vectors.T.tocsr()

    def similarities(rows: slice) -> Array:
        wording: Array = (vectors[rows] @ transposed).toarray()
        return WORDING_WEIGHT * wording + (1 - WORDING_WEIGHT) * meaning(rows) if meaning else wording

    intents = []
    for members in _places(cluster(len(texts), similarities, MEANING_FLOOR if meaning else WORDING_FLOOR)).values():
        typicality = vectors[members] @ vectors[members].sum(axis=0) if members[2:] else numpy.zeros(len(members))
        intents.append(Intent([members[place] for place in numpy.argsort(-typicality, kind="stable")]))
    return intents


def _named(texts: list[str], config: LanguageModelConfig, store: Path, notes: list[str]) -> list[Intent]:
    """Questions that are worded alike share a call. If there are too many, one stands for them all."""
    room = language_model.capacity(config)
    alike = sorted((intent.members for intent in _clustered(texts, None)), key=len, reverse=True)
    items = [[place] for members in alike for place in members] if len(texts) <= room else alike
    if len(texts) > room:
        notes.append(
            f"To keep within patterns.llm.max_calls, the model saw {min(len(items), room):,} of {len(texts):,} "
            "distinct questions; the others are grouped by wording."
        )
    with open_cache(store) as cache:
        labels = language_model.labels_of([texts[item[0]] for item in items[:room]], config, cache)
    keys = [label or place for place, label in enumerate(labels + [None] * len(items[room:]))]
    return [
        Intent([member for place in places for member in items[place]], key if isinstance(key, str) else None)
        for key, places in _places(keys).items()
    ]


def _places(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places
