"""What the store's turns are known to hold, as far as the rules depend on it."""

import msgspec

from rag_quality.rules.model import Contents
from rag_quality.rules.packs import PACK_NAMES, load_pack
from rag_quality.rules.scores import MOST_SCORES, SCORE_EVENTS, SCORES
from rag_quality.sqltext import literal, literals, query
from rag_quality.store.connection import Store

LOGGED_LATER = ("answer", "events")  # whose absence must be told from their being empty
FEWEST_NULLS = 20


def stored_contents(store: Store) -> Contents:
    stored = dict(store.rows(f"select key, value from meta where key in ({literals(Contents.__struct_fields__)})"))
    found: dict[str, object] = {"known_events": [], "scores": [], "logged_since": {}} | {
        key: msgspec.json.decode(text) for key, text in stored.items()
    }
    return msgspec.convert(found, Contents)


def known_events() -> list[str]:
    return [event for name in PACK_NAMES for event in load_pack(name).events]


def note_contents(store: Store, first_seq: int) -> None:
    """Add what the turns from `first_seq` on hold."""
    for key, value in msgspec.structs.asdict(found_contents(store, "turns", first_seq)).items():
        store.remember(key, msgspec.json.encode(value).decode())


def found_contents(store: Store, table: str, first_seq: int = 0) -> Contents:
    """What is noted already, and what that table of turns holds from `first_seq` on."""
    before = stored_contents(store)
    named = store.rows(query("facts/known_events", turns=table, first_seq=first_seq, known=literals(known_events())))
    events = {*before.known_events, *(name for (name,) in named)}
    scores = {name.lower(): name for name in before.scores}
    if events.intersection(SCORE_EVENTS):
        since = first_seq if store.setting("scores") else 0  # a store from before there were score metrics
        for (name,) in store.rows(query("facts/score_names", turns=table, first_seq=since, scores=SCORES)):
            if name and len(scores) < MOST_SCORES:
                scores.setdefault(name.lower(), name)
    moments = {
        field: store.value(query("facts/logged_since", turns=table, field=literal(field), fewest_nulls=FEWEST_NULLS))
        for field in LOGGED_LATER
    }
    return Contents(sorted(events), sorted(scores.values()), {field: at for field, at in moments.items() if at})
