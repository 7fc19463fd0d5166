"""Commands to suggest. Each reads the same sources, config and store as the one that suggests it."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from rag_quality.config.locations import is_url, variable_holding
from rag_quality.errors import without_passwords


class Invocation(Struct, frozen=True):
    """Words for a shell, already quoted."""

    sources: tuple[str, ...] = ()
    baseline: str | None = None
    options: tuple[str, ...] = ()
    can_be_repeated: bool = True  # not if a source was a pipe, or has a password that no variable holds

    @classmethod
    def of(cls, sources: Sequence[str], baseline: str | None, options: Sequence[str]) -> "Invocation":
        words = [_source_word(location) for location in (*sources, *filter(None, [baseline]))]
        if None in words:
            return cls(can_be_repeated=False)
        quoted = tuple(filter(None, words))
        return cls(quoted[: len(sources)], quoted[-1] if baseline else None, tuple(map(shlex.quote, options)))

    def command(self, *start: str, options: Sequence[str] = (), with_baseline: bool = False) -> str | None:
        if not self.can_be_repeated:
            return None
        baseline = ("--baseline", self.baseline) if with_baseline and self.baseline else ()
        words = (*map(shlex.quote, start), *self.sources, *baseline, *map(shlex.quote, options), *self.options)
        return " ".join(("rag-quality", *words))


def typed_path(path: str | os.PathLike[str]) -> str:
    """From the working folder if it lies within that, and never to be taken for an option."""
    whole = Path(path)
    text = str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)
    return f"./{text}" if text.startswith("-") else text


def _source_word(location: str) -> str | None:
    if is_url(location):
        if variable := variable_holding(location):
            return f'"${variable}"'
        return shlex.quote(location) if without_passwords(location) == location else None
    is_pipe = location == "-" or re.match("/(dev|proc)/", location)
    return None if is_pipe else shlex.quote(typed_path(location))
