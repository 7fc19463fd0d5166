"""The facts table: a narrow row for each turn, so that a report touches neither text nor events."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct

from rag_quality.config.model import Settings
from rag_quality.config.units import LATEST
from rag_quality.rules.assembly import assemble
from rag_quality.rules.contracts import schema_faults
from rag_quality.rules.model import Contents, RuleSet, faults_column
from rag_quality.rules.packs import PACK_NAMES, PROMPT_LOG, load_pack
from rag_quality.sqltext import identifier, literal, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.columns import (
    BUCKETS,
    FACT_INPUTS,
    NOTHING_ERASED,
    FactColumns,
    Types,
    as_rule_failure,
    checked_types,
    text_valued,
    try_each,
)
from rag_quality.store.facts.contents import stored_contents
from rag_quality.store.facts.erased import editions_of
from rag_quality.store.facts.masked import LEFT_OUT, Doubts

LAYOUT = 4  # raise it when fill_facts.sql or a macro of the rules changes, so that stores rebuild their facts
FIRST_EXACT_LAYOUT = 4  # before it, rules read masked text
SETTLES_AFTER = timedelta(hours=1)
BUCKET = "conversation_bucket"
CLUSTER = "cluster_id"  # the turns that may be alike: a conversation, unless its session_id is a placeholder
CONVERSATION_TURNS = {"longest": 200, "usual_longest": 20}
NONE_REFOLDED = "(select 0::bigint as seq, 0::bigint as earlier_seq, []::varchar[] as changed limit 0)"


class LoggedTurns(Struct, frozen=True):
    """Where the rules find the stored turns as they were logged, as far as that is known."""

    sql: Callable[[str], str]  # for those that meet a condition, in the form of restored_turns.sql
    first_seq: int  # of this ingest. Earlier turns are known only as they were masked
    refolded: str | None = None  # the table that refolded.sql filled


def load_rules(store: Store, settings: Settings, contents: Contents | None = None) -> RuleSet:
    contents = contents or stored_contents(store)
    seen = set(contents.known_events)
    detected = max(PACK_NAMES, key=lambda name: len(seen.intersection(load_pack(name).events)))
    if not seen and store.value(
        "select bool_and((reading ->> 'prompt_log') is not null) from parts where reading is not null"
    ):
        detected = PROMPT_LOG
    return assemble(store, settings.config.pack or detected, settings, contents)


def facts_are_current(store: Store, rules: RuleSet, settings: Settings) -> bool:
    return store.setting("rules") == _fingerprint(rules, settings)


def define_macros(store: Store) -> None:
    store.rows(query("facts/rule_macros"))


def adopt_rules(store: Store, rules: RuleSet, settings: Settings) -> Types:
    """Check the rules, and record that the facts follow them."""
    if facts_are_current(store, rules, settings):
        return _stored_types(store)
    _define_functions(store, rules)
    types = checked_types(store, rules)
    store.remember("types", json.dumps(types))
    store.remember("rules", _fingerprint(rules, settings))
    return types


def refresh_facts(store: Store, rules: RuleSet, settings: Settings, logged: LoggedTurns, *, one_by_one: bool) -> None:
    """Fill in this ingest's turns, or all of them if the rules have changed. Call in a transaction."""
    _define_functions(store, rules)
    if one_by_one:
        try_each(store, rules, logged.sql("seq not in (select seq from kept)"))
    is_current, unchanged = facts_are_current(store, rules, settings), _unchanged_columns(store, rules, settings)
    were_masked_first = json.loads(store.setting("rules") or "{}").get("layout", LAYOUT) < FIRST_EXACT_LAYOUT
    types = adopt_rules(store, rules, settings)
    first_seq, editions = (logged.first_seq, NOTHING_ERASED) if is_current else (0, editions_of(store, rules))
    kept = "kept.* exclude (seq)" if editions.lost else "null::integer as edition"
    wanted = logged.sql(f"seq >= {first_seq}")
    turns = f"select turns.seq, {kept}, {FACT_INPUTS} from ({wanted}) as turns"
    if editions.lost:
        turns += " left join kept on kept.seq = turns.seq"
    has_masked = logged.refolded if is_current else unchanged is not None
    doubts = (
        Doubts(rules, unchanged or set(), text_valued(types), were_masked_first=were_masked_first)
        if has_masked
        else None
    )
    if doubts:
        turns = doubts.source(turns, logged.first_seq, logged.refolded or NONE_REFOLDED)
    if store.is_frugal:
        turns = query("facts/few_at_a_time", rows=turns)
    target = "insert into facts by name" if is_current else "create or replace table facts as"
    with as_rule_failure():
        store.rows(f"{target} {FactColumns(rules, types, editions, doubts).select(turns)}")
    if is_current:
        store.rows("delete from facts where seq not in (select seq from turns)")
    if doubts:
        store.rows(query("facts/want_again", first_seq=first_seq))
    link_facts(store, first_seq)


