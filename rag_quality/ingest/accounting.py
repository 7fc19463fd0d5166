"""What became of every row that the store's sources had."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from rag_quality.messages import Note
from rag_quality.results.ingests import RowCounts
from rag_quality.sqltext import query
from rag_quality.store.connection import Store


class Account(Struct, frozen=True):
    rows: RowCounts
    sharing_ids: int  # turns
    unreadable: dict[str, int]  # cells, by field

    def notes(self) -> Iterator[Note]:
        if self.sharing_ids:
            yield Note("note.ids_repeat", count=self.sharing_ids)
        if self.rows.unmatched:
            yield Note("note.unmatched", count=self.rows.unmatched)
        yield from (Note("note.unreadable", field=field, count=count) for field, count in self.unreadable.items())


def stored_account(store: Store) -> Account:
    return msgspec.json.decode(store.setting("account") or "", type=Account)


def refresh_account(store: Store) -> None:
    """Call in the transaction that changed the turns."""
    turns, copies, skipped, rejected, sharing_ids, unreadable = store.rows(query("ingest/account"))[0]
    attached, unmatched = store.rows(query("ingest/span_fates"))[0]
    fates = (turns, copies, attached, unmatched, skipped, rejected)
    account = Account(RowCounts(sum(fates), *fates), sharing_ids, dict(sorted((unreadable or {}).items())))
    store.remember("account", msgspec.json.encode(account).decode())
