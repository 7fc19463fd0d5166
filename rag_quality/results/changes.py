"""A change, however it was found."""

from collections.abc import Iterable
from datetime import datetime
from itertools import count
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.units import Zone
from rag_quality.messages import Note
from rag_quality.results.base import Result, Tabular

ChangeKind = Literal["commit", "mark", "version", "model"]


class Rollout(Struct, frozen=True):
    """A new value of a turn's field, and those whose place it takes."""

    field: str
    new: str
    old: list[str]
    shared_until: datetime | None = None  # set if they ran side by side


class Change(Struct, frozen=True):
    id: str
    at: datetime
    label: str
    kind: ChangeKind
    prompt: str | None = None
    route: str | None = None  # set if it touches exactly one
    routes: list[str] = []  # empty: all traffic
    commit: str | None = None
    diff: str | None = None
    rollout: Rollout | None = None
    together: list["Change"] = []  # the changes that this one stands for, if they were too close to separate

    @property
    def members(self) -> list["Change"]:
        return self.together or [self]

    @property
    def start(self) -> datetime:
        return self.at

    @property
    def end(self) -> datetime:
        return self.members[-1].start

    @property
    def is_side_by_side(self) -> bool:
        return bool(self.rollout and self.rollout.shared_until)

    def touches(self, routes: list[str]) -> bool:
        return not self.routes or not routes or bool(set(self.routes) & set(routes))

    def answers_to(self, name: str) -> bool:
        """By its id, or by the start of its commit's hash."""
        return any(
            name == member.id or bool(member.commit and len(name) >= 4 and member.commit.startswith(name.lower()))
            for member in self.members
        )


def on_routes(change: Change, routes: Iterable[str | None]) -> Change:
    """None among the routes stands for all traffic."""
    distinct = set(routes)
    names = [] if None in distinct else sorted(filter(None, distinct))
    return replace(change, routes=names, route=names[0] if len(names) == 1 else None)


def localised(change: Change, zone: Zone) -> Change:
    together = [localised(member, zone) for member in change.together]
    return replace(change, at=change.at.astimezone(zone), together=together)


def with_distinct_ids(changes: Iterable[Change]) -> list[Change]:
    """The second `deploy` is `deploy-2`."""
    taken: dict[str, Change] = {}
    for change in changes:
        name = next(name for number in count(1) if (name := f"{change.id}-{number}".removesuffix("-1")) not in taken)
        taken[name] = replace(change, id=name)
    return list(taken.values())


class ChangeList(Result, frozen=True):
    changes: list[Change]  # the oldest first
    notes: list[Note] = []

    def table(self) -> Tabular:
        header = ("id", "at", "kind", "prompt", "route", "label")
        return header, [[getattr(change, name) for name in header] for change in self.changes]
