"""SQLite, and any other database whose SQLAlchemy driver is installed."""

import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow
import sqlalchemy

from rag_quality.errors import SourceError
from rag_quality.sources.databases.address import Address

BATCH_ROWS = 512


class AnyDatabase:
    """Knows no functions of the database, so the whole table is read each time."""

    def __init__(self, address: Address) -> None:
        self._connection = self._connect(address)
        self._reading = ExitStack()
        self.table = ""
        self.columns: list[str] = []

    def _connect(self, address: Address) -> sqlalchemy.Connection:
        if address.hosts[1:]:
            raise SourceError("only PostgreSQL and MySQL can be given several hosts")
        return connect(address.url, {})

    def all_columns(self) -> list[tuple[Any, ...]]:
        inspector, found = sqlalchemy.inspect(self._connection), []
        for table in inspector.get_table_names() + inspector.get_view_names():
            with suppress(sqlalchemy.exc.SQLAlchemyError):  # a broken view, or a table that needs an extension
                found += [(table, column["name"]) for column in inspector.get_columns(table)]
        return found

    def choose(self, table: str) -> bool:
        schema, _, name = table.rpartition(".")
        try:
            found = sqlalchemy.inspect(self._connection).get_columns(name, schema or None)
        except sqlalchemy.exc.NoSuchTableError:
            return False
        self._types = {column["name"]: column["type"] for column in found}
        self.columns = list(self._types)
        self.table = ".".join(map(self.quote, table.split(".")))
        return True

    def quote(self, column: str) -> str:
        return self._connection.dialect.identifier_preparer.quote_identifier(column)

    def value(self, column: str) -> str:
        return self.quote(column)

    def hour(self, column: str) -> str:
        is_epoch = isinstance(self._types[column], sqlalchemy.Integer | sqlalchemy.Numeric | sqlalchemy.Float)
        return f"coalesce(substr({self.quote(column)}, 1, {6 if is_epoch else 13}), '')"

    def checksum(self, columns: list[str]) -> str | None:
        return None

    def time(self, column: str) -> str | None:
        return None

    def moment(self, moment: datetime) -> str:
        return f"'{moment:%Y-%m-%d %H:%M:%S.%f}'"

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self._connection.exec_driver_sql(sql)]

    def stream(self, sql: str) -> Iterator[pyarrow.RecordBatch]:
        self._reading.close()
        # It is kept, since whichever thread drops a half-read result has to wait for the rest of it.
        result = self._connection.execution_options(stream_results=True).exec_driver_sql(sql)
        for rows in self._reading.enter_context(result).partitions(BATCH_ROWS):
            columns = [pyarrow.array(map(_as_text, cells), pyarrow.string()) for cells in zip(*rows, strict=True)]
            yield pyarrow.record_batch(columns, names=list(map(str, range(len(columns)))))

    def cancel(self) -> None:
        """SQLAlchemy has no way to."""

    def close(self) -> None:
        with self._connection:
            self._reading.close()


class SQLite(AnyDatabase):
    def _connect(self, address: Address) -> sqlalchemy.Connection:
        file = Path((address.url.database or "").removeprefix("file:"))
        if not file.is_file():
            raise SourceError(f"no such SQLite file: {file}")
        url = sqlalchemy.URL.create("sqlite", database=file.absolute().as_uri(), query={"mode": "ro", "uri": "true"})
        connection = connect(url, {})
        driver: Any = connection.connection.driver_connection
        driver.create_function("crc32", 1, zlib.crc32, deterministic=True)
        driver.text_factory = lambda text: text.decode(errors="replace")
        driver.execute("begin")  # checksums and rows then come from one snapshot
        self._driver = driver
        return connection

    def cancel(self) -> None:
        self._driver.interrupt()

    def hour(self, column: str) -> str:
        name = self.quote(column)
        return f"coalesce(substr({name}, 1, case typeof({name}) when 'text' then 13 else 6 end), '')"

    def checksum(self, columns: list[str]) -> str:
        values = " || ',' || ".join(f"quote({self.quote(column)})" for column in columns)
        return f"sum(crc32(cast({values} as blob)))"

    def time(self, column: str) -> str:
        return f"julianday({self.quote(column)})"

    def moment(self, moment: datetime) -> str:
        return f"julianday({super().moment(moment)})"


def connect(url: sqlalchemy.URL, arguments: dict[str, Any]) -> sqlalchemy.Connection:
    try:
        engine = sqlalchemy.create_engine(url, connect_args=arguments, poolclass=sqlalchemy.NullPool)
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        raise SourceError(f"no driver for {url.drivername} is installed: {error}") from None
    return engine.connect().execution_options(no_parameters=True)


def _as_text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell)
