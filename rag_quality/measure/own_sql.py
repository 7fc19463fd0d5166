"""A user's own read-only SQL."""

import duckdb

from rag_quality.errors import UsageError, first_line
from rag_quality.store.connection import Store
from rag_quality.store.facts.refresh import define_macros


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
