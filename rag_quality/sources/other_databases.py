"""SQLite, MySQL, MariaDB, and any other database whose SQLAlchemy driver is installed."""

import json
import zlib
from collections.abc import Iterator
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow
import sqlalchemy

from rag_quality.config.model import SourceConfig
from rag_quality.errors import SourceError
from rag_quality.sources.dialect import Address

BATCH_ROWS = 512


class AnyDatabase:
    """Knows no functions of the database, so the whole table is read each time."""

    def __init__(self, address: Address, config: SourceConfig) -> None:
        try:
            engine = sqlalchemy.create_engine(self._url(address), poolclass=sqlalchemy.NullPool)
        except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
            raise SourceError(f"no driver for {address.url.drivername} is installed: {error}") from None
        self._connection = engine.connect().execution_options(no_parameters=True)
        schema, _, table = config.table.rpartition(".")
        try:
            found = sqlalchemy.inspect(self._connection).get_columns(table, schema or None)
        except sqlalchemy.exc.NoSuchTableError:
            self.close()
            raise address.lacks(config.table) from None
        self._types = {column["name"]: column["type"] for column in found}
        self.columns = list(self._types)
        self.table = ".".join(map(self.quote, config.table.split(".")))

    def _url(self, address: Address) -> sqlalchemy.URL:
        return address.url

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
        result = self._connection.execution_options(stream_results=True).exec_driver_sql(sql)
        for rows in result.partitions(BATCH_ROWS):
            columns = [pyarrow.array(map(_as_text, cells), pyarrow.string()) for cells in zip(*rows, strict=True)]
            yield pyarrow.record_batch(columns, names=list(map(str, range(len(columns)))))

    def close(self) -> None:
        self._connection.close()


class SQLite(AnyDatabase):
    def __init__(self, address: Address, config: SourceConfig) -> None:
        super().__init__(address, config)
        driver: Any = self._connection.connection.driver_connection
        driver.create_function("crc32", 1, zlib.crc32, deterministic=True)
        driver.text_factory = lambda text: text.decode(errors="replace")
        driver.execute("begin")  # checksums and rows then come from one snapshot

    def _url(self, address: Address) -> sqlalchemy.URL:
        file = Path((address.url.database or "").removeprefix("file:"))
        if not file.is_file():
            raise SourceError(f"no such SQLite file: {file}")
        return sqlalchemy.URL.create("sqlite", database=file.absolute().as_uri(), query={"mode": "ro", "uri": "true"})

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


class MySQL(AnyDatabase):
    def __init__(self, address: Address, config: SourceConfig) -> None:
        super().__init__(address, config)
        self._connection.rollback()
        for statement in ("set time_zone = '+00:00'", "start transaction with consistent snapshot, read only"):
            self._connection.exec_driver_sql(statement)

    def _url(self, address: Address) -> sqlalchemy.URL:
        if not find_spec("pymysql"):
            raise SourceError("MySQL and MariaDB need a driver: install rag-quality with its `mysql` extra")
        return address.url.set(drivername="mysql+pymysql").update_query_dict({"charset": "utf8mb4"})

    def value(self, column: str) -> str:
        """A TIMESTAMP is an instant, which this session shows in UTC. A DATETIME has no zone."""
        is_instant = isinstance(self._types[column], sqlalchemy.TIMESTAMP)
        return f"concat({self.quote(column)}, '+00:00')" if is_instant else self.quote(column)

    def checksum(self, columns: list[str]) -> str:
        return f"sum(crc32(concat_ws('/', {', '.join(map(self.quote, columns))})))"

    def time(self, column: str) -> str | None:
        return self.quote(column) if isinstance(self._types[column], sqlalchemy.DateTime) else None


def _as_text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell)
