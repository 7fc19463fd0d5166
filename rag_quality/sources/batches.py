"""Builds the Arrow batches that sources stream."""

from collections.abc import Sequence
from typing import Any

import numpy
import pyarrow
from numpy.typing import ArrayLike

from rag_quality.sources.base import LINE, PART, PROBLEM

CUT_OFF = "cut off before its end"
NOT_TEXT = "holds bytes that are not valid text"


def labelled(
    part: str | pyarrow.Array, lines: Any, columns: dict[str, Any], problems: dict[int, str]
) -> pyarrow.RecordBatch:
    """Rows with their origin, and by position what is wrong with them."""
    count = len(lines)
    causes = [problems.get(position) for position in range(count)] if problems else None
    return pyarrow.record_batch(
        {
            PART: repeated(part, count) if isinstance(part, str) else part,
            LINE: lines.cast(pyarrow.int64()) if isinstance(lines, pyarrow.Array) else integers(lines),
            PROBLEM: pyarrow.array(causes, pyarrow.string()) if causes else pyarrow.nulls(count, pyarrow.string()),
            **columns,
        }
    )


def integers(values: ArrayLike) -> pyarrow.Array:
    """`pyarrow.array` and `pyarrow.repeat` import pandas wherever it is installed, which takes as long as a report."""
    numbers = numpy.ascontiguousarray(values, numpy.int64)
    return pyarrow.Array.from_buffers(pyarrow.int64(), len(numbers), [None, pyarrow.py_buffer(numbers)])


def repeated(text: str, count: int) -> pyarrow.Array:
    encoded = text.encode()
    return cut_at(memoryview(encoded * count), numpy.arange(1, count + 1) * len(encoded)).view(pyarrow.string())


def unreadable(part: str, causes: dict[int, str], columns: Sequence[str]) -> pyarrow.RecordBatch:
    """Rows of which only the line and the cause are known."""
    empty = dict.fromkeys(columns, pyarrow.nulls(len(causes), pyarrow.string()))
    return labelled(part, list(causes), empty, dict(enumerate(causes.values())))


def cut_at(data: memoryview, ends: Any) -> pyarrow.Array:
    """The data as binary cells, without copying it."""
    offsets = pyarrow.py_buffer(numpy.append(0, ends).astype(numpy.int32))
    return pyarrow.Array.from_buffers(pyarrow.binary(), len(ends), [None, offsets, pyarrow.py_buffer(data)])


def as_text(cells: pyarrow.Array, problems: dict[int, str]) -> pyarrow.Array:
    """Binary cells as strings. One that is not UTF-8 is emptied, and added to the problems."""
    try:
        return cells.cast(pyarrow.string())
    except pyarrow.ArrowInvalid:
        values = cells.to_pylist()
    for position, value in enumerate(values):
        if value and value.decode(errors="replace").encode() != value:
            values[position], problems[position] = None, NOT_TEXT
    return pyarrow.array(values, pyarrow.string())
