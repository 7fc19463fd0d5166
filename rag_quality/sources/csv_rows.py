"""CSV as `psql \\copy` and spreadsheets write it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy
import pyarrow
import pyarrow.compute
import pyarrow.csv
from msgspec import Struct

from rag_quality.errors import SourceError
from rag_quality.sources.base import ABSENT, MAX_ROW_BYTES, TOO_LONG
from rag_quality.sources.batches import CUT_OFF, NOT_TEXT, as_text, cut_at, labelled, unreadable
from rag_quality.sources.fields import is_read, is_usual_name
from rag_quality.sources.text import Offsets, whole_rows

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20
csv.field_size_limit(MAX_ROW_BYTES)
BAD_BYTE = "\ufdd0"  # a code point that Unicode keeps out of real text


class Layout(Struct, frozen=True):
    delimiter: str
    header: list[str]
    header_line: int
    other_headers: dict[int, list[str]] = {}  # by their width, for rows from before or after the columns changed

    @property
    def kept(self) -> tuple[str, ...]:
        headers = (self.header, *self.other_headers.values())
        return tuple(dict.fromkeys(name for header in headers for name in header if is_read(name)))

    def cells_of(self, text: str) -> list[str]:
        return next(csv.reader(io.StringIO(text, newline=""), delimiter=self.delimiter), [])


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
    layout = max(candidates, key=lambda found: (_usual_names(found, candidates), -found.header_line, len(found.header)))
    if repeated := [name for name, times in Counter(name.lower() for name in layout.kept).items() if times > 1]:
        raise SourceError(f"{part}:{layout.header_line}: two columns are named '{repeated[0]}'")
    return layout


def _usual_names(layout: Layout, candidates: list[Layout]) -> int:
    """None count in a row that only repeats an earlier header and adds to it, as the rows in between would be lost."""
    is_repeat = any(
        other.header_line < layout.header_line
        and len(other.header) > 1
        and {*other.header} <= {*layout.header}
        and all(other.header)
        for other in candidates
    )
    return 0 if is_repeat else sum(map(is_usual_name, layout.header))


def batches(
    part: str, blocks: Callable[[], Iterable[bytes]], layout: Layout, on_misshapen: Callable[[], None]
) -> Iterator[pyarrow.RecordBatch]:
    """`on_misshapen` is called before a row is rejected for its number of cells."""
    for line, data in _runs(blocks(), layout):
        parsed = (
            [unreadable(part, {line: TOO_LONG}, layout.kept)]
            if data is None
            else _parse(part, data, line, layout, on_misshapen)
        )
        for batch in parsed:
            lacks_column = layout.other_headers and ABSENT not in batch.schema.names
            yield _with_absent(batch, [layout.header] * len(batch), layout) if lacks_column else batch


def misshapen_rows(blocks: Iterable[bytes], layout: Layout) -> Iterator[str | None]:
    """For each row in order: its text if it has another width than the header, and None if not."""
    for _, data in _runs(blocks, layout):
        if data is not None:
            table, misshapen = _read(str(data, errors="replace").encode(), layout)
            texts = {row.number - 1: row.text for row in misshapen}
            yield from map(texts.get, range(len(table) + len(misshapen)))


def _runs(blocks: Iterable[bytes], layout: Layout) -> Iterator[tuple[int, memoryview | None]]:
    """Whole rows after the header, with the line that they start on."""
    for line, data, ends in whole_rows(blocks, _lines_outside_quotes):
        skipped = max(layout.header_line + 1 - line, 0)
        if data is None:
            yield line, None
        elif skipped < len(ends):
            yield line + skipped, data[ends[skipped - 1] if skipped else 0 :]


def _lines_outside_quotes(data: bytes, ends: Offsets) -> int:
    quotes = data.count(b'"', 0, ends[-1]) if len(ends) else 0
    taken = len(ends)
    while taken and quotes % 2:
        taken -= 1
        quotes -= data.count(b'"', ends[taken - 1] if taken else 0, ends[taken])
    return taken


def _parse(
    part: str, data: memoryview, first_line: int, layout: Layout, on_misshapen: Callable[[], None]
) -> Iterator[pyarrow.RecordBatch]:
    damaged = not _is_text(data)
    text = re.sub("[\udc80-\udcff]", BAD_BYTE, str(data, errors="surrogateescape")).encode() if damaged else data
    table, misshapen = _read(text, layout)
    empty = pyarrow.nulls(len(table), pyarrow.string())
    columns = {name: table[name].combine_chunks() if name in layout.header else empty for name in layout.kept}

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
    if causes:
        on_misshapen()
    others = {
        int(lines[row.number - 1]): row.text
        for row in misshapen
        if row.actual_columns in layout.other_headers
        and int(lines[row.number - 1]) in causes
        and BAD_BYTE not in row.text
    }
    causes = {line: cause for line, cause in causes.items() if line not in others}
    problems |= dict.fromkeys(_repeated_headers(columns, layout), "")
    if data[-1] != ord("\n") and (bytes(data).count(b'"') % 2 or int(lines[-1]) in causes):
        if len(heights) - 1 in set_aside:
            causes[int(lines[-1])] = CUT_OFF
            others.pop(int(lines[-1]), None)
        else:
            problems[len(table) - 1] = CUT_OFF
    yield labelled(part, lines[parsed], columns, problems)
    yield unreadable(part, causes, layout.kept)
    if others:
        yield _of_other_widths(part, others, layout)


def _of_other_widths(part: str, texts: dict[int, str], layout: Layout) -> pyarrow.RecordBatch:
    rows = list(map(layout.cells_of, texts.values()))
    headers = [layout.other_headers.get(len(row), layout.header) for row in rows]
    named = [dict(zip(header, row, strict=False)) for header, row in zip(headers, rows, strict=True)]
    columns = {name: pyarrow.array([row.get(name) or None for row in named], pyarrow.string()) for name in layout.kept}
    skipped = {place: "" for place, row in enumerate(rows) if [cell.strip() for cell in row] == headers[place]}
    return _with_absent(labelled(part, list(texts), columns, skipped), headers, layout)


def _with_absent(batch: pyarrow.RecordBatch, headers: list[list[str]], layout: Layout) -> pyarrow.RecordBatch:
    absent = {
        len(header): [name for name in layout.kept if name not in header]
        for header in (layout.header, *layout.other_headers.values())
    }
    return batch.append_column(
        ABSENT, pyarrow.array([absent[len(header)] for header in headers], pyarrow.list_(pyarrow.string()))
    )


def _repeated_headers(columns: dict[str, pyarrow.Array], layout: Layout) -> list[int]:
    """Files that were joined, or appended to by a new process, have their header again."""
    names = [name for name in layout.header if name in columns][:3]
    alike = [
        pyarrow.compute.equal(columns[name], name).fill_null(False).to_numpy(zero_copy_only=False) for name in names
    ]
    return numpy.flatnonzero(numpy.logical_and.reduce(alike)).tolist() if names else []


def _read(text: bytes | memoryview, layout: Layout) -> tuple[pyarrow.Table, list[pyarrow.csv.InvalidRow]]:
    misshapen, kept = [], list(filter(is_read, layout.header))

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
            column_types=dict.fromkeys(kept, pyarrow.string()),
            include_columns=kept,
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
