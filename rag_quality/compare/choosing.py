"""Which comparisons a report makes, and which one `compare` is asked for."""

from datetime import datetime

from msgspec.structs import replace

from rag_quality.changes.timeline import Sides, sides, sides_around
from rag_quality.compare.designs import AroundMoment, BeforeAndAfter, OfChange, design_of, stretches
from rag_quality.config.units import TICK
from rag_quality.errors import UsageError, nearest_hint
from rag_quality.measure.history import History
from rag_quality.results.changes import Change, Rollout
from rag_quality.sqltext import literal


def around(history: History, change: Change, changes: list[Change]) -> OfChange:
    history.check_routes(change)
    return design_of(history, change, sides(change, changes, history.settings.config.compare))


def in_period(history: History, changes: list[Change]) -> list[Change]:
    """Those with traces on both sides that went live in the period, or were running side by side in it."""
    selection, oldest = history.selection, history.everything.overview.oldest
    chosen = []
    for change in changes:
        last = change.rollout.shared_until if change.rollout and change.rollout.shared_until else change.end
        is_in_period = (not selection.since or last >= selection.since) and (
            not selection.until or change.start < selection.until
        )
        has_traces = oldest and (change.start > oldest or change.is_side_by_side) and change.start < history.end
        if is_in_period and has_traces and change.touches(selection.routes):
            chosen.append(change)
    return chosen


def by_id(history: History, changes: list[Change], name: str | None) -> OfChange:
    """Without a name, the newest that has turns on both sides."""
    if name is None:
        if not (candidates := in_period(history, changes)):
            raise UsageError(
                "no change has traces on both sides in this period; `rag-quality changes` lists those known, "
                "and --at TIME compares around any moment"
            )
        return around(history, candidates[-1], changes)
    found = [change for change in changes if change.answers_to(name)]
    if len(found) != 1:
        hint = nearest_hint(name, (member.id for change in changes for member in change.members))
        raise UsageError(f"several changes match '{name}'" if found else f"no change has the id '{name}'{hint}")
    return around(history, found[0], changes)


def at_moment(history: History, changes: list[Change], moment: datetime) -> AroundMoment:
    """A known change within the hour is taken to be the one that is meant, not a neighbour."""
    others = [change for change in changes if abs((change.start - moment).total_seconds()) > 3600]
    return AroundMoment(*stretches(history, sides_around(moment, moment, others, history.settings.config.compare), []))


def of_versions(history: History, changes: list[Change], old: str, new: str) -> OfChange:
    """As the rollout from one to the other was judged, if there was one; else over each version's own time."""
    scopes = [
        history.period.where(f"prompt_version = {literal(version)}", on="prompt_version") for version in (old, new)
    ]
    for version, scope in zip((old, new), scopes, strict=True):
        if not scope.overview.turns:
            hint = nearest_hint(version, history.period.values("prompt_version"))
            raise UsageError(f"no turn has the prompt_version '{version}'{hint}")
    if old == new:
        raise UsageError("--versions takes two different versions")
    for change in reversed(in_period(history, changes)):
        for rollout in (member.rollout for member in change.members if member.kind == "version" and member.rollout):
            if (rollout.old, rollout.new) == ([old], new):
                return around(history, change, changes)
            if (rollout.old, rollout.new) == ([new], old) and rollout.shared_until:
                turned = replace(change, id=new, label=f"{old} vs {new}", rollout=replace(rollout, old=[old], new=new))
                return around(history, turned, changes)
    window, (first, second) = history.settings.config.compare.window, (scope.overview for scope in scopes)
    assert first.oldest and first.newest and second.oldest and second.newest
    change = Change(new, second.oldest, f"{old} → {new}", "version")
    if (since := max(first.oldest, second.oldest)) < (until := min(first.newest, second.newest) + TICK):
        shared = [scope.between(since, until) for scope in scopes]
        if all(scope.overview.turns for scope in shared):
            return around(history, replace(change, at=since, rollout=Rollout("prompt_version", new, [old], until)), [])
    reach = Sides(first.newest + TICK - window, first.newest + TICK, second.oldest, second.oldest + window)
    before, after = scopes[0].between(reach.before_since, None), scopes[1].between(None, reach.after_until)
    return BeforeAndAfter(history, before, after, reach, [], change)
