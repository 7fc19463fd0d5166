"""Finds the table of traces when none is named."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rag_quality.config.model import SourceConfig
from rag_quality.errors import SourceError
from rag_quality.sources.fields import candidates
from rag_quality.sources.span_formats import span_format

USUAL_TABLE = "rag_traces"
NAME_IT = "name yours with source.table, or with `init --table`"
MOST_LISTED = 20
# Any table may have an id, a status and a time. Two of these make it likely to be about a model's work.
TELLING_FIELDS = ("route", "model", "prompt_version", "duration_ms", "input_tokens", "output_tokens", "events")


def only_plausible_table(database: str, all_columns: Iterable[tuple[str, ...]], config: SourceConfig) -> str:
    """`all_columns` has pairs of a table and a column."""
    tables = defaultdict(list)
    for table, column in all_columns:
        if table != config.events.table:
            tables[table].append(column)
    plausible = [table for table, columns in tables.items() if _holds_traces(columns, config)]
    if not plausible and len(tables) == 1:  # a test run needs no times, but nor does a list of FAQs have any
        plausible = [table for table, columns in tables.items() if _has("answer", columns, config)]
    if len(plausible) == 1:
        return plausible[0]
    if plausible:
        raise SourceError(f"{database} has several tables that may hold traces: {_listed(plausible)}; {NAME_IT}")
    if tables:
        raise SourceError(f"{database} has no table that looks like traces among {_listed(tables)}; {NAME_IT}")
    raise SourceError(f"{database} has no table that this user may read")


def _holds_traces(columns: list[str], config: SourceConfig) -> bool:
    if spans := span_format(columns, config.events):
        return spans not in ("events", "scores")  # those belong to the turns of another table
    has_text = _has("question", columns, config) or _has("answer", columns, config)
    telling = sum(_has(field, columns, config) for field in TELLING_FIELDS)
    return _has("started_at", columns, config) and (has_text or telling >= 2)


def _has(field: str, columns: list[str], config: SourceConfig) -> bool:
    expression = config.columns.get(field, "")
    is_mapped = any(re.search(rf"\b{re.escape(column)}\b", expression, re.IGNORECASE) for column in columns)
    return is_mapped or bool(candidates(field, columns, config.columns))


def _listed(tables: Iterable[str]) -> str:
    names = sorted(tables)
    more = f" and {len(names) - MOST_LISTED} more" if names[MOST_LISTED:] else ""
    return ", ".join(names[:MOST_LISTED]) + more
