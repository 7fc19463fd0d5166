"""The secrets behind stand-ins and hashes."""

import secrets
import uuid
from pathlib import Path
from typing import NamedTuple

from rag_quality.store.files import existing_key, secret_key


class Keys(NamedTuple):
    values: str  # for stand-ins, users and sessions
    ids: str  # for the ids of turns and cases

    @classmethod
    def of_store(cls, store: Path) -> "Keys":
        key = secret_key(store)
        return cls(key, key)

    @classmethod
    def for_one_off(cls, project_store: Path) -> "Keys":
        """An id that one command prints must find its turn in the next, so that key cannot be random."""
        return cls(secrets.token_hex(16), existing_key(project_store) or f"{uuid.getnode()} {Path.home()}")
