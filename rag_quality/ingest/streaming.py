"""Feeds a source's rows to DuckDB as one stream, since it would hold separate batches until the commit."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

import duckdb
import numpy
import pyarrow

from rag_quality.errors import SourceError, first_line
from rag_quality.sources.base import BATCH_BYTES, Rows
from rag_quality.store.connection import Store


class Feeder:
    def __init__(self, store: Store, first_seq: int, progress: Callable[[int], None]) -> None:
        self._store, self._first_seq, self._progress = store, first_seq, progress
        self.next_seq = first_seq
        self._failure: BaseException | None = None

    def run(self, rows: Rows, sql_for: Callable[[pyarrow.RecordBatch], str]) -> list[tuple[Any, ...]]:
        """Run SQL over the rows, as the table `incoming`. `sql_for` is shown the first batch."""
        with closing(self._numbered(rows.batches())) as batches:
            if (first := next(batches, None)) is None:
                return []
            stream = pyarrow.RecordBatchReader.from_batches(first.schema, chain([first], batches))
            self._store.connection.register("incoming", stream.__arrow_c_stream__())
            try:
                return self._store.rows(sql_for(first))
            except duckdb.Error as error:
                if self._failure:  # DuckDB passes on only the text of an error in the stream
                    raise self._failure from None
                if isinstance(error, duckdb.ProgrammingError | duckdb.DataError):
                    raise SourceError(f"cannot read {rows.origin}: {first_line(error)}") from None
                raise

    def _numbered(self, batches: Iterator[pyarrow.RecordBatch]) -> Generator[pyarrow.RecordBatch, None, None]:
        try:
            for batch in _joined(batches):
                start, self.next_seq = self.next_seq, self.next_seq + len(batch)
                self._progress(self.next_seq - self._first_seq)
                yield batch.append_column("#seq", pyarrow.array(numpy.arange(start, self.next_seq)))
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
