"""Changes that show in the traces: a new prompt version or model, a rollback, a canary or an A/B test."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from operator import attrgetter

from msgspec import Struct

from rag_quality.config.units import TICK
from rag_quality.results.changes import Change, Rollout, on_routes

MISSED = 16  # a value has stopped if this many conversations should have had it, and none did
NEARBY = 20
FEWEST_TURNS = 5  # fewer are somebody trying things out
LONGEST_HANDOVER = timedelta(days=1)  # a shorter overlap is a rolling deploy, unless it is most of the run
RECENT_CELLS = 200


class Serving(Struct, frozen=True):
    """The turns with one value on one route within a few minutes."""

    value: str
    route: str
    first: datetime
    last: datetime
    turns: int
    conversations: int


class Run(Struct, frozen=True, eq=False):
    """A stretch of time in which a value was in use."""

    value: str
    cells: list[Serving]
    first: datetime
    last: datetime
    routes: frozenset[str]
    is_return: bool

    def turns_within(self, since: datetime, until: datetime) -> int:
        return sum(cell.turns for cell in self.cells if cell.last >= since and cell.first <= until)


class Traffic:
    """The cells of some routes, by time."""

    def __init__(self, cells: list[Serving]) -> None:
        self.cells = cells
        self._conversations = [0, *accumulate(cell.conversations for cell in cells)]

    def place(self, moment: datetime) -> int:
        return bisect_left(self.cells, moment, key=attrgetter("first"))

    def conversations(self, since: datetime, until: datetime) -> int:
        return max(self._conversations[self.place(until)] - self._conversations[self.place(since)], 0)


def rollouts(field: str, cells: list[Serving]) -> list[Change]:
    """The cells are in order of their first turn."""
    by_value, traffics = defaultdict(list), {}
    for cell in cells:
        by_value[cell.value].append(cell)
    runs = []
    for own in by_value.values():
        routes = frozenset(cell.route for cell in own)
        if routes not in traffics:
            traffics[routes] = Traffic([cell for cell in cells if cell.route in routes])
        stretches = [
            found for found in _stretches(own, traffics[routes]) if sum(cell.turns for cell in found) >= FEWEST_TURNS
        ]
        runs += [(_run(stretch, place > 0), traffics[routes]) for place, stretch in enumerate(stretches)]
    runs.sort(key=lambda pair: _order(*pair))
    everything, all_runs = Traffic(cells), [run for run, _ in runs]
    found = (_change(field, run, all_runs[:place], traffic, everything) for place, (run, traffic) in enumerate(runs))
    return [change for change in found if change]


def _stretches(cells: list[Serving], traffic: Traffic) -> Iterator[list[Serving]]:
    """Splits at each gap that chance cannot explain, going by the value's share on the sparser side of the gap."""

    def share(nearby: list[Serving]) -> float:
        whole = traffic.conversations(nearby[0].first, max(cell.last for cell in nearby) + TICK)
        return (sum(cell.conversations for cell in nearby) - 1) / whole

    start = 0
    for place, (earlier, later) in enumerate(pairwise(cells), 1):
        gap = traffic.conversations(earlier.last + TICK, later.first)
        if (
            gap > MISSED
            and gap * min(share(cells[max(place - NEARBY, start) : place]), share(cells[place : place + NEARBY]))
            > MISSED
        ):
            yield cells[start:place]
            start = place
    yield cells[start:]


def _run(cells: list[Serving], is_return: bool) -> Run:
    last, routes = max(cell.last for cell in cells), frozenset(cell.route for cell in cells)
    return Run(cells[0].value, cells, cells[0].first, last, routes, is_return)


def _was_always_there(run: Run, traffic: Traffic) -> bool:
    """Whether chance explains its absence from the first traces."""
    own, earlier = (
        sum(cell.conversations for cell in run.cells),
        traffic.conversations(traffic.cells[0].first, run.first),
    )
    share = own / traffic.conversations(run.first, run.last + TICK)
    return not earlier or (share < 0.9 and (1 - share) ** earlier > 1e-3)


def _order(run: Run, traffic: Traffic) -> tuple[datetime, list[str]]:
    """Among those that were there from the start, v2 comes after v1 whichever logged first."""
    natural = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", run.value)]
    return datetime.min.replace(tzinfo=run.first.tzinfo) if _was_always_there(run, traffic) else run.first, natural


def _change(field: str, run: Run, earlier: list[Run], traffic: Traffic, everything: Traffic) -> Change | None:
    old = _predecessors(run, earlier, traffic)
    if not old:
        return None
    start = max(run.first, *(other.first for other in old))
    shared_until = min(run.last, max(other.last for other in old))
    own, own_shared = run.turns_within(run.first, run.last), run.turns_within(start, shared_until)
    others_shared = sum(cell.turns for other in old for cell in other.cells if start <= cell.first <= shared_until)
    is_long = shared_until - start > LONGEST_HANDOVER or own_shared > own / 2
    side_by_side = is_long and others_shared >= max(FEWEST_TURNS, own_shared / 10)  # fewer are stragglers
    if field == "model":
        # An agent that picks a model for each question runs no experiment, so only a take-over counts.
        if _was_always_there(run, traffic) or own <= others_shared:
            return None
        side_by_side = False
    names = sorted({other.value for other in old})
    rollout = Rollout(field, run.value, names, shared_until + TICK if side_by_side else None)
    label = f"{', '.join(names)} {'vs' if side_by_side else '→'} {run.value}" + " (rollback)" * (
        run.is_return and not side_by_side
    )
    change = Change(run.value, start, label, "model" if field == "model" else "version", rollout=rollout)
    meanwhile = everything.cells[everything.place(run.first) : everything.place(run.last + TICK)]
    return on_routes(change, run.routes if {cell.route for cell in meanwhile} - run.routes else [None])


def _predecessors(run: Run, earlier: list[Run], traffic: Traffic) -> list[Run]:
    """On each of its routes, the run that served the most turns just before it began."""
    latest = {other.value: other for other in earlier if other.value != run.value and other.routes & run.routes}
    place = traffic.place(run.first)
    # What was there from the start is set against what ran beside it.
    nearby = (
        traffic.cells[place:]
        if _was_always_there(run, traffic)
        else traffic.cells[max(place - RECENT_CELLS, 0) : place]
    )
    served: dict[str, Counter[str]] = defaultdict(Counter)
    newest_start = max((other.first for other in latest.values()), default=run.first)
    for cell in nearby:
        if cell.value in latest and cell.route in run.routes:
            served[cell.route][cell.value] += cell.turns * (10**9 if cell.first >= newest_start else 1)
    return list(dict.fromkeys(latest[counts.most_common(1)[0][0]] for counts in served.values()))