def link_facts(store: Store, first_seq: int) -> None:
    """Fill in what depends on the other turns of a conversation."""
    store.rows(query("facts/link_resumes", first_seq=first_seq))
    store.rows(query("facts/split_placeholders", first_seq=first_seq, buckets=BUCKETS, **CONVERSATION_TURNS))
    store.remember(
        LEFT_OUT,
        store.value(f"select to_json(list(name)) from (select distinct unnest({LEFT_OUT}) as name from facts)") or "[]",
    )


def columns_left_out(store: Store) -> set[str]:
    """Those for which some turn has no value, as the rule is newer than the masking of its text."""
    return set(json.loads(store.setting(LEFT_OUT) or "[]"))


def late_columns(store: Store, rules: RuleSet, newest: datetime | None, as_of: datetime | None) -> str:
    """SQL to select beside the facts: what depends on other turns, as it was known then."""
    context = query(
        "facts/context", settled_before=literal(newest and newest - SETTLES_AFTER), as_of=literal(as_of or LATEST)
    )
    columns, left_out = FactColumns(rules, _stored_types(store), editions_of(store, rules)), columns_left_out(store)
    late = {column: columns.value(rule) for column, rule in rules.rules.items() if rule.is_late}
    for column in left_out & late.keys():
        late[column] = f"if(list_contains({LEFT_OUT}, {literal(column)}), null, {late[column]})"
    return ", ".join([context, *(f"{sql} as {identifier(column)}" for column, sql in late.items())])


def _define_functions(store: Store, rules: RuleSet) -> None:
    if any(faults_column(name) in rules.rules for name in rules.contracts):
        store.define("schema_faults", schema_faults, ["VARCHAR", "VARCHAR"], "VARCHAR[]")


def _fingerprint(rules: RuleSet, settings: Settings) -> str:
    prints = {column: rule.fingerprint for column, rule in rules.rules.items()}
    since = {field: at.timestamp() for field, at in rules.logged_since.items()}
    return json.dumps(
        {"layout": LAYOUT, "timezone": settings.config.timezone.key, "rules": prints, "since": since}, sort_keys=True
    )


def _unchanged_columns(store: Store, rules: RuleSet, settings: Settings) -> set[str] | None:
    """Those of the present facts that the same rule filled. None if there are no facts yet."""
    if not (stored := store.setting("rules")):
        return None
    before = json.loads(stored)
    is_same_zone = before["timezone"] == settings.config.timezone.key
    return {
        column
        for column, *_ in store.rows("describe facts")
        if column in rules.rules
        and before["rules"].get(column) == rules.rules[column].fingerprint
        and (is_same_zone or not rules.fields_behind(column) & {"started_at", "updated_at"})
    }


def _stored_types(store: Store) -> Types:
    return dict(json.loads(store.setting("types") or "{}"))
