"""A user's own read-only SQL."""

from typing import Any

import duckdb

from rag_quality.errors import UsageError, first_line
from rag_quality.result import Result, Tabular
from rag_quality.rules.facts import define_macros
from rag_quality.store.connection import Store


class Table(Result, frozen=True):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def table(self) -> Tabular:
        return self.columns, self.rows


def run_query(store: Store, sql: str) -> duckdb.DuckDBPyRelation:
    define_macros(store)
    store.rows("set preserve_insertion_order = true; set lock_configuration = true")
    try:
        statements = store.connection.extract_statements(sql)
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            raise UsageError("sql takes one query, which can only read")
        return store.connection.sql(sql)
    except duckdb.Error as error:
        raise UsageError(first_line(error)) from None
