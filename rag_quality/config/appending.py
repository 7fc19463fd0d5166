"""Adds a table to the config's text, so that its comments and layout stay."""

import json
import tomllib
from datetime import datetime

from msgspec.structs import replace

from rag_quality.config.loading import parse_toml
from rag_quality.config.model import Config, Settings
from rag_quality.errors import ConfigError


def with_entry(settings: Settings, table: str, at: datetime, **values: str | float | None) -> tuple[str, Settings]:
    """The text with one more dated `[[table]]` at its end, and what that text says."""
    text = settings.file.read_bytes().decode() if settings.file.exists() else ""
    lines = [f"[[{table}]]", f"at = {at.astimezone(settings.config.timezone).isoformat()}"]
    lines += [
        f"{key} = {toml_string(value) if isinstance(value, str) else value}"
        for key, value in values.items()
        if value is not None
    ]
    newline = "\r\n" if "\r\n" in text else "\n"
    text = (text.rstrip("\r\n") + newline * 2 if text else "") + newline.join(lines) + newline
    try:
        return text, replace(settings, config=parse_toml(text.removeprefix("\ufeff"), Config))
    except tomllib.TOMLDecodeError:
        raise ConfigError(f"{settings.file} lists its {table} inline; write them as [[{table}]] tables") from None


def toml_string(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
