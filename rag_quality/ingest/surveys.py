"""Which parts of the sources are to be read."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.model import Settings
from rag_quality.ingest.mapping import Purpose
from rag_quality.ingest.remapping import SourceSettings
from rag_quality.sources.base import Source
from rag_quality.sources.fields import check_overrides
from rag_quality.sources.files import FileSource, is_unchanged_file
from rag_quality.store.connection import Store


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
    sql = f"select name, fingerprint from parts where {read_alike(settings)} and fingerprint is not null"
    stored = set(store.rows(sql)) if surveys else set()
    fresh = (
        replace(found, parts=dict(part for part in found.parts.items() if part not in stored)) for found in surveys
    )
    return [found for found in fresh if found.parts]


def wanted_again(store: Store, surveys: list[Survey], settings: Settings) -> list[Survey]:
    """The parts in which a rule needs what was masked, or that an earlier release read, if they are still there.

    A file that was not named now must be unchanged, as nobody has asked for what else it may hold.
    """
    now = SourceSettings.of(settings.config.source)
    by_any_release = ", ".join(replace(now, reader=reader).literal for reader in range(1, now.reader + 1))
    sql = f"select name, source, fingerprint from parts where is_wanted_again and mapping in ({by_any_release})"
    wanted = {name: (source, fingerprint) for name, source, fingerprint in store.rows(sql)}
    found = [replace(own, parts={name: own.parts[name] for name in own.parts if name in wanted}) for own in surveys]
    files = defaultdict(list)
    for name, (source, fingerprint) in wanted.items():
        if not any(name in own.parts for own in found) and is_unchanged_file(name, fingerprint):
            files[source].append(name)
    for name, paths in files.items():
        found += survey([FileSource(paths, settings.config.source.events, name)], settings, "store")
    return [own for own in found if own.parts]


def read_alike(settings: Settings) -> str:
    return f"mapping = {SourceSettings.of(settings.config.source).literal}"
