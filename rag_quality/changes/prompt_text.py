"""A prompt's text in one version of its file."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from rag_quality.changes.constants import Constants, Prompt
from rag_quality.config.model import PromptConfig, Settings
from rag_quality.errors import ConfigError, first_line, nearest_hint

SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
DATA = (".yaml", ".yml", ".json", ".toml")


def read_prompt(source: str, file: str, name: str | None) -> Prompt:
    """Raises ValueError if the file cannot be parsed or has no such text."""
    if name is None:
        return Prompt(source, source, 1)
    constants = constants_in(source, PurePath(file).suffix.lower())
    # A name that is nested may be given by its last parts.
    matches = [name] if name in constants else [path for path in constants if path.endswith(f".{name}")]
    if not matches:
        raise ValueError(f"has no constant or key '{name}'{nearest_hint(name, constants)}")
    if matches[1:]:
        raise ValueError(f"has both {matches[0]} and {matches[1]}; give the whole name")
    if (prompt := constants[matches[0]]()) is None:
        raise ValueError(f"sets '{name}' to something that is not text")
    return prompt


def former_name(source: str, file: str, name: str | None, text: str) -> str | None:
    """The name itself if this version has it, or else that of the constant which holds the same text."""
    constants = constants_in(source, PurePath(file).suffix.lower())
    if any(path == name or path.endswith(f".{name}") for path in constants):
        return name
    return next((path for path, read in constants.items() if (prompt := read()) and prompt.text == text), name)


def decoded(content: bytes) -> str:
    """Neither line endings nor the form of Unicode are part of a prompt."""
    return unicodedata.normalize("NFC", content.decode("utf-8-sig").replace("\r\n", "\n"))


def working_prompt(name: str, config: PromptConfig, settings: Settings) -> tuple[Prompt, str]:
    """The prompt as it is in the working tree, and the text of its whole file."""
    try:
        source = decoded(settings.resolve(config.file).read_bytes())
        return read_prompt(source, config.file, config.constant or config.key), source
    except OSError as error:
        raise ConfigError(f"prompts.{name}: cannot read {config.file}: {error.strerror}") from None
    except UnicodeError:
        raise ConfigError(f"prompts.{name}: {config.file} is not UTF-8 text") from None
    except ValueError as error:
        raise ConfigError(f"prompts.{name}: {config.file} {error}") from None


@lru_cache(maxsize=4)
def constants_in(source: str, suffix: str) -> Constants:
    if suffix in SCRIPTS:
        from rag_quality.changes.script_constants import ScriptFile

        return ScriptFile(source, allows_jsx=suffix not in (".ts", ".mts", ".cts")).constants()
    if suffix == ".py":
        from rag_quality.changes.python_constants import PythonFile

        return PythonFile(source).constants()
    if suffix not in DATA:
        raise ValueError("is not TypeScript, JavaScript, Python, YAML, JSON or TOML; leave out `constant`")
    return {path: _data_prompt(source, path, value) for path, value in _keys(_parse_data(source, suffix), "")}


def _parse_data(source: str, suffix: str) -> Any:
    import yaml

    try:
        return {".json": json.loads, ".toml": tomllib.loads}.get(suffix, yaml.safe_load)(source)
    except (ValueError, yaml.YAMLError) as error:
        raise ValueError(f"cannot be parsed: {first_line(error)}") from None


def _keys(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield f"{path}{key}", child
        yield from _keys(child, f"{path}{key}.")


def _data_prompt(source: str, path: str, value: Any) -> Callable[[], Prompt | None]:
    def read() -> Prompt | None:
        texts = [item for _, item in (("", value), *_keys(value, "")) if isinstance(item, str)]
        position = 0
        for key in path.split("."):
            found = re.compile(rf"""(?<![\w-]){re.escape(key)}["']?\s*[:=.\]]""").search(source, position)
            position = found.end() if found else position
        text = "\n".join(texts)
        return Prompt(text, text, source.count("\n", 0, position) + 1) if texts else None

    return read
