"""Folds the stored spans, events and scores of each trace into its turns."""

from rag_quality.config.model import SourceConfig
from rag_quality.ingest.spans.messages import UNREAD_STREAM, said
from rag_quality.ingest.spans.overrides import Overrides
from rag_quality.ingest.spans.reading import define_span_macros
from rag_quality.rules.facts import define_macros
from rag_quality.sqltext import literal, query
from rag_quality.store.connection import Store

FOLD_BYTES = 32 * 2**20  # of spans at a time, as DuckDB builds lists in memory
MASKED = "STRUCT(text VARCHAR, kinds VARCHAR[])"


def find_scored(store: Store, first_seq: int) -> None:
    """Give each score the id of its trace or turn. Only then does one that was read twice show as a copy."""
    if store.value("select count(*) from spans where role = 'score'"):
        define_span_macros(store)
        store.rows(query("spans/find_scored"))
        store.rows(query("spans/rescored", first_seq=first_seq))


def fold_spans(store: Store, first_seq: int, config: SourceConfig) -> tuple[int, int, int]:
    """Fold again each trace that this ingest touched. Return the turns added, the turns updated, and the spans read."""
    if not store.value("select count(*) from spans"):
        return 0, 0, 0
    define_macros(store)
    define_span_macros(store)
    store.define("said", said, [f"{MASKED}[]", "VARCHAR"], MASKED)
    overrides = Overrides(store, config)
    spans = store.value(f"select count(*) from spans where seq >= {first_seq}")
    first_folded = next_seq = int(store.setting("next_seq") or 1)
    store.rows(query("spans/touched_traces", first_seq=first_seq, batch_bytes=FOLD_BYTES))
    store.rows("set force_compression = 'zstd'")
    for batch, lowest, highest in store.rows(
        "select batch, min(lowest_seq), max(highest_seq) from touched where makes_turns group by batch order by batch"
    ):
        store.rows(query("spans/merge", batch=batch, lowest=lowest, highest=highest))
        store.rows(query("spans/place"))
        store.rows(query("spans/divide", batch=batch, next_seq=next_seq))
        store.rows(query("spans/fold", overrides=overrides.sql, unread_stream=literal(UNREAD_STREAM)))
        next_seq += store.value("select count(*) from heads")
    store.rows("set force_compression = 'auto'")
    added, updated = store.rows(query("spans/folded_counts", first_seq=first_seq, first_folded=first_folded))[0]
    store.rows("delete from turns where seq in (select seq from superseded)")
    store.remember("next_seq", str(next_seq))
    overrides.check_matches()
    return added, updated, spans
