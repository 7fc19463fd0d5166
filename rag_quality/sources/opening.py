"""Turns what the user named into sources."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from glob import escape
from pathlib import Path

from msgspec.structs import replace

from rag_quality.config.locations import is_url
from rag_quality.config.model import Settings, SourceConfig, as_list
from rag_quality.errors import ConfigError
from rag_quality.sources.base import Source, WantedPeriod
from rag_quality.sources.files import FileSource, is_sqlite_file


def configured_locations(settings: Settings) -> list[str]:
    source = settings.config.source
    if source.url_env and not os.environ.get(source.url_env):
        raise ConfigError(
            f"the environment variable {source.url_env}, named by source.url_env, is not set; "
            "set it, or pass --no-sync to read the store as it is"
        )
    url = os.environ[source.url_env] if source.url_env else source.url
    if url and not is_url(url):
        raise ConfigError(f"{source.url_env or 'source.url'} does not hold a URL such as postgresql://user@host/db")
    if url:
        return [re.sub(r"^(sqlite[^:]*:///)(?!/)", lambda start: f"{start[1]}{settings.file.parent}/", url)]
    folder = Path(escape(str(settings.file.parent)))  # whatever its name holds, it is no pattern
    return [
        str(whole if (whole := settings.resolve(path)).exists() else folder / path) for path in as_list(source.path)
    ]


def open_sources(locations: Sequence[str], config: SourceConfig, period: WantedPeriod | None = None) -> list[Source]:
    """One source for each database, and one for all the files, so that many small ones are read together."""
    named = list(map(_sqlite_as_url, locations))
    paths = [location for location in named if not is_url(location)]
    sources: list[Source] = [FileSource(paths, config.events)] if paths else []
    for url in filter(is_url, named):
        from rag_quality.sources.databases.database import Database
        from rag_quality.sources.databases.source import DatabaseSource

        database = Database(url)
        sources.append(DatabaseSource(database, config, period))
        if config.events.table:
            sources.append(DatabaseSource(database, replace(config, table=config.events.table, columns={}), None))
    return sources


def table_of(location: str, named: str | None) -> str | None:
    """The table that would be read there. None if it is no database."""
    if not is_url(url := _sqlite_as_url(location)):
        return None
    from rag_quality.sources.databases.database import Database

    with closing(Database(url)) as database:
        table, _ = database.open(SourceConfig(table=named))
    return table


def _sqlite_as_url(location: str) -> str:
    return f"sqlite:///{location}" if is_sqlite_file(location) else location
