"""Which turns of two test runs are the same case."""

from functools import cached_property

import numpy
from numpy.typing import NDArray

from rag_quality.measure.cases import Flags, Hashes, RunTurns
from rag_quality.results.cases import Cases, MatchedBy
from rag_quality.stats.sign_flips import Floats, Integers

FEWEST_CASES = 5  # with fewer, no paired test could ever be significant
ENOUGH_CASES = 30
MOST_REPEATS = 20
FEWEST_CONVERSATIONS = 8


class Matching:
    """Cases are numbered from 0. `before` and `after` give the case of each turn."""

    def __init__(self, turns: tuple[RunTurns, RunTurns], keys: tuple[Hashes, Hashes], by: MatchedBy) -> None:
        self.turns, self.by = turns, by
        both = numpy.concatenate(keys)
        distinct, numbers = numpy.unique(both[both != 0], return_inverse=True)
        cases = len(distinct) - 1 + numpy.cumsum(both == 0)  # a turn without a key is a case by itself
        cases[both != 0] = numbers
        self.count = int(cases.max(initial=-1)) + 1
        self.before, self.after = cases[: len(keys[0])], cases[len(keys[0]) :]
        self.repeats = [numpy.bincount(own, minlength=self.count) for own in (self.before, self.after)]
        self.shared: Flags = (self.repeats[0] > 0) & (self.repeats[1] > 0)

    def means(self, side: int, values: Floats) -> Floats:
        """Each case's mean over its repeats in the baseline (0) or the run (1); NaN if none has a value."""
        known = ~numpy.isnan(values)
        cases = (self.before, self.after)[side][known]
        with numpy.errstate(invalid="ignore"):
            means: Floats = numpy.bincount(cases, values[known], self.count) / numpy.bincount(cases, None, self.count)
        return means

    def with_any(self, side: int, flags: Flags) -> Flags:
        """The cases that have such a turn."""
        return numpy.bincount((self.before, self.after)[side][flags], minlength=self.count) > 0

    @cached_property
    def routes(self) -> NDArray[numpy.object_]:
        """Each case's route: the one that it took in the baseline, where that is known."""
        routes = numpy.full(self.count, "unknown", dtype=object)
        for cases, turns in ((self.after, self.turns[1]), (self.before, self.turns[0])):
            known = turns.route != "unknown"
            routes[cases[known]] = turns.route[known]
        return routes

    @cached_property
    def conversations(self) -> Integers:
        """For each case, the first case of its conversation in the baseline. Those flip together."""
        talks, own = self.turns[0].conversation, numpy.arange(self.count)
        _, numbers = numpy.unique(talks, return_inverse=True)
        first_of_talk = numpy.full(len(talks), self.count)
        numpy.minimum.at(first_of_talk, numbers, self.before)
        firsts = own.copy()
        numpy.minimum.at(firsts, self.before[talks != 0], first_of_talk[numbers][talks != 0])
        # A harness that keeps a session for each of its workers has no conversations.
        return firsts if len(numpy.unique(firsts[self.shared])) >= FEWEST_CONVERSATIONS else own

    def on_route(self, route: str | None) -> Flags:
        """The cases that took the route in either run, so that one that moved is still compared."""
        if route is None:
            return numpy.ones(self.count, bool)
        return self.with_any(0, self.turns[0].route == route) | self.with_any(1, self.turns[1].route == route)

    def summary(self, route: str | None, *, is_paired: bool) -> Cases:
        before, after = (repeats > 0 for repeats in self.repeats)
        finished = [self.with_any(side, ~turns.is_running) for side, turns in enumerate(self.turns)]
        running = [self.with_any(side, turns.is_running) for side, turns in enumerate(self.turns)]
        kinds = (finished[0] & finished[1], before & ~after, after & ~before, running[0] | running[1])
        matched, only_before, only_after, unfinished = (int((kind & self.on_route(route)).sum()) for kind in kinds)
        return Cases(matched, only_before, only_after, unfinished, self.by if is_paired else None)

    @property
    def unmatched_turns(self) -> tuple[int, int]:
        return int((~self.shared[self.before]).sum()), int((~self.shared[self.after]).sum())

    @property
    def is_usable(self) -> bool:
        """Whether the smaller run is mostly cases of the other, and the key is more than a constant."""
        shared, cases = int(self.shared.sum()), [int((repeats > 0).sum()) for repeats in self.repeats]
        is_constant = max(cases) < FEWEST_CASES and len(self.before) > MOST_REPEATS
        return shared > 0 and 2 * shared >= min(cases) and not is_constant

    @property
    def is_repeated_evenly(self) -> bool:
        """Whether the baseline asks each case the same number of times, and more than once, as only a harness does."""
        repeats = self.repeats[0][self.repeats[0] > 0]
        return self.is_usable and len(repeats) >= FEWEST_CASES and bool(1 < repeats.min() == repeats.max())

    @property
    def short_of_repeats(self) -> Flags:
        """A run may ask every case less often than the baseline does. If only some, it was cut off."""
        meant = min(own.max(initial=0) for own in self.repeats) if self.is_repeated_evenly else 0
        short: Flags = self.shared & (self.repeats[1] < meant)
        return short

    @property
    def looks_like_traffic(self) -> bool:
        """Two samples of traffic share their popular questions too, but a test run repeats each case alike."""
        before, after = (repeats[self.shared] for repeats in self.repeats)
        is_much_repeated = before.mean() > MOST_REPEATS
        is_even = 2 * numpy.unique(after / before, return_counts=True)[1].max() > len(before)
        if is_even or self.is_repeated_evenly:
            return bool(is_much_repeated and len(before) < ENOUGH_CASES)
        return bool(before.mean() > MOST_REPEATS / 4 or min(self.unmatched_turns))


def match(before: RunTurns, after: RunTurns) -> tuple[Matching, bool]:
    """The best matching, and whether it is good enough to pair the runs by."""
    turns = before, after
    if before.has_case_id.any() and after.has_case_id.any():
        by_case_id = Matching(turns, (before.by_case_id, after.by_case_id), "case_id")
        named = by_case_id.with_any(0, before.has_case_id)
        if by_case_id.is_usable and (named & by_case_id.shared).any():
            return by_case_id, True
    if not (before.by_question.any() and after.by_question.any()):
        by_id = Matching(turns, (before.by_id, after.by_id), "id")
        return by_id, by_id.is_usable
    by_place = Matching(turns, (before.by_place, after.by_place), "question")
    by_question = Matching(turns, (before.by_question, after.by_question), "question")
    if not by_question.is_usable or by_question.looks_like_traffic:
        return by_question, False
    # Sessions that are no conversations put the same questions in other places.
    places_mislead = min(by_place.unmatched_turns) > 2 * min(by_question.unmatched_turns)
    return by_question if places_mislead or not by_place.is_usable else by_place, True
