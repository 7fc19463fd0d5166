"""The designs of comparison on live traffic. Each gives its two sides, and says what a fair test of them needs.

The fourth design, two test runs, is in `runs.py`.
"""

from collections.abc import Iterator
from datetime import timedelta

from msgspec import Struct

from rag_quality.changes.timeline import Sides
from rag_quality.measure.history import History
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.changes import Change, localised
from rag_quality.results.reports import Occasion, OccasionKind
from rag_quality.results.sentences import after_note
from rag_quality.sqltext import literals

DAY = timedelta(days=1)


class Design(Struct, frozen=True):
    history: History
    before: Scope
    after: Scope

    @property
    def subject(self) -> Change | Occasion:
        raise NotImplementedError

    @property
    def title(self) -> str:
        return f"{self.subject.id}: {self.subject.label}"

    @property
    def context(self) -> Note:
        raise NotImplementedError

    @property
    def has_days(self) -> bool:
        """Whether the sides lie on different days, so that differences between days add to the doubt."""
        return False

    @property
    def is_filling(self) -> bool:
        """Whether more turns may yet come."""
        return True

    @property
    def traffic(self) -> Scope | None:
        """The turns whose pace tells how long a verdict will take."""
        return None

    def notes(self) -> Iterator[Note]:
        return iter(())


class LiveDesign(Design, frozen=True):
    """Two stretches of one history."""

    sides: Sides
    routes: list[str]  # empty: all traffic

    @property
    def has_days(self) -> bool:
        return True

    @property
    def is_filling(self) -> bool:
        is_cut_short = self.sides.cut_short_by and self.sides.after_until < self.history.end
        return self.sides.after_until > self.history.selection.now and not is_cut_short

    @property
    def traffic(self) -> Scope:
        return self.history.traffic.on_routes(self.routes)

    def notes(self) -> Iterator[Note]:
        if self.sides.cut_short_by and not self.is_filling:
            yield Note("compare.cut_short", id=self.sides.cut_short_by.id)

    def _occasion(self, name: str, label: str, kind: OccasionKind) -> Occasion:
        route = self.routes[0] if len(self.routes) == 1 else None
        return Occasion(name, self.history.local(self.sides.before_until), label, kind, route, self.routes)


class OfChange(LiveDesign, frozen=True):
    change: Change

    @property
    def subject(self) -> Change:
        return localised(self.change, self.history.zone)

    @property
    def context(self) -> Note:
        return after_note(self.subject)

    def notes(self) -> Iterator[Note]:
        together = self.change.together
        if together:
            yield Note("compare.together", count=len(together), ids=", ".join(member.id for member in together))
        models = [member.label for member in together if member.kind == "model"]
        if models and len(models) < len(together):
            yield Note("compare.with_model", model=", ".join(models))
        yield from super().notes()


class BeforeAndAfter(OfChange, frozen=True):
    """The turns before a change against those after it."""


class SideBySide(OfChange, frozen=True):
    """Two versions over the time that they share."""

    @property
    def has_days(self) -> bool:
        return False

    @property
    def is_filling(self) -> bool:
        return self.history.selection.now - self.sides.after_until < DAY

    @property
    def traffic(self) -> Scope:
        return self.after

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        yield Note("compare.side_by_side")


class AroundMoment(LiveDesign, frozen=True):
    """Before and after a moment that the user names."""

    @property
    def subject(self) -> Occasion:
        return self._occasion("at", self.title, "time")

    @property
    def title(self) -> str:
        return f"{self.history.local(self.sides.before_until):%Y-%m-%d %H:%M}"

    @property
    def context(self) -> Note:
        return Note("headline.time", label=self.title)


class AroundShift(LiveDesign, frozen=True):
    """Before and after a day on which a metric seems to have moved, with no known change."""

    @property
    def day(self) -> str:
        return numbers.moment(self.history.local(self.sides.before_until))

    @property
    def subject(self) -> Occasion:
        return self._occasion(f"shift-{self.day}", "no known change", "shift")

    @property
    def context(self) -> Note:
        return Note("headline.shift", day=self.day)


class LatestWindow(LiveDesign, frozen=True):
    """The newest turns against the window before."""

    @property
    def subject(self) -> Occasion:
        return self._occasion("latest-window", "no known change", "drift")

    @property
    def context(self) -> Note:
        return Note("headline.drift")


class PreviousPeriod(LiveDesign, frozen=True):
    """A report's period against one as long before it."""

    @property
    def subject(self) -> Occasion:
        return self._occasion("previous", "", "period")

    @property
    def context(self) -> Note:
        return Note("headline.previous")


def stretches(history: History, sides: Sides, routes: list[str]) -> tuple[History, Scope, Scope, Sides, list[str]]:
    """The fields of a live design whose sides are all the turns of those times and routes."""
    traffic = history.traffic.on_routes(routes)
    before = traffic.between(sides.before_since, sides.before_until)
    return history, before, traffic.between(sides.after_since, sides.after_until), sides, routes


def design_of(history: History, change: Change, sides: Sides) -> OfChange:
    _, before, after, _, routes = stretches(history, sides, change.routes)
    if (rollout := change.rollout) and rollout.shared_until:
        before = before.where(f"{rollout.field} in ({literals(rollout.old)})", on=rollout.field)
        after = after.where(f"{rollout.field} in ({literals([rollout.new])})", on=rollout.field)
        return SideBySide(history, before, after, sides, routes, change)
    if rollout:  # during a rolling deploy some turns still ran the old one
        after = after.where(f"coalesce({rollout.field} not in ({literals(rollout.old)}), true)", on=rollout.field)
    return BeforeAndAfter(history, before, after, sides, routes, change)
