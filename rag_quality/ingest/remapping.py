"""When the source settings change, all is read again, and a row may come back under another identity.

A stored row is dropped only for a new one that is known to be the same. Where that cannot be known, the ingest fails.
"""

import json
from itertools import pairwise

import msgspec
from msgspec import Struct

from rag_quality.config.model import EventsConfig, SourceConfig
from rag_quality.errors import ConfigError
from rag_quality.sqltext import literal, query
from rag_quality.store.connection import Store

READER = 2  # raise it when a release recognises more in the same rows, so that stores read their sources again
TELLING_FIELDS = ("session_id", "user_id", "route", "model")  # with the time, they tell rows apart even once erased
HAS_ID_FROM_CONTENT = "regexp_full_match(id, 'row-[0-9a-f]{32}')"


class SourceSettings(Struct, frozen=True, omit_defaults=True):
    """Those that decide what a row becomes."""

    timezone: str | None
    columns: dict[str, str]
    events: EventsConfig
    day_first: bool | None = None
    decimal_mark: str | None = None
    reader: int = 1

    @classmethod
    def of(cls, source: SourceConfig) -> "SourceSettings":
        zone = source.timezone.key if source.timezone else None
        return cls(zone, source.columns, source.events, source.day_first, source.decimal_mark, READER)

    @property
    def literal(self) -> str:
        return literal(msgspec.json.encode(self, order="sorted").decode())

    def differs_in(self, other: "SourceSettings", field: str) -> bool:
        if self.columns.get(field) != other.columns.get(field):
            return True
        if field.endswith("_at"):
            return (self.timezone, self.day_first) != (other.timezone, other.day_first)
        # Another release may mask the same text in another way, and may not have recognised a field at all.
        return self.reader != other.reader and (
            field in ("question", "session_id") or field not in ("id", *self.columns)
        )


class Remapping:
    """Make it with the table `new_parts` filled, and before any row of this ingest is dropped."""

    def __init__(self, store: Store, source: SourceConfig, first_seq: int) -> None:
        self._store, self._now, self._first_seq = store, SourceSettings.of(source), first_seq
        # The settings that were in force from each seq on.
        settings_log = msgspec.json.decode(
            store.setting("source_settings") or "[]", type=list[tuple[int, SourceSettings]]
        )
        self._is_first = not settings_log or settings_log[-1][1] != self._now
        if self._is_first:
            store.remember("source_settings", json.dumps(msgspec.to_builtins([*settings_log, (first_seq, self._now)])))
        self._earlier = [
            (settings, f"seq >= {start} and seq < {end}")
            for (start, settings), (end, _) in pairwise([*settings_log, (first_seq, self._now)])
            if settings != self._now
        ]

    @property
    def outdated_parts(self) -> str:
        """SQL over `parts`. A table's parts go together, as their names depend on the settings."""
        again = "name in (select name from new_parts) or source in (select source from new_parts)"
        return f"mapping != {self._now.literal} and ({again})"

    def was_read_otherwise(self, field: str) -> str:
        """SQL for whether a turn's value of the field cannot be compared with a new turn's."""
        ranges = [f"({seqs})" for settings, seqs in self._earlier if settings.differs_in(self._now, field)]
        return f"({' or '.join(ranges) or 'seq < 0'})"

    def drop_replaced(self) -> int:
        """Return how many turns."""
        is_read_again = bool(
            self._earlier and self._store.value(f"select count(*) from parts where {self.outdated_parts}")
        )
        replaced = 0
        if is_read_again:
            self._store.rows(query("ingest/drop_misread", first_seq=self._first_seq))
        for before, seqs in self._earlier if is_read_again or self._is_first else ():
            replaced += self._drop_turns(before, seqs, is_read_again)
            if (before.events, before.timezone, before.reader) != (
                self._now.events,
                self._now.timezone,
                self._now.reader,
            ):
                self._drop_events(before, seqs, is_read_again)
        return replaced

    def _drop_turns(self, before: SourceSettings, seqs: str, is_read_again: bool) -> int:
        count = self._match(
            table="turns",
            earlier=f"{seqs} and not is_folded",
            identity="id",
            identity_may_change="true" if before.differs_in(self._now, "id") else HAS_ID_FROM_CONTENT,
            alike=[field for field in TELLING_FIELDS if not before.differs_in(self._now, field)],
            may_have_moved=is_read_again and before.differs_in(self._now, "started_at"),
        )
        for table in ("kept", "turns"):
            self._store.rows(f"delete from {table} where seq in (select seq from replaced)")
        return count

    def _drop_events(self, before: SourceSettings, seqs: str, is_read_again: bool) -> None:
        self._match(
            table="spans",
            earlier=f"{seqs} and role in ('line', 'event')",
            identity="(trace_id, digest)",
            identity_may_change="true",
            alike=["trace_id" if before.events.turn_id == self._now.events.turn_id else "name"],
            may_have_moved=is_read_again
            and (before.timezone, before.events.at) != (self._now.timezone, self._now.events.at),
        )
        self._store.rows(query("ingest/drop_replaced_events"))

    def _match(self, *, alike: list[str], may_have_moved: bool, **slots: str) -> int:
        """Fill the table `replaced`."""
        key = f"to_json([{', '.join(f'{field}::varchar' for field in ('epoch_us(started_at)', *alike))}])"
        count, is_lost = self._store.rows(query("ingest/remapped", first_seq=self._first_seq, alike=key, **slots))[0]
        if is_lost and may_have_moved:
            raise ConfigError(
                "[source] now gives rows other times, and they have no lasting id to be known by, so they would be "
                "counted twice. Put the time settings back, and map `id` first if there is one; "
                f"or delete {self._store.path} to start afresh from what the source holds"
            )
        return int(count)
