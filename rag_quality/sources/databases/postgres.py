"""PostgreSQL through ADBC, which hands rows over as Arrow without making a Python object of each cell."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from typing import Any

import adbc_driver_manager as adbc
import adbc_driver_postgresql
import pyarrow

from rag_quality.config.model import SourceConfig
from rag_quality.sources.base import BATCH_BYTES
from rag_quality.sources.databases.address import Address
from rag_quality.sources.databases.postgres_url import libpq_uri, local_settings, names_schema
from rag_quality.sqltext import identifier, literal, query

ZONED, ZONELESS = "timestamp with time zone", "timestamp without time zone"
SENT_AS_THEY_ARE = {"smallint", "integer", "bigint", "double precision", "boolean"}


class Postgres:
    def __init__(self, address: Address, config: SourceConfig) -> None:
        self._zone_is_given = config.timezone is not None
        self._names_schema = names_schema(address)
        self.table = ""
        self.columns: list[str] = []
        with ExitStack() as handles:
            database = handles.enter_context(adbc_driver_postgresql.connect(libpq_uri(address)))
            self._connection = handles.enter_context(adbc.AdbcConnection(database))
            self._reading = handles.enter_context(ExitStack())
            with adbc.AdbcStatement(self._connection) as statement:
                for sql in query("sources/postgres_begin").split(";")[:-1]:
                    statement.set_sql_query(sql)
                    statement.execute_update()
            for name, value in local_settings(address).items():
                self.fetch(f"select set_config({literal(name)}, {literal(value)}, true)")
            self._handles = handles.pop_all()

    def all_columns(self) -> list[tuple[Any, ...]]:
        return self.fetch(query("sources/postgres_tables", in_any_schema=not self._names_schema))

    def choose(self, table: str) -> bool:
        self.table = ".".join(map(identifier, table.split(".")))
        self._types: dict[str, str] = dict(self.fetch(query("sources/postgres_columns", table=literal(self.table))))
        self.columns = list(self._types)
        return bool(self.columns)

    def cancel(self) -> None:
        self._connection.cancel()  # or else the server would go on waiting for a lock after the client has gone

    def close(self) -> None:
        self._handles.close()

    def quote(self, column: str) -> str:
        return identifier(column)

    def value(self, column: str) -> str:
        kind, name = self._types[column], identifier(column)
        if kind == ZONELESS and not self._zone_is_given:
            return f"{name}::timestamptz::text"  # it was written in the database's own zone
        if kind.endswith("[]"):
            return f"to_json({name})::text"
        return name if kind in SENT_AS_THEY_ARE else f"{name}::text"

    def hour(self, column: str) -> str:
        is_epoch = self._types[column] in (*SENT_AS_THEY_ARE, "numeric")
        return f"coalesce(left({identifier(column)}::text, {6 if is_epoch else 13}), '')"

    def checksum(self, columns: list[str]) -> str:
        return f"sum(hashtextextended(row({', '.join(map(identifier, columns))})::text, 0))::text"

    def time(self, column: str) -> str | None:
        return identifier(column) if self._types[column] in (ZONED, ZONELESS) else None

    def moment(self, moment: datetime) -> str:
        return literal(moment)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        columns = ([cells.to_pylist() for cells in batch.columns] for batch in self.stream(sql))
        return [row for batch in columns for row in zip(*batch, strict=True)]

    def stream(self, sql: str) -> Iterator[pyarrow.RecordBatch]:
        self._reading.close()  # a reading that failed half-way has left its statement open
        statement = self._reading.enter_context(adbc.AdbcStatement(self._connection))
        statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(BATCH_BYTES)})
        statement.set_sql_query(sql)
        yield from self._reading.enter_context(pyarrow.RecordBatchReader.from_stream(statement.execute_query()[0]))
