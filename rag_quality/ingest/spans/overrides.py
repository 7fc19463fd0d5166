"""`[source.columns]` for spans: each entry names an attribute, or gives SQL over the folded turn."""

import duckdb

from rag_quality.config.model import SourceConfig
from rag_quality.errors import ConfigError, first_line, nearest_hint
from rag_quality.ingest.expressions import is_name
from rag_quality.rules.parsing import enclosed
from rag_quality.sqltext import identifier, literal, query
from rag_quality.store.connection import Store
from rag_quality.store.facts.refresh import define_macros

OVERRIDABLE = ("case_id", "session_id", "route", "model", "prompt_version", "question", "answer")


class Overrides:
    """Where turns have rows of their own, or may yet get them, an entry that does not fit spans is meant for those."""

    def __init__(self, store: Store, config: SourceConfig) -> None:
        self._store, self._columns = store, config.columns
        self._is_for_spans = bool(config.columns and store.value(query("spans/has_only_spans")))
        self._values: dict[str, str] = {}
        for field, sql in config.columns.items():
            if problem := self._add(field, sql):
                self._refuse(field, problem)

    @property
    def sql(self) -> str:
        """For `select * replace (…)` over folded turns."""
        replaced = (f"coalesce(if(is_folded, {sql}, null), {field}) as {field}" for field, sql in self._values.items())
        return ", ".join(["id as id", *replaced])

    def check_matches(self) -> None:
        """Call after the fold. Erased turns have lost their attributes, so they may have been the ones that matched."""
        if not self._is_for_spans or self._store.value("select count(*) from kept"):
            return
        for field, sql in self._values.items():
            if is_name(self._columns[field]) and self._store.value(f"select bool_and({sql} is null) from turns"):
                name = self._columns[field].strip('"')
                known = self._store.rows("select distinct unnest(json_keys(attributes)) from spans")
                self._refuse(field, f"no span has an attribute '{name}'{nearest_hint(name, [key for (key,) in known])}")

    def _add(self, field: str, sql: str) -> str | None:
        """Return what is wrong with it."""
        if field not in OVERRIDABLE:
            return f"the source has only spans, for which it cannot be set; these can: {', '.join(OVERRIDABLE)}"
        if is_name(sql):
            path = literal("$." + identifier(sql.strip('"')))
            self._values[field] = f"first_attribute(attributes, events, {path})"
            return None
        with self._store.connection.cursor() as cursor:  # an error would end the ingest's own transaction
            apart = Store(cursor, self._store.path)
            define_macros(apart)
            try:
                cursor.execute(f"describe select {enclosed(sql)} from store.turns").fetchall()
            except duckdb.ProgrammingError as error:
                return first_line(error)
        self._values[field] = f"{enclosed(sql)}::varchar"
        return None

    def _refuse(self, field: str, problem: str) -> None:
        if self._is_for_spans:
            raise ConfigError(f"source.columns.{field}: {problem}")
