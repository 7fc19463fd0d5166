"""Traffic with exact rates, for the standard pack."""

from datetime import UTC, datetime, timedelta

from tests.rows import plain

START = datetime(2026, 11, 1, tzinfo=UTC)
CONTRACT = '[contracts.tagged]\nstarts_with = "[ok]"\n'


def day(number):
    return (START + timedelta(days=number)).isoformat()


def traffic(since, until, per_day=100, slip=0.05, hitl=0.1, event="hitl", **columns):
    """Turns evenly spread from day `since` to day `until`, of which just the given shares go wrong."""
    rows = []
    for place in range(round((until - since) * per_day)):
        asked = int((place + 1) * hitl + 1e-9) > int(place * hitl + 1e-9)
        answered = place - int(place * hitl + 1e-9)
        slips = int((answered + 1) * slip + 1e-9) > int(answered * slip + 1e-9)
        events = [("route", {"tier": "regex"}), *[event] * asked]
        rows.append(
            plain(
                *events,
                started_at=day(since + place / per_day),
                answer="oops" if slips else "[ok]",
                **{"route": "SEARCH"} | columns,
            )
        )
    return rows


def marks(**days):
    """As config. A value may be a day and a route."""
    text = ""
    for label, when in days.items():
        number, route = when if isinstance(when, tuple) else (when, None)
        text += f'[[changes]]\nlabel = "{label}"\nat = {day(number)}\n' + (f'route = "{route}"\n' if route else "")
    return text


GOOD, BAD = {"slip": 0.05}, {"slip": 0.3}


def periods(*parts):
    """Each part is a number of days, and what the traffic is like then."""
    rows, start = [], 0
    for days, behaviour in parts:
        rows += traffic(start, start + days, **behaviour)
        start += days
    return rows
