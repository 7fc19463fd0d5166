"""What an ingest and a prune give."""

from msgspec import Struct

from rag_quality.messages import Note
from rag_quality.results.base import Result, Tabular, tabulate


class Reject(Struct, frozen=True):
    source: str
    line: int | None
    id: str | None
    cause: str

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else f"{self.source}, id {self.id}"
        return f"{place}: {self.cause}"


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
        turns = "turn" if self.texts == 1 else "turns"
        return f"{erased} the text of {self.texts:,} {turns}, and {deleted} {self.turns:,} whole."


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


class RowCounts(Struct, frozen=True):
    """`read` is the sum of the others."""

    read: int = 0
    turns: int = 0
    copies: int = 0  # other versions of a turn, and exact repeats of a span
    attached: int = 0  # spans, events and scores of a turn
    unmatched: int = 0  # those whose turn is not there
    skipped: int = 0
    rejected: int = 0
