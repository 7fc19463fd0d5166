"""Puts a summary and its comparisons together."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import asdict, astuple, replace

from rag_quality.compare import choosing
from rag_quality.compare.comparison import compare
from rag_quality.compare.designs import LiveDesign
from rag_quality.compare.known_changes import judged_changes
from rag_quality.measure.concurrency import both, for_each
from rag_quality.measure.history import History
from rag_quality.measure.logged import rejected_rows
from rag_quality.messages import Note
from rag_quality.report.summary import summarise
from rag_quality.results.changes import ChangeList
from rag_quality.results.reports import Compared, Report


def period_report(history: History, known: ChangeList, by: str | None) -> Report:
    changes, until = judged_changes(history, known.changes), history.selection.until
    designs = [choosing.around(history, change, changes) for change in choosing.in_period(history, changes)]
    waiting = [change.id for change in changes if history.end <= change.start and (not until or change.start < until)]
    notes = [Note("note.not_live", count=len(waiting), ids=", ".join(waiting[-5:]))] if waiting else []
    return _with_comparisons(history, designs, known.notes + notes, by)


def change_report(history: History, known: ChangeList, which: str | datetime | tuple[str, str] | None) -> Compared:
    """`which` is a change's id, a moment, or two versions."""
    changes = judged_changes(history, known.changes)
    design: LiveDesign
    if isinstance(which, datetime):
        design = choosing.at_moment(history, changes, which)
    elif isinstance(which, tuple | list):
        design = choosing.of_versions(history, changes, *which)
    else:
        design = choosing.by_id(history, changes, which)
    bounds = astuple(design.sides)[:4]
    span = replace(history.selection, since=min(bounds), until=min(max(bounds), history.selection.as_of or max(bounds)))
    return Compared(**asdict(_with_comparisons(history.over(span), [design], known.notes)))


def baseline_report(history: History, baseline: History, *, examples: bool) -> Compared:
    from rag_quality.compare.broken_cases import with_broken_cases
    from rag_quality.compare.runs import TestRuns, compare_runs

    runs = TestRuns.of(history, baseline)
    comparison, summary = both(
        lambda: with_broken_cases(runs, compare_runs(runs), examples=examples),
        lambda: summarise(history, baseline_notes(baseline)),
    )
    return Compared(**asdict(replace(summary, comparisons=[comparison], primary=runs.primary)))


def baseline_notes(baseline: History) -> list[Note]:
    rejected = rejected_rows(baseline)
    return [Note("note.baseline_rejects", count=rejected)] if rejected else []


def _with_comparisons(
    history: History, designs: Sequence[LiveDesign], notes: list[Note], by: str | None = None
) -> Report:
    comparisons, summary = both(lambda: for_each(compare, designs), lambda: summarise(history, notes, by))
    return replace(summary, comparisons=comparisons)
