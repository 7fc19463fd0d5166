"""Gathers the changes from git, the config and the traces."""

from datetime import datetime

from rag_quality.changes.commits import commit_changes
from rag_quality.changes.git import HistoryError
from rag_quality.changes.marks import with_marks
from rag_quality.changes.rollouts import rollouts
from rag_quality.changes.timeline import separable
from rag_quality.config.model import Settings
from rag_quality.config.selection import Selection
from rag_quality.config.units import LATEST, Zone
from rag_quality.measure.history import History
from rag_quality.measure.rollouts import EPOCH, servings
from rag_quality.measure.scope import Key
from rag_quality.messages import Note
from rag_quality.results.changes import Change, ChangeList, localised, with_distinct_ids
from rag_quality.rules.aggregates import TURNS

MOST_VALUES = 2000


def recorded_changes(settings: Settings, *, strict: bool = True) -> ChangeList:
    """Those that need no traces. Unless strict, a history that cannot be read is a note rather than an error."""
    try:
        return ChangeList(with_marks(commit_changes(settings), settings))
    except HistoryError as error:
        if strict:
            raise
        return ChangeList(with_marks(None, settings), [Note("note.no_history", cause=str(error))])


def all_changes(history: History, recorded: ChangeList) -> ChangeList:
    """The recorded ones and those that show in the traces, as far as they were known at the time."""
    as_of, notes, found = history.selection.as_of, list(recorded.notes), list(recorded.changes)
    scope = history.everything
    fields = ("prompt_version", "model")
    pairs = scope.sums(list(map(Key.of, fields)), [TURNS])
    for place, field in enumerate(fields):
        values = len({pair[place] for pair in pairs} - {None})
        if values > MOST_VALUES:
            notes.append(Note("note.too_many_values", field=field, count=values))
        elif values > 1:
            found += rollouts(field, servings(scope, field))
    known = (change for change in with_distinct_ids(found) if not as_of or change.start < as_of)
    return ChangeList(sorted(known, key=lambda change: change.start), notes)


def judged_changes(history: History, changes: list[Change]) -> list[Change]:
    """With those that are too close to separate made one."""

    def turns_between(since: datetime, until: datetime, routes: list[str]) -> int:
        return history.everything.between(since, until).on_routes(routes).count

    oldest = history.everything.overview.oldest or history.end
    earlier = [change for change in changes if change.start <= oldest]  # nothing can be said of these
    later = [change for change in changes if change.start > oldest]
    return earlier + separable(later, history.settings.config.compare, history.end, turns_between)


def listed(found: ChangeList, selection: Selection, zone: Zone) -> ChangeList:
    since, until, routes = selection.since or EPOCH, selection.until, selection.routes
    chosen = (
        change for change in found.changes if since <= change.start < (until or LATEST) and change.touches(routes)
    )
    return ChangeList(
        [localised(change, zone) for change in sorted(chosen, key=lambda change: change.start)], found.notes
    )
