"""Erases old turns or their text, and keeps a later ingest from bringing them back."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from rag_quality.config.model import Config
from rag_quality.config.units import EARLIEST
from rag_quality.ingest.mapping import stored_mappings
from rag_quality.ingest.privacy.prompt_log import PROMPT_LOG_TEXT
from rag_quality.results.ingests import Pruned
from rag_quality.rules.model import RuleSet
from rag_quality.rules.packs import PROMPT_LOG
from rag_quality.sqltext import literal, literals, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.erased import keep_values

QUOTE = "(?s) '.*'"  # in the cause of a rejected row
GRACE = timedelta(hours=1)  # erasing rewrites the whole store, so it is not done for each turn that comes of age


class Cutoffs(Struct, frozen=True):
    """The moments before which text, and whole turns, are erased; and the users, by their hashes, whose text all is."""

    text: datetime = EARLIEST
    turns: datetime = EARLIEST
    users: frozenset[str] = frozenset()
    is_asked_now: bool = False  # a user was named just now

    def joined(self, other: "Cutoffs") -> "Cutoffs":
        return Cutoffs(
            max(self.text, other.text), max(self.turns, other.turns), self.users | other.users, other.is_asked_now
        )

    @property
    def latest(self) -> datetime:
        return max(self.text, self.turns)

    @property
    def whole_turns(self) -> str:
        return f"started_at < {literal(self.turns)}"

    @property
    def of_users(self) -> str:
        return f"user_id in ({literals(sorted(self.users))})" if self.users else "false"

    @property
    def turns_of_users(self) -> str:
        return f"(seq in (select seq from turns where {self.of_users}))"

    @property
    def text_only(self) -> str:
        """An erased turn is final, so one that is read after its user was erased may finish first."""
        is_over = "status != 'running' or started_at < (select max(started_at) from facts) - interval 1 hour"
        is_due = f"started_at < {literal(self.text)} or ({self.turns_of_users} and ({self.is_asked_now} or {is_over}))"
        return f"({is_due}) and not {self.whole_turns} and edition is null"

    @property
    def quotes(self) -> str:
        """SQL over `rejects`. A rejected row may have no time, and its cells may have shifted to any column."""
        is_due = "true" if self.users else f"coalesce(started_at < {literal(self.latest)}, true)"
        return f"{is_due} and regexp_matches(cause, {literal(QUOTE)})"


def past_cutoffs(store: Store) -> Cutoffs:
    text, turns = (store.setting(f"{name}_erased_before") for name in ("text", "turns"))
    return Cutoffs(
        datetime.fromisoformat(text) if text else EARLIEST,
        datetime.fromisoformat(turns) if turns else EARLIEST,
        frozenset((store.setting("users_erased") or "").split()),
    )


def cutoffs_for_user(store: Store, user_id: str) -> Cutoffs:
    store.define_hashes()
    return Cutoffs(users=frozenset([store.value(f"select keyed_hash({literal(user_id.strip())})")]), is_asked_now=True)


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
        Cutoffs(text=_before(ages[0], delay), turns=_before(ages[1], delay)) for delay in (timedelta(), grace)
    )
    return now if _has_any(store, overdue) else None


def _before(age: timedelta | None, delay: timedelta) -> datetime:
    return EARLIEST if age is None else max(datetime.now(UTC) - age - delay, EARLIEST)


def _has_any(store: Store, cutoffs: Cutoffs) -> bool:
    if cutoffs == Cutoffs():
        return False
    return count_erased(store, cutoffs).is_any or bool(
        store.value(f"select count(*) from rejects where {cutoffs.quotes}")
    )


def count_erased(store: Store, cutoffs: Cutoffs) -> Pruned:
    counts = f"count(*) filter ({cutoffs.text_only}), count(*) filter ({cutoffs.whole_turns})"
    return Pruned(*store.rows(f"select {counts} from facts")[0])


def forget(store: Store, rules: RuleSet, asked: Cutoffs | None) -> Pruned:
    """Erase up to these cutoffs and any earlier ones. Call in a transaction, with the facts up to date."""
    past = past_cutoffs(store)
    cutoffs = past.joined(asked or Cutoffs())
    if cutoffs == past and not _has_any(store, cutoffs):
        return Pruned()
    pruned = count_erased(store, cutoffs)
    store.remember("text_erased_before", cutoffs.text.isoformat())
    store.remember("turns_erased_before", cutoffs.turns.isoformat())
    store.remember("users_erased", " ".join(sorted(cutoffs.users)))
    store.rows(f"create or replace temp table erasing as select seq from facts where {cutoffs.text_only}")
    if pruned.texts:
        keep_values(store, rules, cutoffs.text_only, cutoffs.turns_of_users)
    store.rows(
        query(
            "privacy/erase",
            whole_turns=cutoffs.whole_turns,
            before=literal(cutoffs.latest),
            earliest=literal(EARLIEST),
            of_users=cutoffs.of_users,
        )
    )
    store.rows(f"update rejects set cause = regexp_replace(cause, {literal(QUOTE)}, '') where {cutoffs.quotes}")
    store.mark_for_rewrite()
    return pruned


def drop_forgotten(store: Store, first_seq: int, has_other_start: str) -> int:
    """Drop the rows of this ingest that tell again of an erased turn, and count them."""
    past = past_cutoffs(store)
    if past == Cutoffs():
        return 0
    is_due = f"seq >= {first_seq} and (started_at < {literal(past.latest)} or {past.of_users})"
    if any(store.value(f"select count(*) from {table} where {is_due}") for table in ("turns", "spans")):
        store.mark_for_rewrite()  # even a row that is rejected has been written
    is_erased = query("ingest/is_erased", has_other_start=has_other_start, of_erased_users=past.of_users)
    dropped: int = sum(
        store.value(f"delete from {table} where seq >= {first_seq} and ({condition})")
        for table, condition in (
            ("turns", f"{is_erased} or (problem is null and {past.whole_turns})"),
            ("spans", query("privacy/is_of_erased_trace", first_seq=first_seq)),
        )
    )
    if dropped:
        store.mark_for_rewrite()
    return dropped
