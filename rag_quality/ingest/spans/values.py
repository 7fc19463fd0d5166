"""Attribute values that nest to any depth, which SQL cannot follow."""

import ast
import json
import warnings
from collections.abc import Iterator
from typing import Any

from rag_quality.sources.fields import plain_name

NO_VALUE: tuple[str, Any] = ("", None)


def otlp_as_json(kind: str, text: str) -> str:
    """An OTLP array or list of pairs as plain JSON. One that is malformed stays as it is."""
    try:
        return _as_text(_plain({kind: json.loads(text)}))
    except (ValueError, RecursionError, AttributeError, TypeError):
        return text


def python_as_json(text: str) -> str:
    """pandas writes lists and objects to CSV as Python. Anything else stays as it is."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _as_text(ast.literal_eval(text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def dotted_entries(key: str, text: str) -> list[dict[str, str]]:
    """Each value in a nested object, under the dotted key that it was logged with."""
    try:
        return [{"key": path, "value": _as_text(value)} for path, value in _leaves(key, json.loads(text))]
    except (ValueError, RecursionError):
        return []


def _plain(typed: dict[str, Any] | None) -> Any:
    kind, value = next(((plain_name(key), part) for key, part in (typed or {}).items() if part is not None), NO_VALUE)
    if kind == "arrayvalue":
        return [_plain(item) for item in value.get("values") or ()]
    if kind == "kvlistvalue":
        return {pair.get("key"): _plain(pair.get("value")) for pair in value.get("values") or ()}
    return int(value) if kind == "intvalue" else value


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _leaves(f"{path}.{key}", part)
    elif value is not None:
        yield path, value


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()  # half of an emoji is not valid text
