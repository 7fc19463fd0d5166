"""Excel workbooks. Each sheet is handed on as CSV, so that one reader finds headers and bad rows."""

import csv
import io
import re
from collections.abc import Iterator

from rag_quality.errors import SourceError, first_line

MOST_BYTES = 50 * 2**20  # a sheet is read whole, and takes many times its zipped size


def sheets_as_csv(part: str, file: io.BufferedIOBase) -> Iterator[bytes]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise SourceError(f"{part} is over the limit of {MOST_BYTES >> 20} MB for a workbook; save it as CSV")
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            text = io.StringIO()
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
            yield text.getvalue().encode()
    except CalamineError as error:
        raise SourceError(f"{part} is a zip file, but not a readable workbook: {first_line(error)}") from None


def _cell(value: object) -> object:
    """A true number must not be taken for text in which the point parts the thousands."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else re.sub(r"^([1-9]\d{0,2}\.\d{3})$", r"\g<1>0", repr(value))
