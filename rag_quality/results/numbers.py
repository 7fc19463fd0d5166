"""Figures as people read them."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median

from rag_quality.messages import Note
from rag_quality.results.reports import Contrast, Definition, Estimate

NO_VALUE = "–"
BARS = "▁▂▃▄▅▆▇█"


def percent(rate: float) -> str:
    """Only a perfect rate reads 100% or 0%."""
    if rate in (0, 1):
        return f"{rate:.0%}"
    return {"100.0%": ">99.9%", "0.0%": "<0.1%"}.get(text := f"{rate:.1%}", text)


def amount(value: float, scale: float | None = None) -> str:
    """Three significant digits at the given scale, and never fewer than the whole part."""
    size = abs(value if scale is None else scale)
    return f"{value:,.{min(max(2 - math.floor(math.log10(size)), 0), 8) if size else 0}f}"


def figure(value: float | None, definition: Definition) -> str:
    if value is None:
        return NO_VALUE
    return percent(value) if definition.is_rate else with_unit(amount(value), definition.unit)


def with_unit(number: str, unit: str) -> str:
    return f"${number}" if unit == "USD" else f"{number} {unit}".replace(" %", "%").strip()


def interval(estimate: Estimate, definition: Definition) -> str:
    low, high = estimate.low, estimate.high
    if low is None or high is None:
        return "" if low is high else f"≥ {amount(low)}" if low is not None else f"≤ {amount(high or 0)}"
    if definition.is_rate:
        return f"{percent(low).rstrip('%')}–{percent(high)}"
    if definition.kind == "mean":
        return f"±{amount((high - low) / 2, max(abs(low), abs(high)))}"
    return f"{amount(low, high)}{' to ' if low < 0 else '–'}{amount(high)}"


def change(delta: float | None, contrast: Contrast, definition: Definition, *, sign: str = "+") -> str:
    """A difference: in points for a rate, and otherwise as a share of the value before."""
    if delta is None:
        return NO_VALUE
    if definition.is_rate:
        text = f"{abs(delta) * 100:.1f} pt"
    else:
        text = f"{abs(delta / contrast.before.value):,.1%}" if contrast.before.value else amount(abs(delta))
    return ("-" if delta < 0 else sign if delta else "") + text


def change_interval(contrast: Contrast, definition: Definition) -> str:
    ends = (
        "?" if end is None else change(end, contrast, definition).rstrip(" pt%")
        for end in (contrast.low, contrast.high)
    )
    return "" if contrast.delta is None else "…".join(ends)


def count(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


def count_with_noun(number: int, noun: str) -> str:
    """In English only."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def moment(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if time else "…"


def duration(span: timedelta) -> Note:
    seconds = abs(span.total_seconds())
    unit, length = ("days", 86_400) if seconds >= 172_800 else ("hours", 3600) if seconds >= 7200 else ("minutes", 60)
    return Note(f"duration.{unit}", count=int(seconds // length))


def heights(points: Sequence[Estimate | None]) -> list[float | None]:
    """From 0 to 1, on a scale no tighter than the intervals, so that noise looks flat. None: hardly any turns."""
    enough = max([(point.of or 0) for point in points if point] or [0]) / 20
    points = [point if point and (point.of or 0) >= enough else None for point in points]
    values = [point.value if point else None for point in points]
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return []
    widths = [point.high - point.low for point in points if point and point.high is not None and point.low is not None]
    span = max(max(known) - min(known), 3 * median(widths or [0])) or 1
    floor = (max(known) + min(known) - span) / 2 if any(known) else 0
    return [None if value is None else (value - floor) / span for value in values]


def sparkline(points: Sequence[Estimate | None]) -> str:
    return "".join("·" if height is None else BARS[round(height * (len(BARS) - 1))] for height in heights(points))
