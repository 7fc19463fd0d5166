"""Runs the checks on live traffic."""

from collections.abc import Iterator

from msgspec.structs import replace

from rag_quality.compare.known_changes import all_changes, judged_changes
from rag_quality.compare.primary import primary_metrics
from rag_quality.config.selection import Selection
from rag_quality.errors import RagQualityError, SourceError
from rag_quality.gate import health, outages
from rag_quality.gate.judging import is_accepted
from rag_quality.gate.limits import limit_checks
from rag_quality.gate.looking import never_empty, require_turns
from rag_quality.gate.prompts import prompt_checks
from rag_quality.gate.regressions import Regressions
from rag_quality.gate.results import Checked, error_check, gate_of
from rag_quality.gate.same_answers import SAME_ANSWER, same_answers
from rag_quality.measure.concurrency import both
from rag_quality.measure.counts import Counts
from rag_quality.measure.history import History
from rag_quality.measure.scope import Scope
from rag_quality.messages import Note
from rag_quality.report.summary import CLOCK_SKEW, summarise
from rag_quality.results import numbers
from rag_quality.results.changes import Change, ChangeList
from rag_quality.results.checks import Check, Gate
from rag_quality.results.reports import Comparison


def checked_live(history: History, recorded: ChangeList, earlier: list[Check]) -> Checked:
    """`earlier` are the checks made so far."""
    history = as_live(history)
    since = history.end - history.settings.config.compare.window
    latest = history.over(replace(history.selection, since=max(since, history.selection.since or since)))
    known = all_changes(history, recorded)
    judged, summary = both(lambda: live_checks(history, known), lambda: summarise(latest, known.notes))
    checks, comparisons = judged
    flagged = {check.change for check in checks if check.status == "fail"}
    shown = [found for found in comparisons if found.change.id in flagged or (found.after.until or since) >= since]
    return Checked(gate_of(earlier + checks), replace(summary, comparisons=shown))


def gate_at_end(history: History, recorded: ChangeList) -> Gate:
    """The gate's state when the period ended or, for an open period, at the newest turn."""
    selection, checks = history.selection, prompt_checks(history.settings)
    end = selection.until if selection.until and selection.until <= selection.now else min(history.end, selection.now)
    then = history.over(Selection(end, until=end, as_of=end, route=selection.route))
    try:
        if recorded.notes:
            raise SourceError(str(recorded.notes[0].values["cause"]))
        checks += live_checks(then, all_changes(then, recorded))[0]
    except RagQualityError as error:
        checks.append(error_check(error))
    return replace(gate_of(checks), as_of=history.local(end))


def as_live(history: History) -> History:
    """Nothing after the period is known, and a turn dated in the future must not pass for a fresh one."""
    selection = history.selection
    now = min(selection.now, selection.until or selection.now)
    as_of = selection.until or (now + CLOCK_SKEW if history.end > now + CLOCK_SKEW else None)
    return history.over(replace(selection, now=now, as_of=as_of))


def live_checks(history: History, known: ChangeList) -> tuple[list[Check], list[Comparison]]:
    outages.require_few_rejects(history, is_live=True)
    require_turns(history)
    newest = history.everything.newest_finished
    age, limit = history.selection.now - newest, history.settings.config.gate.max_age
    if age > limit:
        raise SourceError(Note("gate.stale", age=numbers.duration(age), limit=numbers.duration(limit)))
    limits = list(limit_checks(history, history.latest.between(history.selection.since, history.selection.until)))
    changes = judged_changes(history, known.changes)
    regressions = Regressions(history, changes)
    checks = [*limits, *regressions.checks, *_unknown_accepts(history, changes)]
    checks += _live_health(history, changes, regressions.checks)
    return never_empty(history, checks, regressions.comparisons), regressions.comparisons


def _live_health(history: History, changes: list[Change], regressions: list[Check]) -> Iterator[Check]:
    latest, primary = Counts(history.latest), primary_metrics(history)
    accepted = [change for change in changes if is_accepted(history, change) and change.start < history.end]
    failing = {check.metric or "" for check in regressions if check.status == "fail"}
    meant = {check.metric or "" for check in regressions if check.change in {change.id for change in accepted}}
    vital = health.vital_metrics(history.latest, history.traffic)
    found = list(health.mostly_bad(history, latest, vital, primary, failing | meant))
    yield from found
    watched = [
        *vital,
        *(history.rules.metric(name) for name in primary if not latest.scope.missing(history.rules.metric(name))),
    ]
    yield from outages.collapses(history, watched, accepted, failing | {check.metric for check in found})
    yield from outages.lost_traffic(history, accepted)
    yield from health.idle_rules(history, [history.everything], failing | {check.metric or "" for check in found})
    early = _early_traffic(history, accepted)
    if all(check.status in ("pass", "skipped") for check in regressions):
        yield from outages.lost_values(history, early, primary)
    yield from same_answers(history, history.latest, early)
    yield from health.turns_left_out(history, history.latest)
    yield from health.quality_unmeasured(latest)


def _early_traffic(history: History, accepted: list[Change]) -> Scope:
    """The first quarter of the time since the newest accepted change, or since the traces begin."""
    since = max([history.traffic.overview.oldest or history.end, *(change.end for change in accepted)])
    return history.traffic.between(since, since + (history.end - since) / 4)


def _unknown_accepts(history: History, changes: list[Change]) -> Iterator[Check]:
    for name in history.settings.config.gate.accept:
        if name != SAME_ANSWER and not any(change.answers_to(name) for change in changes):
            yield Check("gate", "gate.accept", "skipped", Note("check.unknown_accept", id=name), detail=name)
