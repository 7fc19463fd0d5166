"""Finds where JSON can be cut without parsing it, by counting the brackets that are outside strings."""

import re
from functools import reduce

import numpy
from numpy.typing import NDArray

from rag_quality.sources.span_formats import ENVELOPES
from rag_quality.sources.text import Offsets

ENVELOPE = re.compile(rf'"({"|".join(ENVELOPES)})"\s*:\s*$'.encode())


def outermost_objects(data: bytes) -> tuple[Offsets, Offsets]:
    """Where each complete one starts and ends."""
    braces, opens, depth = _brackets(data, b"{", b"}")
    outermost = numpy.append(0, depth[:-1]) + depth == 1
    ends = braces[outermost & ~opens] + 1
    return braces[outermost & opens][: len(ends)], ends


def split_envelope(data: bytes) -> tuple[bytes, bytes] | None:
    """An unfinished document as a finished one, and an unfinished one that opens the same containers again."""
    data = data[data.find(b"{") :]
    brackets, opens, depth = _brackets(data, b"{[", b"}]")
    is_still_open = opens & (numpy.minimum.accumulate(depth[::-1])[::-1] == depth)
    spine = [int(place) for place in brackets[is_still_open]]
    for level in reversed(range(len(spine))):
        arrays = [start for start in spine[: level + 1] if data[start] == ord("[")]
        if spine[level] in arrays and all(ENVELOPE.search(data, max(start - 80, 0), start) for start in arrays):
            finished = brackets[~opens & (depth == level + 1) & (brackets > spine[level])]
            if len(finished):
                cut, spine = int(finished[-1]) + 1, spine[: level + 1]
                # An object keeps what came before its open child, such as a span's resource. An array starts empty.
                reopened = b"".join(
                    b"[" if start in arrays else data[start:end]
                    for start, end in zip(spine, [*spine[1:], cut], strict=True)
                )
                closing = bytes(data[start] + 2 for start in reversed(spine))
                return data[:cut] + closing, reopened + b"{}" + data[cut:]
    return None


def _brackets(data: bytes, opening: bytes, closing: bytes) -> tuple[Offsets, NDArray[numpy.bool_], Offsets]:
    """Their places, whether each opens, and the depth after each."""
    octets = numpy.frombuffer(data, numpy.uint8)
    quotes = _unescaped_quotes(octets)
    places = numpy.flatnonzero(reduce(numpy.logical_or, (octets == bracket for bracket in opening + closing)))
    places = places[numpy.searchsorted(quotes, places) % 2 == 0]
    opens = numpy.isin(octets[places], list(opening))
    depth = numpy.cumsum(numpy.where(opens, 1, -1))
    return places, opens, depth - numpy.minimum.accumulate(numpy.minimum(depth, 0))  # a stray closer closes nothing


def _unescaped_quotes(octets: NDArray[numpy.uint8]) -> Offsets:
    """Those that follow no backslash, or an even number of them."""
    is_quote, slashes = octets == ord('"'), numpy.flatnonzero(octets[:-1] == ord("\\"))
    run_starts = numpy.maximum.accumulate(numpy.where(numpy.diff(slashes, prepend=-2) > 1, slashes, 0))
    is_quote[slashes[(slashes - run_starts) % 2 == 0] + 1] = False
    return numpy.flatnonzero(is_quote)
