"""Sends each source's rows to the turns table, or to the spans table."""

import re
from collections import defaultdict

from msgspec.structs import replace

from rag_quality.config.model import Settings
from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.ingest.cells import Cells
from rag_quality.ingest.expressions import is_name
from rag_quality.ingest.mapping import Mapping, Notation, Purpose, stored_mappings
from rag_quality.ingest.normalising import LATE_MARK, NOTATION_MARK, RowsSql
from rag_quality.ingest.notation import Evidence, configured_notation, settled_notation
from rag_quality.ingest.progress import Listener, Reading
from rag_quality.ingest.recognising import Recogniser, lacks_time, watched_names
from rag_quality.ingest.shapes import Shapes
from rag_quality.ingest.spans import FORMAT_NAMES, define_span_macros, spans_sql
from rag_quality.ingest.streaming import Feeder, Start
from rag_quality.ingest.writers.base import Writer
from rag_quality.sources.base import ReadAgain, Rows, Source
from rag_quality.sqltext import literal, literals, query
from rag_quality.store.connection import Store

MOST_LATE_SHAPES = 1000


class Loader:
    """What it learns of the sources outlasts an attempt, so that the next one reads every row in that light.

    `read_alike` is SQL for the stored parts that were read under the same settings.
    """

    def __init__(
        self, store: Store, settings: Settings, writer: Writer, purpose: Purpose, listener: Listener, read_alike: str
    ) -> None:
        self._store, self._config, self._purpose, self._listener = store, settings.config, purpose, listener
        self._writer, self._read_alike = writer, read_alike
        self._shapes: dict[str, Shapes] = defaultdict(Shapes)  # by the rows' origin
        self._notations: dict[str, Notation] = {}

    def load(
        self, unread: dict[Source, dict[str, str | None]], expressions: dict[str, list[str]]
    ) -> dict[str, Reading]:
        """`unread` has each part's bookmark. Raises ReadAgain if a later row changes the reading."""
        store, first_seq = self._store, int(self._store.setting("next_seq") or 1)
        feeder, read, is_settled = Feeder(store, first_seq, self._listener.progress), [], True
        opened = [(source, rows) for source, parts in unread.items() for rows in source.read(parts)]
        if any(rows.spans for _, rows in opened):
            self._writer.expect_spans()
        with store.writing_text():
            for source, rows in opened:
                if rows.spans:
                    read.append((rows, self._load_spans(feeder, rows)))
                else:
                    mapping, has_learnt = self._load_turns(feeder, source, rows, expressions)
                    read.append((rows, mapping))
                    is_settled &= not has_learnt
            if not is_settled:
                raise ReadAgain
            self._writer.finish_loading()
        self._check(read, first_seq)
        store.remember("next_seq", str(feeder.next_seq))
        return {part: _reading(rows, mapping, part) for rows, mapping in read for part in rows.parts}

    def _load_spans(self, feeder: Feeder, rows: Rows) -> Mapping:
        config = self._config.source
        define_span_macros(self._store)
        feeder.run(rows, lambda _: self._writer.spans_sql(spans_sql(rows, config)))
        return Mapping(span_format=None if config.events.table else FORMAT_NAMES[rows.spans or ""])

    def _load_turns(
        self, feeder: Feeder, source: Source, rows: Rows, expressions: dict[str, list[str]]
    ) -> tuple[Mapping, bool]:
        """Return the mapping, and whether the rows taught something that it lacks."""
        shapes, first_seq = self._shapes[rows.origin], feeder.next_seq
        of_source = f"name in ({literals(rows.parts)})" if rows.modified else f"source = {literal(source.name)}"
        earlier = stored_mappings(self._store, condition=f"{self._read_alike} and {of_source}")
        made: list[tuple[Mapping, RowsSql]] = []

        def insert_sql(start: Start) -> str:
            first = start.batch
            shapes.add_sample(rows, first)
            if rows.is_json:
                shapes.add_known(shape for known in earlier for shape in known.shapes)
            notation = self._notations.get(rows.origin) or configured_notation(self._config.source)
            mapping = Recogniser(rows, shapes, self._config, expressions).mapping(self._purpose)
            mapping = replace(mapping, notation=notation)
            made.append((mapping, RowsSql(Cells(rows, first.schema, mapping, expressions, watched_names(shapes)))))
            return self._writer.turns_sql(made[0][1].turns(), start)

        feeder.run(rows, insert_sql)
        if not made:  # it has no new rows
            return earlier[0] if earlier else Mapping(), False
        (mapping, sql), wanted = made[0], f"seq >= {first_seq} and starts_with(problem, '#')"
        marks = [
            mark
            for (mark,) in self._store.rows(
                f"select distinct problem from turns where {wanted} order by 1 limit {MOST_LATE_SHAPES}"
            )
        ]
        if late := [mark.removeprefix(LATE_MARK) for mark in marks if mark != NOTATION_MARK]:
            shapes.add_late(late)
        elif marks:
            evidence = {
                field: Evidence(*found) for field, *found in feeder.run(rows, lambda _: sql.notation_evidence())
            }
            before = earlier[0].notation if earlier else Notation()
            self._notations[rows.origin] = settled_notation(rows, mapping, evidence, before)
        return mapping, bool(marks)

    def _check(self, read: list[tuple[Rows, Mapping]], first_seq: int) -> None:
        tables = [(rows, mapping) for rows, mapping in read if mapping.fields or mapping.others]
        undated = [(rows, mapping) for rows, mapping in tables if mapping.is_undated]
        if undated and len(undated) < len([rows for rows, mapping in read if rows.spans or mapping.fields]):
            raise lacks_time(*undated[0])  # a list of questions in a folder of logs is no set of turns
        if tables and not self._store.value(f"select count(*) from parts where {self._read_alike}"):
            for field, setting in self._config.source.columns.items():
                self._check_setting(field, setting, [rows for rows, _ in tables], first_seq)

    def _check_setting(self, field: str, setting: str, tables: list[Rows], first_seq: int) -> None:
        """An entry of `[source.columns]` must give a value in some row. Only an error may well never occur."""
        judged, matched = self._store.rows(query("ingest/matched_rows", field=literal(field), first_seq=first_seq))[0]
        columns = [str(column) for rows in tables for column in (*self._shapes[rows.origin].columns, *rows.columns)]
        if (
            matched
            or not judged
            or (field == "error" and {*columns} & {*re.findall(r"[\w.]+", setting), setting.strip('"')})
        ):
            return
        name = setting.strip('"')
        if name in columns or not is_name(setting):
            raise ConfigError(f"source.columns.{field}: {setting} has no value in any row of {tables[0].origin}")
        raise ConfigError(
            f"source.columns.{field}: {tables[0].origin} has no column '{name}'{nearest_hint(name, columns)}"
        )


def _reading(rows: Rows, mapping: Mapping, part: str) -> Reading:
    mark = rows.bookmarks.get(part)
    return Reading(mapping, str(mark) if mark else None, mark.first_line if mark else 1, rows.modified.get(part))
