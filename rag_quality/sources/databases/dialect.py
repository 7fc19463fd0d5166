"""What reading a database takes from a driver."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pyarrow


class Dialect(Protocol):
    """One read-only transaction, and the table that is chosen in it. Methods that take a column return SQL."""

    table: str
    columns: list[str]

    def all_columns(self) -> list[tuple[Any, ...]]:
        """The table and the name of each column that could be read."""

    def choose(self, table: str) -> bool:
        """Set `table` and `columns`, and return whether there is such a table."""

    def quote(self, column: str) -> str: ...

    def value(self, column: str) -> str:
        """The column in a form that survives the trip, however odd its content."""

    def hour(self, column: str) -> str:
        """Text, never null, that is the same for times close together."""

    def checksum(self, columns: list[str]) -> str | None:
        """An aggregate that changes when any of the values does; None if the database has none."""

    def time(self, column: str) -> str | None:
        """The column as something that compares with `moment`; None if it cannot."""

    def moment(self, moment: datetime) -> str: ...

    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    def stream(self, sql: str) -> Iterator["pyarrow.RecordBatch"]: ...

    def cancel(self) -> None:
        """Stop the query that another thread is waiting for, if the driver can."""

    def close(self) -> None: ...
