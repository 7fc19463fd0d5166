"""Erases old prompts from the log that the hook keeps."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rag_quality.store.files import existing_key

DEFAULT_LOG = ".rag-quality/prompts.jsonl"
PROMPT_LOG_TEXT = timedelta(days=7)
TIME = re.compile(rb'"timestamp": ?"([^"]+)"')
PROMPT = re.compile(rb'"prompt": ?"[^"]')


def is_hooks_log(file: Path) -> bool:
    """No other source is ever changed. The hook keeps a key beside its log."""
    return file.is_file() and existing_key(file) is not None


def erase_prompts(log: Path, before: datetime) -> None:
    """Each line is overwritten where it stands, so a hook that appends meanwhile needs no lock and loses nothing."""
    with log.open("r+b") as file:
        end = 0
        for line in file.read().splitlines(keepends=True):
            start, end = end, end + len(line)
            if line.endswith(b"\n") and (erased := _without_prompt(line, before)):
                file.seek(start)
                file.write(erased.ljust(len(line) - 1))


def _without_prompt(line: bytes, before: datetime) -> bytes | None:
    """None if the line is to stay as it is."""
    try:
        if not (PROMPT.search(line) and (time := TIME.search(line))):
            return None
        if datetime.fromisoformat(time[1].decode()).astimezone(UTC) >= before:
            return None
    except ValueError:
        return None
    try:
        erased = json.dumps(json.loads(line) | {"prompt": ""}, separators=(",", ":"), ensure_ascii=False).encode()
    except (ValueError, TypeError):  # a line that a crash cut short holds text too
        return b" "
    return erased if len(erased) < len(line) else b" "
