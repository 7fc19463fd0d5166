"""What every source gives to an ingest."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    import pyarrow

    from rag_quality.sources.bookmarks import Bookmark
    from rag_quality.sources.span_formats import SpanFormat

MAX_ROW_BYTES = 16 * 2**20
MAX_NESTING = 5000
BATCH_BYTES = 2 * 2**20
TOO_LONG = f"longer than the limit of {MAX_ROW_BYTES >> 20} MB"

# Every batch starts with these: the part that a row is from, its line there, and why it is unreadable.
PART, LINE, PROBLEM = "#part", "#line", "#problem"
ABSENT = "#absent"  # in a table whose columns changed over time: those that a row does not have


class ReadAgain(Exception):
    """A later row showed more about the source than its first rows did. That is noted, and the ingest starts again."""


class Rows(Struct, frozen=True):
    """Rows of one shape. With `is_json`, each is a JSON object in the column `json`, and `columns` is a sample."""

    origin: str
    columns: list[str]
    batches: Callable[[], Iterator["pyarrow.RecordBatch"]]
    is_json: bool = False
    is_spreadsheet: bool = False  # a workbook, or CSV with semicolons: its numbers may be in any country's notation
    parts: list[str] = []
    spans: "SpanFormat | None" = None  # None: each row is a turn
    bookmarks: dict[str, "Bookmark"] = {}  # by part; they move as the batches are read
    modified: dict[str, datetime] = {}  # by part, for files


class WantedPeriod(Struct, frozen=True):
    """The turns that a one-off needs. A source may give more."""

    since: datetime | None
    until: datetime | None
    as_of: datetime | None


class Source(Protocol):
    name: str  # safe to print and store

    def parts(self) -> dict[str, str | None]:
        """For each piece that can be read alone, a fingerprint that changes when it does; None if there is none."""

    def read(self, parts: dict[str, str | None]) -> Iterator[Rows]:
        """Each part comes with the bookmark that its last reading left, if any."""

    def close(self) -> None: ...
