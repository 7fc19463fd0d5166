"""One connection to a database, and so one snapshot, for all the tables that are read from it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

from rag_quality.config.model import SourceConfig
from rag_quality.errors import SourceError
from rag_quality.sources.databases.address import Address
from rag_quality.sources.databases.dialect import Dialect
from rag_quality.sources.databases.tables import NAME_IT, USUAL_TABLE, only_plausible_table
from rag_quality.sources.databases.waiting import DriverThread

if TYPE_CHECKING:
    import pyarrow

UNTRUSTED = re.compile("certificate verify failed(?!: (IP address|Hostname))")


class Database:
    """It connects when first used. Whatever may wait for the server goes through here, so that Ctrl-C can end it."""

    def __init__(self, url: str) -> None:
        self._address, self._thread = Address(url), DriverThread()
        self._connected: Dialect | None = None
        self.name = self._address.safe

    def open(self, config: SourceConfig) -> tuple[str, Dialect]:
        """The named table, or else the usual one, or else the only one that looks like traces."""
        with self._naming_failures(self.name):
            return self._thread.call(partial(self._open, config))

    def fetch(self, dialect: Dialect, sql: str) -> list[tuple[Any, ...]]:
        with self._naming_failures(f"{dialect.table} in {self.name}"):
            return self._thread.call(partial(dialect.fetch, sql))

    def stream(self, dialect: Dialect, sql: str) -> Iterator["pyarrow.RecordBatch"]:
        with self._naming_failures(f"{dialect.table} in {self.name}"):
            yield from self._thread.iterate(dialect.stream(sql))

    def close(self) -> None:
        dialect, self._connected = self._connected, None
        if dialect:
            self._thread.finish(dialect.cancel, dialect.close)
        self._thread.stop()

    def _open(self, config: SourceConfig) -> tuple[str, Dialect]:
        self._connected = self._connected or self._connect(config)
        dialect, table = copy(self._connected), config.table  # the copy shares the connection
        if table is None:
            if dialect.choose(USUAL_TABLE):
                return USUAL_TABLE, dialect
            table = only_plausible_table(self.name, dialect.all_columns(), config)
        if not dialect.choose(table):
            raise SourceError(f"{self.name} has no table {table}; {NAME_IT}")
        return table, dialect

    def _connect(self, config: SourceConfig) -> Dialect:
        if self._address.backend == "postgresql":
            from rag_quality.sources.databases.postgres import Postgres

            return Postgres(self._address, config)
        from rag_quality.sources.databases.mysql import MySQL
        from rag_quality.sources.databases.others import AnyDatabase, SQLite

        known = {"sqlite": SQLite, "mysql": MySQL, "mariadb": MySQL}
        return known.get(self._address.backend, AnyDatabase)(self._address)

    @contextmanager
    def _naming_failures(self, what: str) -> Iterator[None]:
        try:
            yield
        except SourceError:
            raise
        except Exception as error:  # every driver has error classes of its own
            cause = self._address.scrub(" ".join(str(getattr(error, "orig", error)).split()))
            if UNTRUSTED.search(cause):
                cause += "; name the server's CA certificate in the URL, as sslrootcert=FILE"
            raise SourceError(f"cannot read {what}: {cause}") from None
