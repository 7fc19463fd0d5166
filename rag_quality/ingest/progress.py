"""What an ingest reports, while it runs and after."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from rag_quality.ingest.mapping import Mapping
from rag_quality.results.ingests import Reject
from rag_quality.store.connection import Store

SHOWN_REJECTS = 20


class Reading(Struct, frozen=True):
    """How one part was understood, and which of its lines were read."""

    mapping: Mapping | None = None
    bookmark: str | None = None
    first_line: int = 1
    modified_at: datetime | None = None


class Listener(Struct, frozen=True):
    """Where messages and the count of rows read so far go. By default, nowhere."""

    tell: Callable[[str], None] = lambda message: None
    progress: Callable[[int], None] = lambda rows: None


def first_rejects(store: Store, table: str) -> list[Reject]:
    rows = store.rows(f"select part, line, id, cause from {table} order by part, line, id limit {SHOWN_REJECTS}")
    return [Reject(*row) for row in rows]
