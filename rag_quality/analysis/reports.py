"""Puts a summary and its comparisons together."""

from datetime import datetime
from functools import partial

from msgspec.structs import asdict, astuple, replace

from rag_quality.analysis.known_changes import ChangeList, judged_changes
from rag_quality.analysis.summary import source_names, summarise
from rag_quality.changes.model import Change
from rag_quality.compare import choosing
from rag_quality.compare.comparison import Pairing, check_primary, compare
from rag_quality.measure.concurrency import both, for_each
from rag_quality.measure.history import History
from rag_quality.messages import Note
from rag_quality.results.reports import Compared, Report


def period_report(history: History, known: ChangeList, by: str | None) -> Report:
    changes, until = judged_changes(history, known.changes), history.selection.until
    pairings = [choosing.around(history, change, changes) for change in choosing.in_period(history, changes)]
    waiting = [change.id for change in changes if history.end <= change.start and (not until or change.start < until)]
    notes = [Note("note.not_live", count=len(waiting), ids=", ".join(waiting[-5:]))] if waiting else []
    return _with_comparisons(history, pairings, known.notes + notes, by)


def change_report(history: History, known: ChangeList, which: str | datetime | tuple[str, str] | None) -> Compared:
    """`which` is a change's id, a moment, or two versions."""
    changes = judged_changes(history, known.changes)
    if isinstance(which, datetime):
        pairing = choosing.at_moment(history, changes, which)
    elif isinstance(which, tuple | list):
        pairing = choosing.of_versions(history, changes, *which)
    else:
        pairing = choosing.by_id(history, changes, which)
    assert pairing.sides
    bounds = astuple(pairing.sides)[:4]
    span = replace(history.selection, since=min(bounds), until=min(max(bounds), history.selection.as_of or max(bounds)))
    return _compared(history.over(span), pairing, known.notes)


def baseline_report(history: History, baseline: History) -> Compared:
    return _compared(history, baseline_pairing(history, baseline), baseline_notes(baseline))


def baseline_pairing(history: History, baseline: History) -> Pairing:
    return Pairing(
        Change("baseline", None, ", ".join(source_names(baseline.store)), "baseline"),
        baseline.everything.on_routes(history.selection.routes),
        history.period,
        is_filling=True,
    )


def baseline_notes(baseline: History) -> list[Note]:
    rejected = baseline.store.value("select count(*) from rejects")
    return [Note("note.baseline_rejects", count=rejected)] if rejected else []


def _compared(history: History, pairing: Pairing, notes: list[Note]) -> Compared:
    return Compared(**asdict(_with_comparisons(history, [pairing], notes)))


def _with_comparisons(history: History, pairings: list[Pairing], notes: list[Note], by: str | None = None) -> Report:
    check_primary(history)
    comparisons, summary = both(
        lambda: for_each(partial(compare, history), pairings), lambda: summarise(history, notes, by)
    )
    return replace(summary, comparisons=comparisons)
