"""What an ingest reports, while it runs and after."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from rag_quality.ingest.mapping import Mapping
from rag_quality.messages import Note
from rag_quality.result import Result, Tabular, tabulate
from rag_quality.store.connection import Store

SHOWN_REJECTS = 20


class Reject(Struct, frozen=True):
    source: str
    line: int | None
    id: str | None
    cause: str

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else f"{self.source}, id {self.id}"
        return f"{place}: {self.cause}"


class Reading(Struct, frozen=True):
    """How one part was understood, and which of its lines were read."""

    mapping: Mapping | None = None
    bookmark: str | None = None
    first_line: int = 1
    modified_at: datetime | None = None


class Pruned(Result, frozen=True):
    texts: int = 0  # turns that lost their text
    turns: int = 0  # turns that were deleted
    dry_run: bool = False

    @property
    def is_any(self) -> bool:
        return bool(self.texts or self.turns)

    def table(self) -> Tabular:
        return tabulate(Pruned, [self])

    def __str__(self) -> str:
        erased, deleted = ("Would erase", "delete") if self.dry_run else ("Erased", "deleted")
        return f"{erased} the text of {self.texts:,} turn{'s' * (self.texts != 1)}, and {deleted} {self.turns:,} whole."


class Ingested(Result, frozen=True):
    added: int = 0
    updated: int = 0
    repeated: int = 0  # rows that were copies, or older versions, of a turn
    rejected: int = 0
    parts_read: int = 0
    parts_unchanged: int = 0
    rejects: list[Reject] = []  # the first few
    notes: list[Note] = []

    def table(self) -> Tabular:
        return tabulate(Reject, self.rejects)

    def reject_lines(self) -> list[str]:
        unlisted = self.rejected - len(self.rejects)
        more = [f"… and {unlisted:,} more; after an ingest, the table `rejects` has them all"] if unlisted else []
        return [f"Rejected {reject}" for reject in self.rejects] + more


class Listener(Struct, frozen=True):
    """Where messages and the count of rows read so far go. By default, nowhere."""

    tell: Callable[[str], None] = lambda message: None
    progress: Callable[[int], None] = lambda rows: None


def first_rejects(store: Store, table: str) -> list[Reject]:
    rows = store.rows(f"select part, line, id, cause from {table} order by part, line, id limit {SHOWN_REJECTS}")
    return [Reject(*row) for row in rows]
