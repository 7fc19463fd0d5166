"""Every sentence and label of the reports, from one catalogue."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

DEFAULT_LANGUAGE = "en"


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads((files("rag_quality.messages") / "catalogue.toml").read_text(encoding="utf-8"))


def has_message(key: str) -> bool:
    return key in _catalogue()


def message(key: str, language: str = DEFAULT_LANGUAGE, /, **values: object) -> str:
    """An entry's `one` form is used in English when `count` is 1."""
    entry = _catalogue()[key]
    template: str = entry.get("one", entry["en"]) if language == "en" and values.get("count") == 1 else entry[language]
    return template.format_map({name: value.text(language) if isinstance(value, Note) else value for name, value in values.items()})


class Note:
    """A sentence kept as data until it is known which language to say it in."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

    def text(self, language: str = DEFAULT_LANGUAGE) -> str:
        return message(self.key, language, **self.values)

    __str__ = text

    def __repr__(self) -> str:
        return f"Note({self.text()!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Note) and (self.key, self.values) == (other.key, other.values)

    def __hash__(self) -> int:
        return hash(self.key)
