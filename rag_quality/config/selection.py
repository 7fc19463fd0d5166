"""Which turns a command looks at: the period options and the route."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import TypedDict
from zoneinfo import ZoneInfo

from msgspec import Struct

from rag_quality.config.units import Duration, in_utc, parse_moment
from rag_quality.errors import UsageError


class Filters(TypedDict, total=False):
    """The command line's period options, as keyword arguments."""

    since: str | date | None
    until: str | date | None
    last: str | timedelta | None
    week: str | None
    as_of: str | date | None
    route: str | None


class Selection(Struct, frozen=True):
    """Turns that started from `since` up to, not including, `until`. Those from `as_of` on are not yet known."""

    now: datetime
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    route: str | None = None

    @property
    def routes(self) -> list[str]:
        """Empty for all traffic."""
        return [] if self.route is None else [self.route]

    @property
    def options(self) -> list[str]:
        """The command line's words for it."""
        moments = {"--since": self.since, "--until": self.until}
        words = [word for name, at in moments.items() if at for word in (name, at.isoformat())]
        return words + [word for route in self.routes for word in ("--route", route)]


def select(filters: Filters, zone: ZoneInfo) -> Selection:
    try:
        return _select(filters, zone)
    except ValueError as error:
        raise UsageError(str(error)) from None


def typed_moment(typed: str | date, zone: ZoneInfo) -> datetime:
    try:
        return parse_moment(typed, zone)
    except ValueError as error:
        raise UsageError(str(error)) from None


def typed_duration(typed: str | timedelta) -> timedelta:
    try:
        return typed if isinstance(typed, timedelta) else Duration.parse(str(typed))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _select(filters: Filters, zone: ZoneInfo) -> Selection:
    if unknown := filters.keys() - Filters.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    typed = (filters.get("since"), filters.get("until"), filters.get("as_of"))
    since, until, as_of = (None if moment is None else parse_moment(moment, zone) for moment in typed)
    now, last, week = as_of or datetime.now(UTC), filters.get("last"), filters.get("week")
    if (last is not None) + (week is not None) + bool(since or until) > 1:
        raise ValueError("give the period one way: --since and --until, or --last, or --week")
    if last is not None:
        since, until = now - typed_duration(last), now
    if week is not None:
        monday = _monday_of(week, now.astimezone(zone).date())
        since, until = midnight(monday, zone), midnight(monday + timedelta(weeks=1), zone)
    if as_of:
        until = min(until or as_of, as_of)
    if since and until and since >= until:
        raise ValueError(f"the period is empty: it starts at {since.isoformat()} and ends at {until.isoformat()}")
    return Selection(now, since, until, as_of, filters.get("route"))


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return in_utc(datetime.combine(day, time()), zone)


def week_start(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _monday_of(week: str, today: date) -> date:
    if week == "last":
        return week_start(today) - timedelta(weeks=1)
    match = re.fullmatch(r"(20\d\d)-?W(\d\d?)", week, re.IGNORECASE)
    if not match or not 1 <= int(match[2]) <= date(int(match[1]), 12, 28).isocalendar().week:
        raise ValueError(f"'{week}' is not a week; give an ISO week such as 2026-W45, or 'last'")
    return date.fromisocalendar(int(match[1]), int(match[2]), 1)
