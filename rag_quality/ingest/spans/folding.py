"""Folds the stored spans, events and scores of each trace into its turns."""

from typing import NamedTuple

from rag_quality.config.model import SourceConfig
from rag_quality.ingest.spans.messages import UNREAD_STREAM, said
from rag_quality.ingest.spans.overrides import Overrides
from rag_quality.ingest.spans.reading import define_span_macros
from rag_quality.sqltext import identifier, literal, query
from rag_quality.stand_ins import shows
from rag_quality.store.connection import Store

FOLD_BYTES = 32 * 2**20  # of spans at a time, as DuckDB builds lists in memory
LARGE_TRACE_BYTES = 100_000
OWN_TURNS = """select *, id as "#id" from turns where seq in (select own_seq from heads)"""


def find_scored(store: Store, first_seq: int) -> None:
    """Give each score the id of its trace or turn. Only then does one that was read twice show as a copy."""
    if store.value("select count(*) from spans where role = 'score'"):
        define_span_macros(store)
        store.rows(query("spans/find_scored"))
        store.rows(query("spans/rescored", first_seq=first_seq))


class Batch(NamedTuple):
    """Some traces, and the range of `seq` in which their spans lie."""

    number: int
    lowest: int
    highest: int

    def copy_sql(self, table: str, *, traces: str, into: str) -> str:
        return query(
            "spans/copy_batch", table=table, traces=traces, into=into, lowest=self.lowest, highest=self.highest
        )


class Folding:
    """Of each trace that this ingest touched. Fold every batch, then finish."""

    def __init__(self, store: Store, first_seq: int, config: SourceConfig) -> None:
        self._store, self._first_seq = store, first_seq
        define_span_macros(store)
        store.define("said", said, ["VARCHAR", "VARCHAR"], "VARCHAR")
        store.define("shows", shows, ["VARCHAR", "VARCHAR"], "BOOLEAN")
        store.rows(query("spans/folding_macros"))
        self._overrides = Overrides(store, config)
        self._spans = store.value(f"select count(*) from spans where seq >= {first_seq}")
        self.first_folded = self._next_seq = int(store.setting("next_seq") or 1)
        store.rows(query("spans/touched_traces", first_seq=first_seq, batch_bytes=FOLD_BYTES))
        if store.value(f"select avg(bytes) > {LARGE_TRACE_BYTES} from touched"):
            store.stay_frugal()

    def batches(self) -> list[Batch]:
        sql = "select batch, min(lowest_seq), max(highest_seq) from touched where makes_turns group by 1 order by 1"
        return [Batch(*row) for row in self._store.rows(sql)]

    def fold(self, batch: Batch) -> None:
        store = self._store
        traces = f"select trace_id from touched where batch = {batch.number} and makes_turns"
        store.rows(batch.copy_sql("spans", traces=traces, into="tellings"))
        store.rows(query("spans/tellings"))
        store.rows(query("spans/merge"))
        store.rows(query("spans/place"))
        store.rows(query("spans/divide", batch=batch.number, next_seq=self._next_seq))
        with store.writing_text():
            self._write("turns", "*", OWN_TURNS, "true")
        self._next_seq += store.value("select count(*) from heads")

    def fold_again(self, own_turns: str, *, traces: str, into: str) -> None:
        """Some traces of the batch just folded, from other `tellings`. Their turns keep their `seq` and shape."""
        self._store.rows(query("spans/merge"))
        columns = ", ".join(identifier(name) for name, *_ in self._store.rows(f"describe {into}"))
        self._write(into, columns, own_turns, f"seq in (select turn_seq from heads where trace_id in (from {traces}))")

    def finish(self) -> tuple[int, int, int]:
        """Return the turns added, the turns updated, and the spans read."""
        store = self._store
        counts = query("spans/folded_counts", first_seq=self._first_seq, first_folded=self.first_folded)
        added, updated = store.rows(counts)[0]
        store.rows("delete from turns where seq in (select seq from superseded)")
        store.remember("next_seq", str(self._next_seq))
        self._overrides.check_matches()
        return added, updated, self._spans

    def _write(self, table: str, columns: str, own_turns: str, wanted: str) -> None:
        slots = {"overrides": self._overrides.sql, "unread_stream": literal(UNREAD_STREAM)}
        self._store.rows(query("spans/fold", table=table, columns=columns, own_turns=own_turns, wanted=wanted, **slots))
