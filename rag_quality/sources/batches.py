"""Builds the Arrow batches that sources stream."""

from collections.abc import Sequence
from typing import Any

import numpy
import pyarrow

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
            PART: pyarrow.repeat(part, count) if isinstance(part, str) else part,
            LINE: pyarrow.array(lines).cast(pyarrow.int64()),
            PROBLEM: pyarrow.array(causes, pyarrow.string()) if causes else pyarrow.nulls(count, pyarrow.string()),
            **columns,
        }
    )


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
