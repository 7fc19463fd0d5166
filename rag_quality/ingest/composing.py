"""Brings text to Unicode's composed form (NFC), in which rules are written."""

import re
import unicodedata

import numpy
import pyarrow

JSON_ESCAPE = re.compile(r"(\\+(?:u[0-9a-fA-F]{4}|[bfnrt]))")
# How combining accents, Hangul vowels and finals, and kana voicing marks start: in UTF-8, and as JSON escapes.
OPENINGS = {
    b"\xcc": [b""],
    b"\xcd": [b""],
    b"\xe1": [b"\x85", b"\x86", b"\x87"],
    b"\xe3": [b"\x82\x99", b"\x82\x9a"],
    b"\\": [b"u03", b"u11", b"u309"],
}


def compose(text: str) -> str:
    """Escapes are left alone, lest an accent join the last letter of one and spoil the JSON."""
    return "".join(unicodedata.normalize("NFC", piece) for piece in JSON_ESCAPE.split(text))


def may_be_decomposed(batch: pyarrow.RecordBatch) -> bool:
    """From a look at its bytes, which is ten times as quick as a pattern on each value."""
    for column in batch.columns:
        if column.type in (pyarrow.string(), pyarrow.large_string()):
            if (data := column.buffers()[2]) and _has_opening(data.to_pybytes()):
                return True
        elif not (pyarrow.types.is_primitive(column.type) or pyarrow.types.is_null(column.type)):
            return True
    return False


def _has_opening(data: bytes) -> bool:
    octets = numpy.frombuffer(data, numpy.uint8)
    for lead in (lead for lead in OPENINGS if lead in data):
        starts = numpy.flatnonzero(octets == ord(lead))
        for rest in OPENINGS[lead]:
            places = starts[starts + len(rest) < len(octets)]
            for offset, byte in enumerate(rest, 1):
                places = places[octets[places + offset] == byte]
            if len(places):
                return True
    return False
