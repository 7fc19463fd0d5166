"""The store's files on disk: owner-only, ignored by git, and never half made."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def touch_private(file: Path) -> Path:
    """Make it, if it is not there, for its owner alone."""
    os.close(os.open(file, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600))
    return file


@contextmanager
def created_whole(path: Path) -> Iterator[Path]:
    """An owner-only draft that takes the name once it is complete, unless another process got there first."""
    import tempfile  # which the hook seldom needs

    with tempfile.TemporaryDirectory(prefix=f"{path.name}.", suffix=".new", dir=path.parent) as private_folder:
        draft = Path(private_folder) / path.name
        yield draft
        draft.chmod(0o600)
        with suppress(FileExistsError):
            path.hardlink_to(draft)


def prepare_folder(store: Path) -> None:
    is_ours = not store.parent.exists()
    store.parent.mkdir(0o700, parents=True, exist_ok=True)
    ignore_file, pattern = store.with_name(".gitignore"), "/" + re.sub(r"([*?\[\\])", r"\\\1", store.name) + "*"
    ignored = ignore_file.read_bytes() if ignore_file.exists() else b""
    if os.fsencode(pattern) not in ignored.splitlines():
        lines = [pattern, "/.gitignore"] if is_ours else [pattern]
        if ignored and not ignored.endswith(b"\n"):
            lines.insert(0, "")
        with ignore_file.open("ab") as file:
            file.write(os.fsencode("\n".join(lines) + "\n"))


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
