"""Tells a CSV file whose columns changed over time from one with a stray delimiter in some rows."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from rag_quality.sources.csv_rows import Layout

FEWEST_ROWS, MOSTLY = 2, 2 / 3


def with_other_widths(layout: Layout, rows: Iterable[str | None]) -> Layout:
    """A width is another shape of the table if a header comes with it, or if its rows keep to one end of the file.

    `rows` has the text of each row that is not as wide as the header, and None for the others.
    """
    usual, widths, headers, padded = len(layout.header), [], {}, Counter[int]()
    for text in rows:
        cells = layout.cells_of(text) if text else []
        if text is None or any(map(str.strip, cells)):
            widths.append(len(cells) or usual)
        if len({*map(str.strip, cells)} & {*layout.header}) > usual / 2:
            headers[len(cells)] = [cell.strip() for cell in cells]
        # What follows a comma in a sentence starts with a space.
        padded[len(cells)] += any(cell.startswith(" ") for cell in cells)
    for width, count in Counter(widths).items():
        if width != usual and width not in headers and count >= FEWEST_ROWS and 2 * padded[width] < count:
            # Columns are added over time, so wider rows come last and narrower ones first.
            in_order = widths if width > usual else widths[::-1]
            stretch = in_order[in_order.index(width) :]
            if sum(other >= width if width > usual else other <= width for other in stretch) >= MOSTLY * len(stretch):
                added = [f"column_{place + 1}" for place in range(usual, width)]
                headers[width] = [*layout.header[:width], *added]
    return replace(layout, other_headers={width: header for width, header in headers.items() if width > 1})
