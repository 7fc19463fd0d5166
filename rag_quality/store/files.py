"""The store's files on disk: owner-only, ignored by git, and never half made."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def owner_only() -> Iterator[None]:
    """DuckDB makes its log and spill files itself, so only the umask reaches them."""
    previous = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(previous)


@contextmanager
def created_whole(path: Path) -> Iterator[Path]:
    """A draft that takes the name once it is complete, unless another process got there first."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.new")
    try:
        yield draft
        with suppress(FileExistsError):
            path.hardlink_to(draft)
    finally:
        for leftover in (draft, draft.with_name(draft.name + ".wal")):
            leftover.unlink(missing_ok=True)


def prepare_folder(store: Path) -> None:
    is_ours = not store.parent.exists()
    store.parent.mkdir(parents=True, exist_ok=True)
    ignore_file, pattern = store.with_name(".gitignore"), "/" + re.sub(r"([*?\[\\])", r"\\\1", store.name) + "*"
    ignored = ignore_file.read_bytes() if ignore_file.exists() else b""
    if os.fsencode(pattern) not in ignored.splitlines():
        lines = [pattern, "/.gitignore"] if is_ours else [pattern]
        with ignore_file.open("ab") as file:
            file.write(b"\n" * (ignored[-1:] not in b"\n") + os.fsencode("\n".join(lines) + "\n"))


def cache_file(store: Path) -> Path:
    """What was worked out from the store's text. It goes whenever any text does."""
    return store.with_name(store.name + ".cache")


def secret_key(store: Path) -> str:
    """Kept beside the store, not in it, so that the store alone does not let anyone test guesses at masked values."""
    key_file = _key_file(store)
    if not key_file.exists():
        with created_whole(key_file) as draft:
            draft.write_text(secrets.token_hex(16), encoding="ascii")
    return key_file.read_text(encoding="ascii").strip()


def existing_key(store: Path) -> str | None:
    return secret_key(store) if _key_file(store).exists() else None


def _key_file(store: Path) -> Path:
    return store.with_name(store.name + ".key")
