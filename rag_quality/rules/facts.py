"""The facts table: a narrow row for each turn, so that a report touches neither text nor events."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import groupby

import duckdb

from rag_quality.config.model import Settings
from rag_quality.config.units import LATEST
from rag_quality.errors import ConfigError, first_line
from rag_quality.rules.assembly import assemble
from rag_quality.rules.contents import note_contents, stored_contents
from rag_quality.rules.contracts import schema_faults
from rag_quality.rules.erased import Editions, editions_of
from rag_quality.rules.model import NARROW_FIELDS, WIDE_FIELDS, Rule, RuleSet
from rag_quality.rules.packs import PACK_NAMES, PROMPT_LOG, load_pack
from rag_quality.rules.parsing import enclosed
from rag_quality.sqltext import identifier, literal, query
from rag_quality.store.connection import Store

LAYOUT = 3  # raise it when fill_facts.sql or a macro of the rules changes, so that stores rebuild their facts
SETTLES_AFTER = timedelta(hours=1)
BUCKET, BUCKETS = "conversation_bucket", 256
CLUSTER = "cluster_id"  # the turns that may be alike: a conversation, unless its session_id is a placeholder
CONVERSATION_TURNS = {"longest": 200, "usual_longest": 20}
NUMBER = re.compile(r"\w*INT(EGER)?|DOUBLE|FLOAT|DECIMAL\(.*\)")
RULE_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError)
FIELDS = ", ".join(NARROW_FIELDS + WIDE_FIELDS)
WHOLE_TURNS = f"select seq, null::integer as edition, {FIELDS} from turns"
ALL_TURNS = f"select turns.seq, kept.* exclude (seq), {FIELDS} from turns left join kept on kept.seq = turns.seq"
ANY_CONTEXT = (
    f"select *, true as settled, true as resumed_next from ({WHOLE_TURNS} where seq not in (select seq from kept))"
)
NOTHING_ERASED = Editions({}, {})


class RuleFailure(ConfigError):
    """DuckDB says what went wrong but not in which rule. Running them one by one finds out."""


def load_rules(store: Store, settings: Settings) -> RuleSet:
    contents = stored_contents(store)
    seen = set(contents.known_events)
    detected = max(PACK_NAMES, key=lambda name: len(seen.intersection(load_pack(name).events)))
    if not seen and store.value(
        "select bool_and((reading ->> 'prompt_log') is not null) from parts where reading is not null"
    ):
        detected = PROMPT_LOG
    return assemble(store, settings.config.pack or detected, settings, contents)


def facts_are_current(store: Store, rules: RuleSet, settings: Settings) -> bool:
    return store.setting("rules") == _fingerprint(rules, settings)


def refresh_facts(store: Store, settings: Settings, first_seq: int, *, one_by_one: bool) -> RuleSet:
    """Fill in the turns from `first_seq` on, or all of them if the rules have changed. Call in a transaction."""
    store.use_zone(settings.config.timezone)
    define_macros(store)
    note_contents(store, first_seq)
    rules = load_rules(store, settings)
    if any("schema_faults(" in rule.sql for rule in rules.rules.values()):
        store.define("schema_faults", schema_faults, ["VARCHAR", "VARCHAR"], "VARCHAR[]")
    if one_by_one:
        _try_each(store, rules)
    if facts_are_current(store, rules, settings):
        store.rows("delete from facts where seq not in (select seq from turns)")
        target, editions = "insert into facts by name", NOTHING_ERASED
    else:
        store.remember("conditions", json.dumps(_check_types(store, rules)))
        store.remember("rules", _fingerprint(rules, settings))
        first_seq, target, editions = 0, "create or replace table facts as", editions_of(store, rules)
    early = [rule for rule in rules.rules.values() if not rule.is_late]
    source = ALL_TURNS if editions.lost else f"{WHOLE_TURNS} where seq >= {first_seq}"
    if store.is_frugal:
        source = query("few_at_a_time", rows=source)
    turns = _layered(early, source, _conditions(store), editions)
    columns = ", ".join(map(identifier, (*NARROW_FIELDS, *_stored_columns(rules))))
    with _as_rule_failure():
        store.rows(query("fill_facts", target=target, buckets=BUCKETS, columns=columns, turns=turns))
    store.rows(query("link_resumes", first_seq=first_seq))
    store.rows(query("rules/split_placeholders", first_seq=first_seq, buckets=BUCKETS, **CONVERSATION_TURNS))
    return rules


def define_macros(store: Store) -> None:
    store.rows(query("rule_macros"))


def late_columns(store: Store, rules: RuleSet, newest: datetime | None, as_of: datetime | None) -> str:
    """SQL to select beside the facts: what depends on other turns, as it was known then."""
    context = query(
        "context", settled_before=literal(newest and newest - SETTLES_AFTER), as_of=literal(as_of or LATEST)
    )
    conditions, editions = _conditions(store), editions_of(store, rules)
    late = [_column(rule, conditions, editions) for rule in rules.rules.values() if rule.is_late]
    return ", ".join([context, *late])


def _stored_columns(rules: RuleSet) -> list[str]:
    """The parts of a metric are kept only if a late rule needs them."""
    needed_late = {name for rule in rules.rules.values() if rule.is_late for name in rule.names}
    return [
        column
        for column, rule in rules.rules.items()
        if not rule.is_late
        and (column in needed_late or not column.startswith(("value.", "of.", "repeats.", "applies.", "_")))
    ]


def _fingerprint(rules: RuleSet, settings: Settings) -> str:
    prints = {column: rule.fingerprint for column, rule in rules.rules.items()}
    since = {field: at.timestamp() for field, at in rules.logged_since.items()}
    return json.dumps(
        {"layout": LAYOUT, "timezone": settings.config.timezone.key, "rules": prints, "since": since}, sort_keys=True
    )


def _conditions(store: Store) -> set[str]:
    return set(json.loads(store.setting("conditions") or "[]"))


def _layers(rules: Iterable[Rule]) -> list[list[Rule]]:
    in_order = sorted(rules, key=lambda rule: rule.depth)
    return [list(layer) for _, layer in groupby(in_order, key=lambda rule: rule.depth)]


def _layered(rules: Iterable[Rule], source: str, conditions: set[str], editions: Editions = NOTHING_ERASED) -> str:
    """A select for each depth, so that a rule is worked out once however many others use it."""
    for layer in _layers(rules):
        source = f"select *, {', '.join(_column(rule, conditions, editions) for rule in layer)} from ({source})"
    return source


def _column(rule: Rule, conditions: set[str], editions: Editions) -> str:
    sql = f"coalesce({enclosed(rule.sql)}, false)" if rule.column in conditions else enclosed(rule.sql)
    return f"{editions.column_sql(rule, sql)} as {identifier(rule.column)}"


def _check_types(store: Store, rules: RuleSet) -> list[str]:
    """Bind every rule, and return those that are conditions: for them, unknown counts as false."""
    with _as_rule_failure():
        described = store.rows(f"describe {_layered(rules.rules.values(), ANY_CONTEXT, set())}")
    types = {column: kind for column, kind, *_ in described}
    for column, rule in rules.rules.items():
        _check_type(rule, types[column])
    return [column for column, rule in rules.rules.items() if types[column] == "BOOLEAN" and rule.null_is_false]


def _check_type(rule: Rule, kind: str) -> None:
    if rule.expects == "condition" and kind != "BOOLEAN":
        raise ConfigError(f"{rule.place}: must be true or false, but is {kind}")
    if rule.expects == "number" and not NUMBER.fullmatch(kind):
        raise ConfigError(f"{rule.place}: must be a number, but is {kind}")


def _try_each(store: Store, rules: RuleSet) -> None:
    tried: list[Rule] = []
    conditions: set[str] = set()
    for rule in rules.rules.values():
        tried.append(rule)
        column = identifier(rule.column)
        with _as_rule_failure(rule.place):
            kind = store.value(
                f"select typeof(max({column})), max({column}) from ({_layered(tried, ANY_CONTEXT, conditions)})"
            )
        _check_type(rule, kind)
        if kind == "BOOLEAN" and rule.null_is_false:
            conditions.add(rule.column)


@contextmanager
def _as_rule_failure(place: str = "a rule") -> Iterator[None]:
    try:
        yield
    except RULE_ERRORS as error:
        raise RuleFailure(f"{place}: {first_line(error)}") from None
