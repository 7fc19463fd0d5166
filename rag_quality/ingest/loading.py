"""Sends each source's rows to the turns table, or to the spans table."""

import json
from functools import partial

from rag_quality.config.model import Settings
from rag_quality.ingest.mapping import Mapping, Purpose
from rag_quality.ingest.normalising import turns_sql
from rag_quality.ingest.results import Listener, Reading
from rag_quality.ingest.spans import FORMAT_NAMES, define_span_macros, spans_sql
from rag_quality.ingest.streaming import Feeder
from rag_quality.messages import Note
from rag_quality.rules.packs import PROMPT_LOG
from rag_quality.sources.base import Source
from rag_quality.store.connection import Store


def load(
    store: Store,
    unread: dict[Source, dict[str, str | None]],
    purpose: Purpose,
    settings: Settings,
    expressions: dict[str, list[str]],
    listener: Listener,
) -> dict[str, Reading]:
    """`unread` has each part's bookmark."""
    config, feeder = settings.config.source, Feeder(store, int(store.setting("next_seq") or 1), listener.progress)
    readings: dict[str, Reading] = {}
    undated: list[Mapping] = []
    store.rows("set force_compression = 'zstd'")  # for text it is the smallest, and the quickest to write
    for source, parts in unread.items():
        for rows in source.read(parts):
            is_undated = False
            if rows.spans:
                define_span_macros(store)
                feeder.insert(rows, partial(spans_sql, rows, config=config))
                notes = [] if config.events.table else [Note("note.spans", format=FORMAT_NAMES[rows.spans])]
            else:
                mapping = Mapping(rows, config, expressions, settings.config.pack == PROMPT_LOG, purpose)
                feeder.insert(rows, partial(turns_sql, rows, mapping=mapping))
                notes, is_undated = mapping.notes, mapping.is_undated
                if is_undated:
                    undated.append(mapping)
            understood = json.dumps([(note.key, note.values) for note in notes])
            for part in rows.parts:
                mark = rows.bookmarks.get(part)
                readings[part] = Reading(
                    understood,
                    str(mark) if mark else None,
                    mark.first_line if mark else 1,
                    rows.modified.get(part),
                    is_undated,
                )
    if undated and not all(
        reading.is_undated for reading in readings.values()
    ):  # a list of questions in a folder of logs is no set of turns
        raise undated[0].lacks_time()
    store.rows("set force_compression = 'auto'")
    store.remember("next_seq", str(feeder.next_seq))
    return readings
