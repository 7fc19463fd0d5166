"""Every sentence and label of the reports, in each language."""

import tomllib
from functools import cache
from importlib.resources import files

from msgspec import Struct


@cache
def catalogue() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("rag_quality.messages") / "catalogue.toml").read_text(encoding="utf-8"))


class Phrase(Struct, frozen=True, forbid_unknown_fields=True):
    """Words that are kept with what they describe, and not in the catalogue."""

    en: str
    ko: str


class Note:
    """A sentence kept as data until it is known which language to say it in."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

    @property
    def is_warning(self) -> bool:
        return catalogue()[self.key].get("mood") == "warning"

    def is_like(self, other: "Note") -> bool:
        """Whether it is the same sentence, whatever fills its blanks."""
        return self.key == other.key

    def __str__(self) -> str:
        return Words().note(self)

    def __repr__(self) -> str:
        return f"Note({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Note) and (self.key, self.values) == (other.key, other.values)

    def __hash__(self) -> int:
        return hash(self.key)


class Words:
    """Says things in one language."""

    def __init__(self, language: str = "en") -> None:
        self.language = language

    def __call__(self, key: str, /, **values: object) -> str:
        entry = catalogue()[key]
        is_singular = self.language == "en" and values.get("count") == 1 and "one" in entry
        filled = {
            name: self.text(value) if isinstance(value, Note | Phrase) else value for name, value in values.items()
        }
        return entry["one" if is_singular else self.language].format_map(filled)

    def note(self, note: Note) -> str:
        return self(note.key, **note.values)

    def text(self, wording: Note | Phrase | str) -> str:
        if isinstance(wording, Note):
            return self.note(wording)
        if isinstance(wording, Phrase):
            return str(getattr(wording, self.language))
        return wording
