"""Writes a file whole or not at all."""

import os
import shutil
from pathlib import Path

from rag_quality.errors import UsageError


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never half of either."""
    target = path.resolve()
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else target.with_name(f".{target.name}.{os.getpid()}.new")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(text.encode())
        if not is_device:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_device and draft.exists():
            draft.unlink()
