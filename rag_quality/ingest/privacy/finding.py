"""What the finders of personal values share."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

CLAIMED = "\0"  # covers what an earlier finder took


class Found(NamedTuple):
    start: int
    end: int
    kind: str = "key"


@cache
def table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("masking.toml").read_text(encoding="utf-8"))


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiles on first use, as the hook has no time to compile patterns that its prompt does not need."""
    return re.compile(pattern)


@cache
def words(name: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in table()["words"][name].split(","))


@cache
def any_word(*names: str, ending: str = "[a-z]*") -> str:
    """A pattern for the words of these lists. `ending` is what a star stands for."""
    return one_of((word for name in names for word in words(name)), ending)


def one_of(listed: Iterable[str], ending: str = "") -> str:
    longest_first = "|".join(sorted(set(listed), key=lambda word: (-len(word), word)))
    return "(?:" + longest_first.replace(".", r"\.").replace(" ", "[ _-]?").replace("*", ending) + ")"


def lowered(text: str) -> str:
    """Of the same length, which one Turkish letter would otherwise change."""
    return text.replace("İ", "ı").lower()


def starts_a_word(text: str, place: int) -> bool:
    """Also within a name such as clientSecret, and anywhere in a script that has no capitals."""
    before, first = text[place - 1 : place], text[place]
    return first.lower() == first.upper() or not (before.isupper() or (before.islower() and first.islower()))
