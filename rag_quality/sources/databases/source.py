"""A table in a database. Each hour of `updated_at` is a part, with a checksum that the database computes.

A high-water mark would miss a row that commits after a later-stamped one. That row changes its hour's checksum.
Without `updated_at`, the hours are those of `started_at`, and the checksum is of whole rows.
"""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rag_quality.config.model import SourceConfig
from rag_quality.config.units import EARLIEST, LATEST
from rag_quality.sources.base import Rows, WantedPeriod
from rag_quality.sources.databases.database import Database
from rag_quality.sources.databases.dialect import Dialect
from rag_quality.sources.fields import candidates, is_read
from rag_quality.sources.span_formats import SpanFormat, span_format
from rag_quality.sqltext import literals

if TYPE_CHECKING:
    import pyarrow

WHOLE_TABLE = "in full"
ZONE_SLACK = timedelta(days=1)  # covers any zone that a time without an offset may be in


class DatabaseSource:
    def __init__(self, database: Database, config: SourceConfig, period: WantedPeriod | None) -> None:
        self._database, self._config, self._period = database, config, period
        self.name = database.name  # `parts` adds the table, which may have to be looked for
        self._hours: list[str] = []

    def parts(self) -> dict[str, str | None]:
        table, dialect = self._opened
        self.name, clock = f"{self._database.name} ({table})", self._clock
        version = [column for field in ("id", "updated_at", "status") if (column := self._column(field))]
        checksum = dialect.checksum(version if self._column("updated_at") else self._columns)
        if self._period or not clock or not checksum:
            return {f"{self.name} {WHOLE_TABLE}": None}
        sql = f"select {dialect.hour(clock)}, count(*), {checksum} from {dialect.table} group by 1"
        shape = ",".join(self._columns)
        hours = {hour: f"{rows}/{total}/{shape}" for hour, rows, total in self._database.fetch(dialect, sql)}
        self._hours = list(hours)
        return {f"{self.name} {hour}": fingerprint for hour, fingerprint in hours.items()}

    def read(self, parts: dict[str, str | None]) -> Iterator[Rows]:
        hours = [part.removeprefix(f"{self.name} ") for part in parts]
        if hours == [WHOLE_TABLE]:
            hour, condition = f"'{WHOLE_TABLE}'", self._period_condition()
        else:
            hour = self._dialect.hour(self._clock or "")
            condition = f"{hour} in ({literals(hours)})" if len(hours) < len(self._hours) else "1 = 1"
        yield Rows(self.name, self._columns, partial(self._batches, hour, condition), parts=[*parts], spans=self._spans)

    def close(self) -> None:
        self._database.close()

    @cached_property
    def _opened(self) -> tuple[str, Dialect]:
        return self._database.open(self._config)

    @property
    def _dialect(self) -> Dialect:
        return self._opened[1]

    @cached_property
    def _columns(self) -> list[str]:
        return list(filter(is_read, self._dialect.columns))

    @property
    def _spans(self) -> SpanFormat | None:
        is_events = self._config.table and self._config.table == self._config.events.table
        return "events" if is_events else span_format(self._columns, self._config.events)

    @property
    def _clock(self) -> str | None:
        return self._column("updated_at") or self._column("started_at")

    def _column(self, field: str) -> str | None:
        found = candidates(field, self._columns, self._config.columns)
        return found[0] if len(found) == 1 else None

    def _batches(self, hour: str, condition: str) -> Iterator["pyarrow.RecordBatch"]:
        import pyarrow
        import pyarrow.compute

        from rag_quality.sources.batches import labelled, repeated

        values = ", ".join(map(self._dialect.value, self._columns))
        sql = f"select {hour}, {values} from {self._dialect.table} where {condition}"
        for batch in self._database.stream(self._dialect, sql):
            parts = pyarrow.compute.binary_join_element_wise(
                repeated(self.name, len(batch)), batch.column(0), repeated(" ", len(batch))
            )
            columns = dict(zip(self._columns, batch.columns[1:], strict=True))
            yield labelled(parts, pyarrow.nulls(len(batch)), columns, {})

    def _period_condition(self) -> str:
        """The period's rows, and those that its figures depend on: the newest turn, and each conversation's next."""
        dialect, period, started_at = self._dialect, self._period, self._column("started_at")
        if (
            self._spans
            or not period
            or not (period.since or period.until)
            or not started_at
            or not (time := dialect.time(started_at))
        ):
            return "1 = 1"
        if self._column("prompt_version") and self._has_several_versions():
            return "1 = 1"  # they are compared over all the time that they share, however far outside the period
        since = dialect.moment(period.since - ZONE_SLACK if period.since else EARLIEST)
        until = dialect.moment(period.until + ZONE_SLACK if period.until else LATEST)
        earliest, latest, table = dialect.moment(EARLIEST), dialect.moment(LATEST), dialect.table
        known_until = dialect.moment(period.as_of or LATEST)
        inside = f"{time} >= {since} and {time} < {until}"
        newest = f"select max({time}) from {table} where {time} >= {earliest} and {time} < {known_until}"
        wanted = [inside, f"{time} = ({newest})", f"{time} is null or {time} < {earliest} or {time} >= {latest}"]
        if period.until and (session := self._column("session_id")):
            session = dialect.quote(session)
            wanted.append(f"{time} >= {until} and {session} in (select {session} from {table} where {inside})")
        return " or ".join(f"({condition})" for condition in wanted)

    def _has_several_versions(self) -> bool:
        version = self._dialect.quote(self._column("prompt_version") or "")
        sql = f"select count(distinct {version}) from {self._dialect.table}"
        return bool(self._database.fetch(self._dialect, sql)[0][0] > 1)
