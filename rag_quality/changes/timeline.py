"""Which changes can be told apart, and how far each side of one reaches."""

import math
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.model import CompareConfig
from rag_quality.results.changes import Change, on_routes

# Two changes are judged as one if they are closer than a row's time and have fewer than its turns between them.
TOO_CLOSE = ((timedelta(hours=1), math.inf), (timedelta(days=1), 1000), (timedelta(days=7), 30))
TurnsBetween = Callable[[datetime, datetime, list[str]], int]


class Sides(Struct, frozen=True):
    before_since: datetime
    before_until: datetime
    after_since: datetime
    after_until: datetime
    cut_short_by: Change | None = None


def separable(
    changes: Iterable[Change], config: CompareConfig, newest: datetime, turns_between: TurnsBetween
) -> list[Change]:
    """The changes, oldest first, with those too close together made one."""
    groups: list[Change] = []
    for change in sorted(changes, key=lambda change: change.start):
        close = [
            group for group in groups if change.start <= newest and _is_close(group, change, config, turns_between)
        ]
        groups = [group for group in groups if not any(group is other for other in close)]
        groups.append(_as_one([member for group in (*close, change) for member in group.members]))
    return sorted(groups, key=lambda group: group.start)


def _is_close(group: Change, change: Change, config: CompareConfig, turns_between: TurnsBetween) -> bool:
    if change.start - group.start >= config.window or not group.touches(change.routes):
        return False
    since, routes = group.end + config.settle, group.routes and change.routes and group.routes + change.routes
    needed = next((turns for span, turns in TOO_CLOSE if change.start - since < span), 0)
    if not needed or group.is_side_by_side or change.is_side_by_side:
        return False
    return needed == math.inf or turns_between(since, change.start, routes) < needed


def _as_one(members: list[Change]) -> Change:
    if len(members) == 1:
        return members[0]
    members.sort(key=lambda member: member.start)
    lead = min(members, key=lambda member: ("commit", "mark", "version", "model").index(member.kind))
    prompts = dict.fromkeys(name for member in members if member.prompt for name in member.prompt.split(", "))
    labels = [member.label for member in members]
    merged = replace(
        lead,
        at=members[0].at,
        label=" + ".join(labels[:3]) + (f" + {len(labels) - 3} more" if labels[3:] else ""),
        prompt=", ".join(prompts) or None,
        diff="\n".join(member.diff for member in members if member.diff) or None,
        rollout=None,
        together=members,
    )
    return on_routes(merged, chain.from_iterable(member.routes or (None,) for member in members))


def sides(change: Change, others: Iterable[Change], config: CompareConfig) -> Sides:
    if change.rollout and change.rollout.shared_until:
        return Sides(change.start, change.rollout.shared_until, change.start, change.rollout.shared_until)
    neighbours = [other for other in others if other.id != change.id and other.touches(change.routes)]
    return sides_around(change.start, change.end, neighbours, config)


def sides_around(start: datetime, end: datetime, neighbours: list[Change], config: CompareConfig) -> Sides:
    """Each side reaches at most `window`, and stops at the nearest of the neighbours."""
    settled = [other.end + config.settle for other in neighbours if other.start < start]
    after_since = end + config.settle
    following = next((other for other in neighbours if end < other.start < after_since + config.window), None)
    return Sides(
        min(max([start - config.window, *settled]), start),
        start,
        after_since,
        max(following.start, after_since) if following else after_since + config.window,
        following,
    )
