"""An ingest from start to finish. It is all or nothing."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.model import Settings
from rag_quality.errors import MappingError, SourceError
from rag_quality.ingest.accounting import refresh_account
from rag_quality.ingest.mapping import Purpose, mapping_notes, say_which, stored_mappings
from rag_quality.ingest.privacy.forgetting import drop_forgotten, due_cutoffs, forget
from rag_quality.ingest.remapping import Remapping, SourceSettings
from rag_quality.ingest.results import Ingested, Listener, Reading, first_rejects
from rag_quality.rules.day_sums import refresh_sums
from rag_quality.rules.facts import RuleFailure, define_macros, refresh_facts
from rag_quality.sources.base import ReadAgain, Source
from rag_quality.sources.fields import check_overrides
from rag_quality.sqltext import literal, literals, query
from rag_quality.store.connection import Store

if TYPE_CHECKING:
    from rag_quality.ingest.loading import Loader


class Survey(Struct, frozen=True):
    """A source, and the fingerprints of its parts as they are now."""

    source: Source
    parts: dict[str, str | None]
    purpose: Purpose


def survey(sources: Sequence[Source], settings: Settings, purpose: Purpose) -> list[Survey]:
    check_overrides(settings.config.source.columns)
    return [Survey(source, source.parts(), purpose) for source in sources]


def gone(store: Store, surveys: list[Survey]) -> list[str]:
    """The parts with rejected or passed-over rows that no longer exist, such as a log that was rotated away."""
    troubled = "copies + skipped > 0 or name in (select part from rejects)"
    stored = store.rows(f"select name, source, modified_at is not null from parts where {troubled}") if surveys else []
    present = {found.source.name: found.parts for found in surveys}
    return [
        name
        for name, source, is_file in stored
        if (
            Path(name).is_absolute() and not Path(name).exists() if is_file else name not in present.get(source, {name})
        )
    ]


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
    for found in surveys:
        is_known = store.value(f"select count(*) from parts where source = {literal(found.source.name)}")
        if not found.parts and not is_known:
            raise SourceError(f"no usable row in {found.source.name}: it has no rows")
    unread, loader, one_by_one = changed(store, surveys, settings), None, False
    if unread:
        from rag_quality.ingest.loading import Loader

        loader = Loader(store, settings, unread[0].purpose, listener, _read_alike(settings))
    with ExitStack() as stack:
        while True:
            try:
                return _ingest(store, surveys, settings, listener, loader, retain=retain, one_by_one=one_by_one)
            except ReadAgain:
                continue
            except RuleFailure:
                if one_by_one:
                    raise
                one_by_one = True
            except duckdb.OutOfMemoryException:
                if store.is_frugal:
                    raise
                listener.tell(
                    "These turns are large, so they are read again in less memory. A higher memory_limit is quicker."
                )
                stack.enter_context(store.frugal())


def _ingest(
    store: Store,
    surveys: list[Survey],
    settings: Settings,
    listener: Listener,
    loader: "Loader | None",
    *,
    retain: bool,
    one_by_one: bool,
) -> Ingested:
    unread = changed(store, surveys, settings)
    unchanged = sum(len(found.parts) for found in surveys) - sum(len(found.parts) for found in unread)
    first_seq, outcome = int(store.setting("next_seq") or 1), Ingested(parts_unchanged=unchanged)
    expressions = _prepare(store, settings) if unread else {}
    with store.transaction():
        lost = gone(store, surveys)
        if loader:
            marks = dict(store.rows(f"select name, bookmark from parts where {_read_alike(settings)}"))
            parts = {found.source: {name: marks.get(name) for name in found.parts} for found in unread}
            outcome = _settle(store, unread, settings, loader.load(parts, expressions), first_seq, unchanged)
        if lost:
            store.rows(query("ingest/forget_parts", names=literals(lost)))
        rules = refresh_facts(store, settings, first_seq, one_by_one=one_by_one)
        pruned = forget(store, rules, due_cutoffs(store, settings.config) if retain else None)
        refresh_sums(store, rules)
        refresh_account(store)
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
    return define_expressions(store, settings.config.source)


def _settle(
    store: Store, unread: list[Survey], settings: Settings, readings: dict[str, Reading], first_seq: int, unchanged: int
) -> Ingested:
    from rag_quality.ingest.spans import find_scored, fold_spans

    parts = [
        {
            "name": name,
            "source": found.source.name,
            "fingerprint": fingerprint,
            "reading": reading.mapping,
            "bookmark": reading.bookmark,
            "first_line": reading.first_line,
            "modified_at": reading.modified_at,
        }
        for found in unread
        for name, fingerprint in found.parts.items()
        for reading in [readings.get(name, Reading())]
    ]
    mapping = SourceSettings.of(settings.config.source).literal
    store.rows(
        query("new_parts", parts=literal(msgspec.json.encode(parts, order="deterministic").decode()), mapping=mapping)
    )
    remapping = Remapping(store, settings.config.source, first_seq)
    replaced = remapping.drop_replaced()
    forgotten = drop_forgotten(store, first_seq, remapping.was_read_otherwise("started_at"))
    versions = query(
        "ingest/versions",
        first_seq=first_seq,
        is_test_run=any(found.purpose == "test run" for found in unread),
        has_other_clock=remapping.was_read_otherwise("updated_at"),
        has_other_start=remapping.was_read_otherwise("started_at"),
        has_other_asker=f"({' or '.join(map(remapping.was_read_otherwise, ('session_id', 'user_id')))})",
        has_other_question=remapping.was_read_otherwise("question"),
    )
    store.rows(query("settle_turns", first_seq=first_seq, is_outdated=remapping.outdated_parts, versions=versions))
    added, updated, repeated, rejected = store.rows(query("ingest_counts", first_seq=first_seq))[0]
    rejects = first_rejects(store, "new_rejects")
    was_read_before = unchanged or store.value("select count(*) from parts where name in (select name from new_parts)")
    find_scored(store, first_seq)
    store.rows(query("ingest/repeated_spans", first_seq=first_seq))
    store.rows(query("ingest/record_parts", is_outdated=remapping.outdated_parts))
    folded, refolded, spans = fold_spans(store, first_seq, settings.config.source)
    added, updated, repeated = added + folded - replaced, updated + refolded + replaced, repeated + forgotten
    if not added + updated + repeated + spans and not (was_read_before and store.value("select count(*) from turns")):
        names = ", ".join(found.source.name for found in unread)
        if rejects and all(reject.cause.endswith("started_at is missing") for reject in rejects):
            raise MappingError(
                f"no usable row in {names}: {rejects[0]}; {say_which(stored_mappings(store, 'new_parts'))}"
            )
        causes = f"all {rejected:,} were rejected" + "".join(f"\n  {reject}" for reject in rejects[:5])
        raise SourceError(f"no usable row in {names}: {causes if rejected else 'it has no rows'}")
    return Ingested(
        added, updated, repeated, rejected, len(parts), unchanged, rejects, mapping_notes(store, "new_parts")
    )


def _read_alike(settings: Settings) -> str:
    return f"mapping = {SourceSettings.of(settings.config.source).literal}"
