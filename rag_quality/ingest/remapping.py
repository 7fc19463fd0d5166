"""When the source settings change, all is read again, and a turn may come back under another id."""

import json
from typing import NamedTuple

from msgspec.structs import asdict

from rag_quality.config.model import SourceConfig
from rag_quality.sqltext import literal, query
from rag_quality.store.connection import Store


class _Settings(NamedTuple):
    timezone: str | None
    columns: dict[str, str]
    events: dict[str, str | None]

    @property
    def of_times(self) -> tuple[str | None, ...]:
        return self.timezone, self.columns.get("started_at"), self.events["at"]


def mapping_of(source: SourceConfig) -> str:
    """The settings that decide what a row becomes, as they are stored with each part."""
    return json.dumps(
        _Settings(source.timezone.key if source.timezone else None, source.columns, asdict(source.events)),
        sort_keys=True,
    )


def drop_remapped(store: Store, mapping: str, first_seq: int) -> None:
    """Call with the table `new_parts` filled, and before anything of this ingest is dropped."""
    now = _Settings(*json.loads(mapping))
    for (stored,) in store.rows(f"select distinct mapping from parts where mapping != {literal(mapping)}"):
        before = _Settings(*json.loads(stored))
        sql = query(
            "remapped",
            first_seq=first_seq,
            earlier_mapping=literal(stored),
            ids_differ=before.columns.get("id") != now.columns.get("id"),
            slack="0 days" if before.of_times == now.of_times else "1 day",
        )
        store.rows(sql)
