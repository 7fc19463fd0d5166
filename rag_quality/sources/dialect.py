"""A database's address, and what reading it takes from a driver."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote

from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from rag_quality.errors import SourceError

if TYPE_CHECKING:
    import pyarrow


class Address:
    """A SQLAlchemy URL that can be spoken of without its password."""

    def __init__(self, text: str) -> None:
        try:
            self.url = make_url(text)
        except (ArgumentError, ValueError):
            raise SourceError("the database URL is not of the form postgresql://user:password@host:5432/name") from None
        if "@" in (self.url.host or "") or (self.url.host and "@" in (self.url.database or "")):
            raise SourceError("the database URL has more than one '@'; write one in a password as %40")
        self.backend = {"postgres": "postgresql"}.get(self.url.get_backend_name(), self.url.get_backend_name())
        url = self.url
        self.safe = URL.create(self.backend, url.username, None, url.host, url.port, url.database).render_as_string()

    def lacks(self, table: str) -> SourceError:
        return SourceError(f"{self.safe} has no table {table}; name yours with source.table, or with `init --table`")

    def scrub(self, message: str) -> str:
        in_query = [value for key, values in self.url.normalized_query.items() if "pass" in key for value in values]
        for secret in filter(None, (self.url.password, *in_query)):
            message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return message


class Dialect(Protocol):
    """One read-only transaction on one table. Methods that take a column return SQL."""

    table: str
    columns: list[str]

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

    def close(self) -> None: ...
