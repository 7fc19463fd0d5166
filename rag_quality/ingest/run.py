"""An ingest from start to finish. It is all or nothing."""

import json
from collections.abc import Sequence

import duckdb
from msgspec import Struct
from msgspec.structs import asdict, replace

from rag_quality.config.model import Settings
from rag_quality.errors import MappingError, SourceError
from rag_quality.ingest.forgetting import drop_forgotten, due_cutoffs, forget
from rag_quality.ingest.mapping import SAY_WHICH, Purpose
from rag_quality.ingest.remapping import Remapping, SourceSettings
from rag_quality.ingest.results import Ingested, Listener, Reading, first_rejects, mapping_notes
from rag_quality.rules.day_sums import refresh_sums
from rag_quality.rules.facts import RuleFailure, define_macros, refresh_facts
from rag_quality.sources.base import Source
from rag_quality.sources.fields import check_overrides
from rag_quality.sqltext import literal, query
from rag_quality.store.connection import Store


class Survey(Struct, frozen=True):
    """A source, and the fingerprints of its parts as they are now."""

    source: Source
    parts: dict[str, str | None]
    purpose: Purpose


def survey(sources: Sequence[Source], settings: Settings, purpose: Purpose) -> list[Survey]:
    check_overrides(settings.config.source.columns)
    surveys = [Survey(source, source.parts(), purpose) for source in sources]
    for found in surveys:
        if not found.parts:
            raise SourceError(f"no usable row in {found.source.name}: it has no rows")
    return surveys


def changed(store: Store, surveys: list[Survey], settings: Settings) -> list[Survey]:
    """The parts that differ from when they were last read, or were read under other settings."""
    sql = f"select name, fingerprint from parts where {_read_alike(settings)} and fingerprint is not null"
    stored = set(store.rows(sql)) if surveys else set()
    fresh = (
        replace(found, parts=dict(part for part in found.parts.items() if part not in stored)) for found in surveys
    )
    return [found for found in fresh if found.parts]


def ingest(store: Store, surveys: list[Survey], settings: Settings, listener: Listener, *, retain: bool) -> Ingested:
    """Read what has changed, and bring the facts up to date. With `retain`, apply the retention setting too."""
    try:
        return _ingest(store, surveys, settings, listener, retain, one_by_one=False)
    except RuleFailure:
        return _ingest(store, surveys, settings, listener, retain, one_by_one=True)
    except duckdb.OutOfMemoryException:
        if store.is_frugal:
            raise
    listener.tell("These turns are large, so they are read again in less memory. A higher memory_limit is quicker.")
    with store.frugal():
        return ingest(store, surveys, settings, listener, retain=retain)


def _ingest(
    store: Store, surveys: list[Survey], settings: Settings, listener: Listener, retain: bool, one_by_one: bool
) -> Ingested:
    unread = changed(store, surveys, settings)
    unchanged = sum(len(found.parts) for found in surveys) - sum(len(found.parts) for found in unread)
    first_seq, outcome = int(store.setting("next_seq") or 1), Ingested(parts_unchanged=unchanged)
    expressions = _prepare(store, settings) if unread else {}
    with store.transaction():
        if unread:
            from rag_quality.ingest.loading import load

            marks = dict(store.rows(f"select name, bookmark from parts where {_read_alike(settings)}"))
            parts = {found.source: {name: marks.get(name) for name in found.parts} for found in unread}
            readings = load(store, parts, unread[0].purpose, settings, expressions, listener)
            outcome = _settle(store, unread, settings, readings, first_seq, unchanged)
        rules = refresh_facts(store, settings, first_seq, one_by_one=one_by_one)
        pruned = forget(store, rules, due_cutoffs(store, rules, settings.config) if retain else None)
        refresh_sums(store, rules)
    if pruned.is_any:
        listener.tell(f"Retention: {pruned}")
    return outcome


def _prepare(store: Store, settings: Settings) -> dict[str, list[str]]:
    from rag_quality.ingest.expressions import define_expressions
    from rag_quality.ingest.normalising import define_functions

    store.use_zone(settings.config.source.timezone or "UTC")
    define_functions(store)
    if settings.config.source.columns:
        define_macros(store)
    return define_expressions(store, settings.config.source.columns)


def _settle(
    store: Store, unread: list[Survey], settings: Settings, readings: dict[str, Reading], first_seq: int, unchanged: int
) -> Ingested:
    from rag_quality.ingest.spans import fold_spans

    parts = [
        {"name": name, "source": found.source.name, "fingerprint": fingerprint, **asdict(readings.get(name, Reading()))}
        for found in unread
        for name, fingerprint in found.parts.items()
    ]
    mapping = SourceSettings.of(settings.config.source).literal
    store.rows(query("new_parts", parts=literal(json.dumps(parts, default=str)), mapping=mapping))
    remapping = Remapping(store, settings.config.source, first_seq)
    replaced = remapping.drop_replaced()
    forgotten = drop_forgotten(store, first_seq, remapping.was_read_otherwise("started_at"))
    versions = query(
        "ingest/versions",
        first_seq=first_seq,
        is_test_run=any(found.purpose == "test run" for found in unread),
        has_other_clock=remapping.was_read_otherwise("updated_at"),
        has_other_start=remapping.was_read_otherwise("started_at"),
        has_other_question=remapping.was_read_otherwise("question"),
    )
    store.rows(query("settle_turns", first_seq=first_seq, is_outdated=remapping.outdated_parts, versions=versions))
    added, updated, repeated, rejected = store.rows(query("ingest_counts", first_seq=first_seq))[0]
    rejects = first_rejects(store, "new_rejects")
    folded, refolded, spans = fold_spans(store, first_seq, settings.config.source)
    added, updated, repeated = added + folded - replaced, updated + refolded + replaced, repeated + forgotten
    was_read_before = unchanged or any(reading.first_line > 1 for reading in readings.values())
    if not added + updated + repeated + spans and not (was_read_before and store.value("select count(*) from turns")):
        names = ", ".join(found.source.name for found in unread)
        if rejects and all(reject.cause.endswith("started_at is missing") for reject in rejects):
            raise MappingError(f"no usable row in {names}: {rejects[0]}; {SAY_WHICH}")
        causes = f"all {rejected:,} were rejected" + "".join(f"\n  {reject}" for reject in rejects[:5])
        raise SourceError(f"no usable row in {names}: {causes if rejected else 'it has no rows'}")
    return Ingested(
        added, updated, repeated, rejected, len(parts), unchanged, rejects, mapping_notes(store, "new_parts")
    )


def _read_alike(settings: Settings) -> str:
    return f"mapping = {SourceSettings.of(settings.config.source).literal}"
