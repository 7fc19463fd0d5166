"""Parquet files. A row's number stands in for its line."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from io import BufferedIOBase

import numpy
import pyarrow

from rag_quality.sources.base import BATCH_BYTES
from rag_quality.sources.batches import labelled
from rag_quality.sources.fields import is_read

Content = Callable[[], AbstractContextManager[BufferedIOBase]]
BATCH_ROWS = 512


def schema_of(content: Content) -> pyarrow.Schema:
    import pyarrow.parquet

    with content() as stream:
        return pyarrow.schema([column for column in pyarrow.parquet.read_schema(stream) if is_read(column.name)])


def batches(part: str, content: Content, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    import pyarrow.parquet

    with content() as stream:
        file, row = pyarrow.parquet.ParquetFile(stream, buffer_size=BATCH_BYTES, pre_buffer=False), 1
        for batch in file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False):
            yield labelled(part, numpy.arange(row, row + len(batch)), {name: batch[name] for name in columns}, {})
            row += len(batch)
