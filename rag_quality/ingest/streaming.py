"""Feeds a source's rows to DuckDB as one stream, since it would hold separate batches until the commit."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple

import duckdb
import numpy
import pyarrow

from rag_quality.errors import UnusableValue, first_line
from rag_quality.ingest.composing import may_be_decomposed
from rag_quality.sources.base import BATCH_BYTES, Rows
from rag_quality.sources.batches import integers
from rag_quality.store.connection import Store


class Start(NamedTuple):
    """The first batch of some rows."""

    batch: pyarrow.RecordBatch
    has_more: bool
    run: Callable[[str], object]  # SQL, over this batch alone


class Feeder:
    def __init__(self, store: Store, first_seq: int, progress: Callable[[int], None]) -> None:
        self._store, self._first_seq, self._progress = store, first_seq, progress
        self.next_seq = first_seq
        self._failure: BaseException | None = None

    def run(self, rows: Rows, sql_for: Callable[[Start], str]) -> list[tuple[Any, ...]]:
        """Run SQL over the rows, as the table `incoming`. `sql_for` may try SQL of its own on the first batch."""
        with closing(self._numbered(rows.batches())) as batches:
            if not (opening := list(islice(batches, 2))):
                return []
            first = opening[0]
            start = Start(first, len(opening) > 1, lambda sql: self._execute(rows, first, [first], sql))
            return self._execute(rows, first, chain(opening, batches), sql_for(start))

    def _execute(
        self, rows: Rows, first: pyarrow.RecordBatch, batches: Iterable[pyarrow.RecordBatch], sql: str
    ) -> list[tuple[Any, ...]]:
        stream = pyarrow.RecordBatchReader.from_batches(first.schema, batches)
        self._store.connection.register("incoming", stream.__arrow_c_stream__())
        try:
            return self._store.rows(sql)
        except duckdb.Error as error:
            if self._failure:  # DuckDB passes on only the text of an error in the stream
                raise self._failure from None
            if isinstance(error, duckdb.ProgrammingError | duckdb.DataError):
                raise UnusableValue(f"cannot read {rows.origin}: {first_line(error)}") from None
            raise

    def _numbered(self, batches: Iterator[pyarrow.RecordBatch]) -> Generator[pyarrow.RecordBatch, None, None]:
        try:
            for batch in _joined(batches):
                start, self.next_seq = self.next_seq, self.next_seq + len(batch)
                self._progress(self.next_seq - self._first_seq)
                flags = integers(numpy.full(len(batch), may_be_decomposed(batch))).cast(pyarrow.bool_())
                numbers = integers(numpy.arange(start, self.next_seq))
                yield batch.append_column("#seq", numbers).append_column("#may_be_decomposed", flags)
        except (Exception, KeyboardInterrupt) as error:
            self._failure = error
            raise


def _joined(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    """Small batches put together, as each costs DuckDB about as much as a thousand rows."""
    waiting, size = [], 0
    for batch in filter(len, batches):
        waiting.append(batch)
        size += batch.nbytes
        if size >= BATCH_BYTES // 2:
            yield pyarrow.concat_batches(waiting) if waiting[1:] else batch
            waiting, size = [], 0
    if waiting:
        yield pyarrow.concat_batches(waiting)
