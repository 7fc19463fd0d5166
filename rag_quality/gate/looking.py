"""The gate is green only if it had something to look at."""

from rag_quality.compare.contrasts import FIRST_GUESS
from rag_quality.errors import SourceError
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.checks import Check
from rag_quality.results.reports import Comparison
from rag_quality.results.sentences import needed_note


def require_turns(history: History) -> None:
    if not history.period.overview.finished:
        name, until = ", ".join(history.source_names), numbers.moment(history.local(history.selection.now))
        raise SourceError(Note("gate.no_turns", source=name, until=until))


def never_empty(history: History, checks: list[Check], comparisons: list[Comparison]) -> list[Check]:
    """Prompt contracts alone do not make a run on traces green."""
    if any(check.status != "skipped" for check in checks):
        return checks
    waits = [contrast.needed for found in comparisons for contrast in found.metrics.values() if contrast.needed]
    least = min(waits, key=lambda needed: needed.turns, default=None)
    needed = needed_note(least) if least else Note("check.needs_history", turns=FIRST_GUESS)
    message = Note("check.nothing_judged", needed=needed, least=history.settings.config.gate.min_turns)
    return [*checks, Check("gate", "gate", "inconclusive", message, needed_turns=least.turns if least else FIRST_GUESS)]
