"""A text file as blocks of UTF-8 that end where a row ends."""

import codecs
from collections.abc import Callable, Iterable, Iterator

import chardet
import numpy
from numpy.typing import NDArray

from rag_quality.sources.base import MAX_ROW_BYTES

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949"]
Offsets = NDArray[numpy.intp]


def encoding_of(head: bytes) -> str:
    return chardet.detect(head, include_encodings=ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"


def utf8_blocks(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Undecodable bytes pass through, so that only their own row is rejected."""
    if encoding == "utf-8":
        return iter(blocks)
    errors = "surrogatepass" if "16" in encoding else "surrogateescape"
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    return (decoder.decode(block).encode(errors=errors) for block in blocks)


def line_ends(data: bytes | memoryview) -> Offsets:
    return numpy.flatnonzero(numpy.frombuffer(data, numpy.uint8) == ord("\n")) + 1


def whole_rows(
    blocks: Iterable[bytes], rows_ending: Callable[[bytes, Offsets], int] = lambda _, ends: len(ends), *, line: int = 1
) -> Iterator[tuple[int, memoryview | None, Offsets]]:
    """Each run of lines: its first line's number, its bytes and where its lines end.

    `rows_ending` says how many of the lines make up whole rows. A line past the size limit comes as None.
    """
    pending, skipping = b"", False
    for block in blocks:
        if skipping:
            _, newline, block = block.partition(b"\n")
            skipping = not newline
        data = pending + block
        ends = line_ends(data)
        if (ends[0] if len(ends) else len(data)) > MAX_ROW_BYTES:
            yield line, None, ends[:0]
            line, skipping, data = line + 1, not len(ends), data.partition(b"\n")[2]
            ends = line_ends(data)
        taken = rows_ending(data, ends) or (len(ends) if len(data) > MAX_ROW_BYTES else 0)
        cut = ends[taken - 1] if taken else 0
        if taken:
            yield line, memoryview(data)[:cut], ends[:taken]
        line, pending = line + taken, data[cut:]
    if pending:
        yield line, memoryview(pending), numpy.union1d(line_ends(pending), [len(pending)])
