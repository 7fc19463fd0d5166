"""Finds and validates TOML settings, naming the key at fault."""

import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import msgspec

from rag_quality.config.model import Config, Settings
from rag_quality.errors import ConfigError, nearest_hint

CONFIG_NAME = "rag-quality.toml"
Shape = TypeVar("Shape")


def nearest_config(start: Path) -> Path | None:
    return next((path for folder in (start, *start.parents) if (path := folder / CONFIG_NAME).is_file()), None)


def load_settings(file: Path | None = None) -> Settings:
    """Read the named file, or else the nearest one in this folder or above; without any, the defaults."""
    here = Path.cwd()
    file = file or nearest_config(here)
    if file is None:
        return Settings(Config(), here / CONFIG_NAME)
    try:
        return Settings(parse_toml(file.read_text(encoding="utf-8-sig"), Config), file.absolute())
    except OSError as error:
        raise ConfigError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, ConfigError) as error:
        raise ConfigError(f"{file}: {error}") from None


def parse_toml(text: str, shape: type[Shape]) -> Shape:
    # Stored text is composed (NFC), so a rule typed with decomposed Hangul would never match.
    parsed: Shape = _convert(tomllib.loads(unicodedata.normalize("NFC", text)), shape, "")
    return parsed


def _convert(value: Any, shape: Any, key: str) -> Any:
    """Like `msgspec.convert`, but a table at a time, so that an error has the whole key."""
    try:
        if isinstance(value, dict) and get_origin(shape) is dict:
            entries = _dotted(value) if hasattr(get_args(shape)[1], "parse") else value
            return {name: _convert(item, get_args(shape)[1], f"{key}.{name}") for name, item in entries.items()}
        if isinstance(value, list) and get_origin(shape) is list:
            return [_convert(item, get_args(shape)[0], f"{key}[{place}]") for place, item in enumerate(value, 1)]
        if isinstance(value, dict) and hasattr(shape, "__struct_fields__"):
            return _convert_table(value, shape, f"{key}." if key else "")
        if hasattr(shape, "parse"):
            return shape.parse(str(value))
        return msgspec.convert(value, shape, dec_hook=lambda custom, text: custom.parse(str(text)))
    except (msgspec.ValidationError, ValueError) as error:
        choices = [choice for option in get_args(shape) for choice in get_args(option) if isinstance(choice, str)]
        raise ConfigError(f"{key}: {error}" + (f"; use {' or '.join(choices)}" if choices else "")) from None


def _dotted(table: dict[str, Any]) -> dict[str, Any]:
    """To TOML, the metric in `tier.regex = ">= 30%"` is a table within a table."""
    return {
        f"{name}{rest}": item
        for name, value in table.items()
        for rest, item in (
            {f".{key}": item for key, item in value.items()} if isinstance(value, dict) else {"": value}
        ).items()
    }


def _convert_table(table: dict[str, Any], shape: Any, prefix: str) -> Any:
    fields = {field.name: field for field in msgspec.structs.fields(shape)}
    for name in table:
        if name not in fields:
            raise ConfigError(f"unknown key '{prefix}{name}'{nearest_hint(name, fields)}")
    for name, field in fields.items():
        if field.required and name not in table:
            raise ValueError(f"{name} is missing")
    return shape(**{name: _convert(item, fields[name].type, prefix + name) for name, item in table.items()})
