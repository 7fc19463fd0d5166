"""Every sentence and label of the reports, from one catalogue."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def catalogue() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("rag_quality.messages") / "catalogue.toml").read_text(encoding="utf-8"))


class Note:
    """A sentence kept as data until it is known which language to say it in."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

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
        filled = {name: self.note(value) if isinstance(value, Note) else value for name, value in values.items()}
        return entry["one" if is_singular else self.language].format_map(filled)

    def note(self, note: Note) -> str:
        return self(note.key, **note.values)
