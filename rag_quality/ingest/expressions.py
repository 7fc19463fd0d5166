"""The SQL expressions of `[source.columns]`, each made a macro over the text of the columns that it names."""

import re
from itertools import islice, product

import duckdb

from rag_quality.errors import ConfigError, first_line
from rag_quality.rules.parsing import enclosed, parse_all
from rag_quality.sources.fields import NUMBER_FIELDS
from rag_quality.sqltext import identifier
from rag_quality.store.connection import Store

# Each way to read a column's text, with a value to try it on.
READINGS = {
    "{}": "'1'",
    "try_cast({} as double)": "'1'",
    "parsed_time({})": "'2026-01-01'",
    "try_cast({} as json)": "'{}'",
    "loose_events(try(from_json({}, '[\"json\"]')))": "'[]'",
}
MOST_TRIES = 256


def is_name(sql: str) -> bool:
    """Of a column, or of a value nested in one."""
    return bool(re.fullmatch(r'[^\W\d]\w*(\.\w+)*|"[^"]+"', sql))


def define_expressions(store: Store, overrides: dict[str, str]) -> dict[str, list[str]]:
    """Define the macro `source_<field>` for each, and return its columns. Call outside a transaction."""
    expressions = {field: sql for field, sql in overrides.items() if not is_name(sql)}
    if not expressions:
        return {}
    parsed = parse_all(store, [(f"source.columns.{field}", sql) for field, sql in expressions.items()])
    columns = {field: sorted(found.spellings) for field, found in zip(expressions, parsed, strict=True)}
    for field, sql in expressions.items():
        _define(store, field, sql, columns[field])
    return columns


def _define(store: Store, field: str, sql: str, columns: list[str]) -> None:
    """CSV has no types, so each column is read in the first way that the expression accepts."""
    names, errors = list(map(identifier, columns)), []
    readings = sorted(READINGS, key=lambda reading: field in NUMBER_FIELDS and "double" not in reading)
    # DuckDB would take a number for JSON too, and find nothing in it.
    options = [["{}"] if _is_read_as_json(column, sql) else readings for column in columns]
    for chosen in islice(product(*options), MOST_TRIES):
        arguments = ", ".join(reading.format(name) for reading, name in zip(chosen, names, strict=True))
        samples = ", ".join(READINGS[reading] for reading in chosen)
        try:
            store.rows(f"create or replace temp macro typed_{field}({', '.join(names)}) as {enclosed(sql)}")
            store.rows(f"create or replace temp macro source_{field}({', '.join(names)}) as typed_{field}({arguments})")
            store.rows(f"select source_{field}({samples}) limit {int(field in NUMBER_FIELDS)}")
            return
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            errors.append(first_line(error))
    raise ConfigError(f"source.columns.{field}: {errors[0]}")


def _is_read_as_json(column: str, sql: str) -> bool:
    name = rf'(?<![\w.])"?{re.escape(column)}"?'
    return bool(re.search(rf"{name}\s*(::\s*json\b|->)|\bjson_\w+\(\s*{name}", sql, re.IGNORECASE))
