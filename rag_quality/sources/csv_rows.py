"""CSV as `psql \\copy` and spreadsheets write it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy
import pyarrow
import pyarrow.compute
import pyarrow.csv
from msgspec import Struct

from rag_quality.errors import SourceError
from rag_quality.sources.base import TOO_LONG
from rag_quality.sources.batches import CUT_OFF, NOT_TEXT, as_text, cut_at, labelled, unreadable
from rag_quality.sources.fields import is_read, is_usual_name
from rag_quality.sources.text import Offsets, whole_rows

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20
BAD_BYTE = "\ufdd0"  # a code point that Unicode keeps out of real text


class Layout(Struct, frozen=True):
    delimiter: str
    header: list[str]
    header_line: int

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(filter(is_read, self.header))


def find_layout(part: str, head: bytes) -> Layout:
    """The header is the row, under any delimiter, with the most names that traces usually have."""
    text, candidates = head.decode(errors="replace"), []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline="\n"), delimiter=delimiter)
        with suppress(csv.Error):
            for row in islice(reader, HEADER_WITHIN):
                candidates.append(Layout(delimiter, [cell.strip() for cell in row], reader.line_num))
    if not candidates or "\0" in text[:32]:
        raise SourceError(f"{part} is not JSON, CSV or Parquet")
    layout = max(
        candidates, key=lambda found: (sum(map(is_usual_name, found.header)), -found.header_line, len(found.header))
    )
    if repeated := [name for name, times in Counter(name.lower() for name in layout.kept).items() if times > 1]:
        raise SourceError(f"{part}:{layout.header_line}: two columns are named '{repeated[0]}'")
    return layout


def batches(part: str, blocks: Iterable[bytes], layout: Layout) -> Iterator[pyarrow.RecordBatch]:
    for line, data, ends in whole_rows(blocks, _lines_outside_quotes):
        skipped = max(layout.header_line + 1 - line, 0)
        if data is None:
            yield unreadable(part, {line: TOO_LONG}, layout.kept)
        elif skipped < len(ends):
            yield from _parse(part, data[ends[skipped - 1] if skipped else 0 :], line + skipped, layout)


def _lines_outside_quotes(data: bytes, ends: Offsets) -> int:
    quotes = data.count(b'"', 0, ends[-1]) if len(ends) else 0
    taken = len(ends)
    while taken and quotes % 2:
        taken -= 1
        quotes -= data.count(b'"', ends[taken - 1] if taken else 0, ends[taken])
    return taken


def _parse(part: str, data: memoryview, first_line: int, layout: Layout) -> Iterator[pyarrow.RecordBatch]:
    damaged = not _is_text(data)
    text = re.sub("[\udc80-\udcff]", BAD_BYTE, str(data, errors="surrogateescape")).encode() if damaged else data
    table, misshapen = _read(text, layout)
    columns = {name: table[name].combine_chunks() for name in layout.kept}

    # A record takes one line, and one more for each line break inside its cells.
    heights = numpy.ones(len(table) + len(misshapen), int)
    set_aside = [row.number - 1 for row in misshapen]
    parsed = numpy.delete(numpy.arange(len(heights)), set_aside)
    heights[set_aside] += numpy.array([row.text.count("\n") for row in misshapen], int)
    heights[parsed] += _occurrences("\n", columns.values())
    lines = first_line + numpy.cumsum(heights) - heights

    problems = {int(row): NOT_TEXT for row in numpy.flatnonzero(damaged and _occurrences(BAD_BYTE, columns.values()))}
    causes = {
        int(lines[row.number - 1]): f"has {row.actual_columns} cells where the header has {row.expected_columns}"
        for row in misshapen
        if row.text.strip(layout.delimiter + " ")
    }
    if data[-1] != ord("\n") and (bytes(data).count(b'"') % 2 or int(lines[-1]) in causes):
        if len(heights) - 1 in set_aside:
            causes[int(lines[-1])] = CUT_OFF
        else:
            problems[len(table) - 1] = CUT_OFF
    yield labelled(part, lines[parsed], columns, problems)
    yield unreadable(part, causes, layout.kept)


def _read(text: bytes | memoryview, layout: Layout) -> tuple[pyarrow.Table, list[pyarrow.csv.InvalidRow]]:
    misshapen = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misshapen.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pyarrow.py_buffer(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=layout.header),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(layout.kept, pyarrow.string()),
            include_columns=layout.kept,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return table, misshapen


def _is_text(data: memoryview) -> bool:
    problems: dict[int, str] = {}
    as_text(cut_at(data, [len(data)]), problems)
    return not problems


def _occurrences(text: str, columns: Iterable[pyarrow.Array]) -> Any:
    """How often it is in each row."""
    return sum(pyarrow.compute.count_substring(cells, text).fill_null(0).to_numpy() for cells in columns)
