"""Which of a source's columns holds each field of a turn."""

import re
from collections.abc import Iterable
from functools import cache

from rag_quality.errors import ConfigError, nearest_hint

FIELD_NAMES = {
    "id": ("id",),
    "session_id": ("session_id",),
    "user_id": ("user_id",),
    "started_at": ("started_at",),
    "updated_at": ("updated_at",),
    "duration_ms": ("duration_ms",),
    "status": ("status",),
    "error": ("error",),
    "route": ("route", "route_type"),
    "model": ("model",),
    "prompt_version": ("prompt_version",),
    "question": ("question",),
    "answer": ("answer",),
    "input_tokens": ("input_tokens",),
    "output_tokens": ("output_tokens",),
    "cost_usd": ("cost_usd",),
    "events": ("events",),
}
NUMBER_FIELDS = ("duration_ms", "input_tokens", "output_tokens", "cost_usd")
# Bulky, and a second copy of the personal data.
NEVER_READ = "graph"


@cache
def plain_name(column: str) -> str:
    """`Started At`, `startedAt` and `started_at` are one name."""
    return re.sub(r"[\s_-]", "", column).lower()


def is_read(column: str) -> bool:
    return bool(column) and plain_name(column) != NEVER_READ


@cache
def is_usual_name(column: str) -> bool:
    return any(columns_for(field, [column], {}) for field in FIELD_NAMES)


def columns_for(field: str, columns: Iterable[str], overrides: dict[str, str]) -> list[str]:
    """The columns that hold a field, best first; none if the user computes it with an expression."""
    names = (overrides[field].strip('"'),) if field in overrides else FIELD_NAMES[field]
    return [column for name in names for column in columns if plain_name(column) == plain_name(name)]


def check_overrides(overrides: dict[str, str]) -> None:
    for field in overrides:
        if field not in FIELD_NAMES:
            raise ConfigError(f"unknown key 'source.columns.{field}'{nearest_hint(field, FIELD_NAMES)}")
