"""How alike two texts are in meaning. Only this module touches the `patterns` extra, and only when it must."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import Any

import numpy

from rag_quality.errors import ConfigError, first_line
from rag_quality.patterns.grouping.cache import Cache
from rag_quality.patterns.grouping.clustering import Array, Similarities

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# These keep close English intents apart much better. The first is the better, and takes four times as long.
ENGLISH, QUICK_ENGLISH = "sentence-transformers/all-mpnet-base-v2", "sentence-transformers/all-MiniLM-L12-v2"
QUICK_ABOVE = 2000
ENGLISH_WORD = re.compile(r"(?i)\b(the|and|my|you|what|how|why|can|for|this|that|it|with|of|is|to|please)\b")
ENGLISH_SHARE = 0.4  # of texts in Latin letters with such a word, for those to be taken as English
SAVE_EVERY = 2048


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


def meaning(texts: list[str], model: str | None, cache: Cache, tell: Callable[[str], None]) -> Similarities:
    """With no model named, two English texts are compared by the English one, and any others by the multilingual."""
    is_english = numpy.zeros(len(texts), bool) if model else _english(texts)
    english = general = None
    if is_english.any():
        name = QUICK_ENGLISH if is_english.sum() > QUICK_ABOVE else ENGLISH
        found = _embedded(list(compress(texts, is_english)), name, cache, tell)
        english = numpy.zeros((len(texts), found.shape[1]), found.dtype)
        english[is_english] = found
    if not is_english.all():
        # Without a full stop, this model finds nearly all spoken Korean alike.
        general = _embedded([text.rstrip("?.!？。 ") + "." for text in texts], model or MULTILINGUAL, cache, tell)

    def similarities(rows: slice) -> Array:
        found = [vectors[rows] @ vectors.T for vectors in (english, general) if vectors is not None]
        return numpy.where(is_english[rows, None] & is_english, found[0], found[-1])

    return similarities


def _english(texts: list[str]) -> Array:
    is_latin = numpy.array([not any(letter.isalpha() and letter > "ɏ" for letter in text) for text in texts])
    telling = sum(bool(ENGLISH_WORD.search(text)) for text, latin in zip(texts, is_latin, strict=True) if latin)
    return is_latin if telling >= ENGLISH_SHARE * is_latin.sum() else numpy.zeros_like(is_latin)


def _embedded(texts: list[str], name: str, cache: Cache, tell: Callable[[str], None]) -> Array:
    files = Path(name).rglob("*") if Path(name).is_dir() else ()
    prefix = f"{name} {max((file.stat().st_mtime_ns for file in files), default=0)} "
    vectors = {text: cache.get(prefix + text) for text in texts}
    if missing := sorted((text for text, vector in vectors.items() if vector is None), key=len):
        tell(f"Embedding {len(missing):,} questions with {name}…")
        model = _loaded(name)
        for start in range(0, len(missing), SAVE_EVERY):
            batch = missing[start : start + SAVE_EVERY]
            encoded = model.encode(batch, batch_size=64, normalize_embeddings=True, show_progress_bar=False)
            vectors |= {text: vector.astype("float16").tobytes() for text, vector in zip(batch, encoded, strict=True)}
            cache.put({prefix + text: vectors[text] or b"" for text in batch})
    return numpy.array([numpy.frombuffer(vectors[text] or b"", "float16") for text in texts], "float32")


def _loaded(name: str) -> Any:
    for variable in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(variable, "1")
    try:
        from sentence_transformers import SentenceTransformer

        try:  # once the model is here, the hub is not asked again
            return SentenceTransformer(name, local_files_only=True)
        except OSError:
            return SentenceTransformer(name)
    except Exception as error:  # the libraries beneath raise many kinds
        raise ConfigError(
            f"cannot load the embedding model {name}: {first_line(error)}; "
            'name a folder as patterns.model, or set it to "none" to group by wording'
        ) from None
