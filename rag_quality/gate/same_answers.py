"""An agent that catches its errors and apologises has only successful turns."""

from collections.abc import Iterator
from functools import cache

from rag_quality.gate.health import health_check, on_route
from rag_quality.measure.history import History
from rag_quality.measure.recent import Sameness, sameness
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.results.checks import Check

SAME_ANSWER = "same-answer"  # its id in gate.accept
MANY, FEW = 500, 20  # of the newest answers
FEWEST_ALIKE, FEWEST_APOLOGIES = 10, 5  # questions
NEARLY_ALL, VARIED, MORE_APOLOGIES = 0.85, 0.25, 0.25


def same_answers(history: History, now: Scope, earlier: Scope) -> Iterator[Check]:
    if SAME_ANSWER in history.settings.config.gate.accept:
        return
    usual = cache(lambda: sameness(earlier, MANY))
    for newest in (MANY, FEW):
        for route, found in sameness(now, newest).items():
            if max(found.alike, found.apologies) < FEWEST_APOLOGIES or (route and newest == FEW):
                continue
            before = usual().get(route)
            # The few newest answers may be alike by chance, unless nearly all of them are.
            most = 0.5 * found.answered if newest == MANY else max(NEARLY_ALL * found.answered, FEWEST_ALIKE)
            # A route may be there to turn questions down.
            if (found.apologies > most and not route) or (newest == MANY and _apologises_more(found, before)):
                key, count = "check.apologies", found.apologies
            elif found.alike > max(most, FEWEST_ALIKE) and _was_varied(before):
                key, count = "check.same_answer", found.alike
            else:
                continue
            message = Note(key, count=count, of=found.answered, where=on_route(route), id=SAME_ANSWER)
            yield health_check("fail", message, SAME_ANSWER, route=route)
            return


def _apologises_more(found: Sameness, before: Sameness | None) -> bool:
    if not before or min(before.answered, found.apologies) < FEWEST_ALIKE:
        return False
    return found.apologies / found.answered > before.apologies / before.answered + MORE_APOLOGIES


def _was_varied(before: Sameness | None) -> bool:
    """A mocked model always gives one answer, and so does an agent that only sorts questions into a few kinds."""
    return before is not None and before.answered >= FEWEST_ALIKE and before.alike <= VARIED * before.answered
