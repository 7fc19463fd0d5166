"""Work that a second run can reuse, filed under a hash of what it was made from."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rag_quality.errors import StoreError
from rag_quality.store.files import cache_file, prepare_folder, touch_private

KEPT_DAYS = 7


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> bytes | None:
        row = self._database.execute("select value from work where key = ?", [_digest(key)]).fetchone()
        return bytes(row[0]) if row else None

    def put(self, values: dict[str, bytes]) -> None:
        with self._database:
            rows = ((_digest(key), value) for key, value in values.items())
            self._database.executemany("insert or replace into work values (?, ?, julianday())", rows)


@contextmanager
def open_cache(store: Path) -> Iterator[Cache]:
    path = cache_file(store)
    try:
        prepare_folder(store)
        with closing(sqlite3.connect(touch_private(path), timeout=60)) as database:
            database.executescript(
                "pragma secure_delete = on;"
                "create table if not exists work (key blob primary key, value blob, made real);"
                f"delete from work where made < julianday() - {KEPT_DAYS};"
            )
            yield Cache(database)
    except sqlite3.Error as error:
        raise StoreError(f"cannot use the cache {path}: {error}; it is safe to delete") from None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
