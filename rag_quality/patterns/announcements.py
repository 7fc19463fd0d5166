"""Remembers which patterns went to the webhook, by hashes and turn ids and never by text."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from rag_quality.errors import StoreError
from rag_quality.results.patterns import Pattern
from rag_quality.store.files import created_whole, prepare_folder
from rag_quality.writing import write_whole

PER_MESSAGE = 25


class Announced(msgspec.Struct, frozen=True):
    fingerprints: set[str] = set()
    turn_ids: set[str] = set()  # one for each pattern, by which it is known again in other words


def announced(store: Path) -> Announced:
    try:
        return msgspec.json.decode(_file(store).read_bytes(), type=Announced)
    except FileNotFoundError:
        return Announced()
    except msgspec.DecodeError:
        raise StoreError(f"{_file(store)} is damaged; delete it, and each pattern is sent once more") from None


def announce(store: Path, patterns: list[Pattern], send: Callable[[list[Pattern]], None]) -> int:
    new = [pattern for pattern in patterns if pattern.is_new]
    _note(store, [], [pattern for pattern in patterns if not pattern.is_new])
    for start in range(0, len(new), PER_MESSAGE):
        send(batch := new[start : start + PER_MESSAGE])
        _note(store, batch, [])
    return len(new)


def _note(store: Path, sent: list[Pattern], again: list[Pattern]) -> None:
    """`again` were sent earlier, and may have new wordings."""
    before = announced(store)
    after = Announced(
        before.fingerprints.union(*(pattern.fingerprints for pattern in sent + again)),
        before.turn_ids | {pattern.turn_ids[-1] for pattern in sent},
    )
    prepare_folder(store)
    if not _file(store).exists():
        with created_whole(_file(store)) as draft:
            draft.write_text("{}")
    write_whole(_file(store), msgspec.json.encode(after, order="deterministic").decode())


def _file(store: Path) -> Path:
    return store.with_name(store.name + ".notified")
