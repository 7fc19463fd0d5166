"""Loads the SQL files and quotes what goes into them."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from importlib.resources import files


@cache
def _template(name: str) -> str:
    return (files("rag_quality.queries") / f"{name}.sql").read_text(encoding="utf-8")


def query(name: str, /, **fragments: object) -> str:
    """The named query with each `{{slot}}` replaced by a fragment of SQL."""
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: str(fragments[slot[1]]), _template(name))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | datetime | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, datetime):
        return f"timestamptz '{value.isoformat()}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
    return repr(value)


def literals(values: Iterable[str | float]) -> str:
    return ", ".join(map(literal, values))


def names_where(conditions: dict[str, str]) -> str:
    """SQL for a list of the names whose condition holds."""
    names = ", ".join(f"case when {sql} then {literal(name)} end" for name, sql in conditions.items())
    return f"list_filter([{names}]::varchar[], lambda name: name is not null)"
