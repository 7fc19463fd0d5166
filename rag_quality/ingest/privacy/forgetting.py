"""Erases old turns or their text, and keeps a later ingest from bringing them back."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from rag_quality.config.model import Config
from rag_quality.config.units import EARLIEST
from rag_quality.ingest.mapping import stored_mappings
from rag_quality.ingest.results import Pruned
from rag_quality.rules.erased import keep_values
from rag_quality.rules.model import RuleSet
from rag_quality.rules.packs import PROMPT_LOG
from rag_quality.sqltext import literal, query
from rag_quality.store.connection import Store

PROMPT_LOG_TEXT = timedelta(days=7)
GRACE = timedelta(hours=1)  # erasing rewrites the whole store, so it is not done for each turn that comes of age


class Cutoffs(Struct, frozen=True):
    """The moments before which text, and whole turns, are erased."""

    text: datetime = EARLIEST
    turns: datetime = EARLIEST

    @property
    def latest(self) -> datetime:
        return max(self.text, self.turns)

    @property
    def whole_turns(self) -> str:
        return f"started_at < {literal(self.turns)}"

    @property
    def text_only(self) -> str:
        return f"started_at < {literal(self.text)} and not {self.whole_turns} and edition is null"


def past_cutoffs(store: Store) -> Cutoffs:
    stored = (store.setting(f"{name}_erased_before") for name in Cutoffs.__struct_fields__)
    return Cutoffs(*(datetime.fromisoformat(moment) if moment else EARLIEST for moment in stored))


def is_known_prompt_log(store: Store, config: Config) -> bool:
    """A guess at the kind of source must never erase."""
    mappings = stored_mappings(store)
    if config.pack:
        return config.pack == PROMPT_LOG
    return bool(mappings) and all(mapping.prompt_log == "known" for mapping in mappings)


def due_cutoffs(store: Store, config: Config, grace: timedelta = GRACE) -> Cutoffs | None:
    """What the retention setting asks for, if any turn is overdue."""
    text, turns = config.retention.text, config.retention.turns
    ages = (PROMPT_LOG_TEXT if text is None and is_known_prompt_log(store, config) else text, turns)
    if ages == (None, None):
        return None
    now, overdue = (
        Cutoffs(*(EARLIEST if age is None else datetime.now(UTC) - age - delay for age in ages))
        for delay in (timedelta(), grace)
    )
    return now if count_erased(store, overdue).is_any else None


def count_erased(store: Store, cutoffs: Cutoffs) -> Pruned:
    counts = f"count(*) filter ({cutoffs.text_only}), count(*) filter ({cutoffs.whole_turns})"
    return Pruned(*store.rows(f"select {counts} from facts")[0])


def forget(store: Store, rules: RuleSet, asked: Cutoffs | None) -> Pruned:
    """Erase up to these cutoffs and any earlier ones. Call in a transaction, with the facts up to date."""
    past, asked = past_cutoffs(store), asked or Cutoffs()
    cutoffs = Cutoffs(max(past.text, asked.text), max(past.turns, asked.turns))
    if cutoffs == Cutoffs() or not ((pruned := count_erased(store, cutoffs)).is_any or cutoffs != past):
        return Pruned()
    for name in Cutoffs.__struct_fields__:
        store.remember(f"{name}_erased_before", getattr(cutoffs, name).isoformat())
    store.rows(f"create or replace temp table erasing as select seq from facts where {cutoffs.text_only}")
    if pruned.texts:
        keep_values(store, rules, cutoffs.text_only)
    store.rows(query("erase", whole_turns=cutoffs.whole_turns, before=literal(cutoffs.latest)))
    store.mark_for_rewrite()
    return pruned


def drop_forgotten(store: Store, first_seq: int, has_other_start: str) -> int:
    """Drop the rows of this ingest that tell again of an erased turn, and count them."""
    past = past_cutoffs(store)
    if past == Cutoffs():
        return 0
    if store.value(f"select count(*) from turns where seq >= {first_seq} and started_at < {literal(past.latest)}"):
        store.mark_for_rewrite()  # even a row that is rejected has been written
    erased = "select id from turns where seq in (select seq from kept)"
    is_erased = query("ingest/is_erased", has_other_start=has_other_start)
    dropped: int = sum(
        store.value(f"delete from {table} where seq >= {first_seq} and ({condition})")
        for table, condition in (
            ("turns", f"{is_erased} or (problem is null and {past.whole_turns})"),
            ("spans", f"trace_id in ({erased})"),
        )
    )
    if dropped:
        store.mark_for_rewrite()
    return dropped
