"""Durations, zones and moments as people type them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from rag_quality.errors import nearest_hint

SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
# A time outside these years is a placeholder or a wrong unit, never a real turn.
EARLIEST, LATEST = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)


class Duration(timedelta):
    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhdw])", text.strip())
        if not match:
            raise ValueError(f"'{text}' is not a duration such as 30m, 12h, 7d or 2w")
        seconds = float(match[1]) * SECONDS_IN[match[2]]
        if seconds > (LATEST - EARLIEST).total_seconds():
            raise ValueError(f"'{text}' is longer than 100 years")
        return cls(seconds=seconds)


class Zone(ZoneInfo):
    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            if text != "localtime":  # which is the host's zone by another name
                return cls(text)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            pass
        raise ValueError(f"unknown time zone '{text}'{nearest_hint(text, available_timezones() - {'localtime'})}")


def in_utc(moment: datetime, zone: ZoneInfo) -> datetime:
    """Pin a moment without an offset to the zone. UTC keeps later arithmetic clear of daylight saving."""
    if not 1900 <= moment.year < 2200:
        raise ValueError(f"the year {moment.year} is out of range")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def parse_moment(typed: str | datetime, zone: ZoneInfo) -> datetime:
    try:
        moment = datetime.fromisoformat(typed.strip()) if isinstance(typed, str) else typed
    except ValueError:
        raise ValueError(f"'{typed}' is not a time such as 2026-11-02 or 2026-11-02T09:00+09:00") from None
    return in_utc(moment, zone)
