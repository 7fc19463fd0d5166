"""Decides what each row that was loaded becomes, and records the parts as read."""

import msgspec

from rag_quality.config.model import Settings
from rag_quality.errors import MappingError, SourceError
from rag_quality.ingest.mapping import mapping_notes, say_which, stored_mappings
from rag_quality.ingest.privacy.forgetting import drop_forgotten
from rag_quality.ingest.progress import Reading, first_rejects
from rag_quality.ingest.remapping import Remapping, SourceSettings
from rag_quality.ingest.surveys import Survey
from rag_quality.ingest.writers.base import Writer
from rag_quality.results.ingests import Ingested
from rag_quality.sqltext import literal, query
from rag_quality.store.connection import Store


def settle(
    store: Store,
    unread: list[Survey],
    settings: Settings,
    writer: Writer,
    readings: dict[str, Reading],
    first_seq: int,
    unchanged: int,
) -> Ingested:
    from rag_quality.ingest.spans import find_scored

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
        query(
            "ingest/new_parts",
            parts=literal(msgspec.json.encode(parts, order="deterministic").decode()),
            mapping=mapping,
        )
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
    store.rows(
        query("ingest/settle_turns", first_seq=first_seq, is_outdated=remapping.outdated_parts, versions=versions)
    )
    added, updated, repeated, rejected = store.rows(query("ingest/counts", first_seq=first_seq))[0]
    rejects = first_rejects(store, "new_rejects")
    was_read_before = unchanged or store.value("select count(*) from parts where name in (select name from new_parts)")
    find_scored(store, first_seq)
    store.rows(query("ingest/repeated_spans", first_seq=first_seq))
    store.rows(query("ingest/record_parts", is_outdated=remapping.outdated_parts))
    folded, refolded, spans = writer.fold() if store.value("select count(*) from spans") else (0, 0, 0)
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
