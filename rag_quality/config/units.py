"""Durations, zones, moments and amounts as people type them."""

import re
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from rag_quality.errors import nearest_hint

TICK = timedelta(microseconds=1)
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


class Lifetime(Duration):
    @classmethod
    def parse(cls, text: str) -> Self:
        return cls((LATEST - EARLIEST).days) if text == "forever" else super().parse(text)


class Zone(ZoneInfo):
    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            if text != "localtime":  # which is the host's zone by another name
                return cls(text)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            pass
        raise ValueError(f"unknown time zone '{text}'{nearest_hint(text, available_timezones() - {'localtime'})}")


class Moment:
    """A time as it was typed. Without an offset it is in the configured zone."""

    def __init__(self, text: str) -> None:
        parse_moment(text, ZoneInfo("UTC"))
        self.text = text

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(text)


class Amount:
    """A number with its unit. It is exact, so that 90% is neither above nor below 90 of 100."""

    def __init__(self, text: str) -> None:
        match = re.fullmatch(r"(\$?)(-?\d*\.?\d+) ?(pt|%|ms|s|m|USD|)", text.strip())
        if not match:
            raise ValueError(f"'{text}' is not an amount such as 90%, 1pt, 8s or 0.02")
        self.text, self.number, self.unit = text.strip(), Fraction(match[2]), "USD" if match[1] else match[3]

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(text)


class Limit:
    """A bound such as `>= 90%`."""

    def __init__(self, text: str) -> None:
        match = re.fullmatch(r"([<>]=?)(.+)", text.strip().replace("≥", ">=").replace("≤", "<="))
        if not match:
            raise ValueError(f"'{text}' is not a limit such as '>= 90%' or '< 8s'")
        self.sign, self.amount = match[1], Amount(match[2])

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(text)

    def __str__(self) -> str:
        return f"{self.sign} {self.amount.text}"


def in_utc(moment: datetime, zone: ZoneInfo) -> datetime:
    """Pin a moment without an offset to the zone. UTC keeps later arithmetic clear of daylight saving."""
    if not 1900 <= moment.year < 2200:
        raise ValueError(f"the year {moment.year} is out of range")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def parse_moment(typed: str | date, zone: ZoneInfo) -> datetime:
    try:
        moment = typed if isinstance(typed, datetime) else datetime.fromisoformat(str(typed).strip())
    except ValueError:
        raise ValueError(f"'{typed}' is not a time such as 2026-11-02 or 2026-11-02T09:00+09:00") from None
    return in_utc(moment, zone)
