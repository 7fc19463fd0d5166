"""People's verdicts on turns, from a CSV file."""

import csv
import io
import unicodedata
from functools import lru_cache
from pathlib import Path

from rag_quality.errors import ConfigError
from rag_quality.sources.csv_rows import DELIMITERS
from rag_quality.sources.fields import among
from rag_quality.sources.text import encoding_of, utf8_blocks

ID_NAMES, VERDICT_NAMES = ("id", "turn_id", "trace_id"), ("verdict", "passed", "label", "pass")
VERDICTS = dict.fromkeys(("pass", "passed", "true", "yes", "y", "1", "good", "ok"), True) | dict.fromkeys(
    ("fail", "failed", "false", "no", "n", "0", "bad"), False
)


def read_labels(path: Path) -> dict[str, bool]:
    try:
        return _parsed(str(path), path.read_bytes())
    except OSError as error:
        raise ConfigError(f"cannot read the labels in {path}: {error.strerror}") from None
    except csv.Error as error:
        raise ConfigError(f"cannot read the labels in {path}: {error}") from None


@lru_cache(maxsize=1)
def _parsed(name: str, content: bytes) -> dict[str, bool]:
    """A row with no verdict is not labelled yet."""
    text = b"".join(utf8_blocks([content], encoding_of(content))).decode(errors="replace")
    text = unicodedata.normalize("NFC", text)  # as stored ids are
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        header = next((row for row in reader if among(ID_NAMES, row) and among(VERDICT_NAMES, row)), None)
        if header:
            break
    else:
        raise ConfigError(f"{name} has no header with the columns id and verdict")
    labels: dict[str, bool] = {}
    for row in reader:
        cells = dict(zip(header, map(str.strip, row), strict=False))
        turn, verdict = (cells.get(among(names, header)[0], "") for names in (ID_NAMES, VERDICT_NAMES))
        if verdict and (verdict.lower() not in VERDICTS or not turn):
            raise ConfigError(f"{name}:{reader.line_num}: a row needs an id and pass or fail, not '{verdict}'")
        if (
            verdict
            and labels.setdefault(turn.removeprefix("'"), VERDICTS[verdict.lower()]) != VERDICTS[verdict.lower()]
        ):
            raise ConfigError(f"{name}:{reader.line_num}: the turn {turn} is labelled both pass and fail")
    return labels
