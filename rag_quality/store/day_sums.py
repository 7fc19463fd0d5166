"""Sums of the facts for each busy day, so that a report's time hardly depends on how many turns the day had."""

import hashlib
from collections.abc import Iterable
from datetime import date, datetime

import msgspec
from msgspec import Struct

from rag_quality.config.units import LATEST
from rag_quality.rules import aggregates
from rag_quality.rules.model import RuleSet
from rag_quality.sqltext import identifier, literals, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.columns import BUCKETS
from rag_quality.store.facts.refresh import BUCKET, late_columns

GRAIN = ("day", "week", "route", "model", "prompt_version")
FEWEST_TURNS = 8 * BUCKETS  # for each route, model and version of a day; with fewer, its sums are hardly shorter


class Day(Struct, frozen=True, array_like=True):
    day: date
    oldest: datetime
    newest: datetime
    resumed: datetime | None  # the last time that one of its turns was
    signature: str
    is_summed: bool


class SumsTable(Struct, frozen=True):
    """It has a column for each key, and one for each aggregate, named by that aggregate's SQL."""

    name: str
    keys: list[str]
    aggregates: list[str]


class DaySums(Struct, frozen=True):
    """They hold for a day whose turns have all settled, and whose resumes are all known."""

    definition: str = ""
    tables: list[SumsTable] = []
    days: list[Day] = []  # all of the store's, if any is summed


def stored_sums(store: Store) -> DaySums:
    return msgspec.json.decode(store.setting("day_sums") or "{}", type=DaySums)


def summing(facts: str, keys: Iterable[str], wanted: Iterable[str]) -> str:
    """SQL for the facts in the form of a table of sums."""
    columns = [*map(identifier, dict.fromkeys(keys)), *(f"{sql} as {identifier(sql)}" for sql in dict.fromkeys(wanted))]
    return f"select {', '.join(columns)} from ({facts}) group by all"


def on_days(days: Iterable[Day]) -> str:
    return f"day in ({literals(day.day.isoformat() for day in days) or 'null'})"


def refresh_sums(store: Store, rules: RuleSet) -> None:
    """Sum the days whose facts have changed. Call in the transaction that changed them."""
    days = [Day(*row) for row in store.rows(query("store/days", grain=", ".join(GRAIN), fewest_turns=FEWEST_TURNS))]
    before, busy = stored_sums(store), [day for day in days if day.is_summed]
    if not busy and not before.tables:
        return
    shares = [metric.column for metric in rules.metrics.values() if metric.column and metric.kind == "share"]
    tables = [
        SumsTable("day_sums", [*GRAIN, BUCKET], aggregates.of_all(rules)),
        SumsTable("day_shares", [*GRAIN, BUCKET, *shares], [aggregates.TURNS]),
    ]
    facts = f"select *, {late_columns(store, rules, LATEST, None)} from facts"
    definition = hashlib.sha256(msgspec.json.encode((store.setting("rules"), facts, tables))).hexdigest()
    summed = {day.signature for day in before.days if day.is_summed and definition == before.definition}
    kept, stale = ([day for day in busy if (day.signature in summed) is is_kept] for is_kept in (True, False))
    for table in tables:
        fresh = summing(f"{facts} where {on_days(stale)}", table.keys, table.aggregates) + " order by day"
        if kept:
            store.rows(f"delete from {table.name} where not {on_days(kept)}; insert into {table.name} {fresh}")
        else:
            store.rows(f"create or replace table {table.name} as {fresh}")
    store.remember("day_sums", msgspec.json.encode(DaySums(definition, tables, days) if busy else {}).decode())
