"""Runs the checks that need traces."""

from msgspec.structs import replace

from rag_quality.analysis.known_changes import ChangeList, all_changes, judged_changes
from rag_quality.analysis.reports import baseline_notes, baseline_pairing
from rag_quality.analysis.summary import CLOCK_SKEW, source_names, summarise
from rag_quality.compare.comparison import Pairing, check_primary, compare
from rag_quality.compare.contrasts import FIRST_GUESS, FREQUENT
from rag_quality.config.selection import Selection
from rag_quality.errors import RagQualityError, SourceError
from rag_quality.gate.judging import Judge
from rag_quality.gate.limits import limit_checks
from rag_quality.gate.prompts import prompt_checks
from rag_quality.gate.regressions import Regressions
from rag_quality.gate.results import Checked, error_check, gate_of
from rag_quality.measure.concurrency import both
from rag_quality.measure.history import History
from rag_quality.measure.scope import ROUTE
from rag_quality.messages import Note
from rag_quality.results import numbers
from rag_quality.results.checks import Check, Gate
from rag_quality.results.reports import Comparison
from rag_quality.results.sentences import needed_note
from rag_quality.rules.aggregates import FINISHED, IS_FINISHED, NEWEST
from rag_quality.sqltext import query

MOST_REJECTED_PERCENT = 1


def checked(history: History, against: ChangeList | History, earlier: list[Check]) -> Checked:
    """`against` is a baseline or, for live traffic, the recorded changes. `earlier` are the checks made so far."""
    history = history if isinstance(against, History) else as_live(history)
    since = history.end - history.settings.config.compare.window
    latest = history.over(replace(history.selection, since=max(since, history.selection.since or since)))
    judged, summary = both(lambda: _against(history, against), lambda: summarise(latest, []))
    checks, comparisons, notes = judged
    flagged = {check.change for check in checks if check.status == "fail"}
    shown = [found for found in comparisons if found.change.id in flagged or (found.after.until or since) >= since]
    return Checked(gate_of(earlier + checks), replace(summary, comparisons=shown, notes=notes + summary.notes))


def _against(history: History, against: ChangeList | History) -> tuple[list[Check], list[Comparison], list[Note]]:
    if isinstance(against, History):
        return *baseline_checks(history, against), baseline_notes(against)
    known = all_changes(history, against)
    return *live_checks(history, known), known.notes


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
    _require_usable(history)
    newest = history.store.value(f"select {NEWEST} from ({history.everything.where(IS_FINISHED).facts})")
    age, limit = history.selection.now - newest, history.settings.config.gate.max_age
    if age > limit:
        raise SourceError(Note("gate.stale", age=numbers.duration(age), limit=numbers.duration(limit)))
    limits, regressions = _limits(history), Regressions(history, judged_changes(history, known.changes))
    return _never_empty(history, [*limits, *regressions.checks()], regressions.comparisons), regressions.comparisons


def baseline_checks(history: History, baseline: History) -> tuple[list[Check], list[Comparison]]:
    _require_usable(history)
    _require_usable(baseline)
    pairing = baseline_pairing(history, baseline)
    if not pairing.before.overview.finished:
        raise SourceError(Note("gate.no_baseline_turns", route=history.selection.route))
    judge, limits, comparison = Judge(history), _limits(history), compare(history, pairing)
    failures = [judge.failure(comparison.change, finding) for finding in judge.regressions(comparison)]
    return _never_empty(
        history, [*limits, *failures, *_missing_routes(pairing), *judge.the_rest(comparison)], [comparison]
    ), [comparison]


def _missing_routes(pairing: Pairing) -> list[Check]:
    """Both runs have the same questions, so a route with hardly any turns is one that broke or was cut off."""
    before, after = (dict[str, int](scope.sums([ROUTE], [FINISHED])) for scope in (pairing.before, pairing.after))
    share = sum(after.values()) / sum(before.values())
    return [
        Check(
            "regression",
            "baseline",
            "inconclusive",
            Note("check.route_missing", count=turns, now=after.get(route, 0), route=route),
            route=route,
            detail=route,
        )
        for route, turns in sorted(before.items())
        if turns >= FREQUENT and route != "unknown" and after.get(route, 0) <= turns * share / 10
    ]


def _limits(history: History) -> list[Check]:
    check_primary(history)
    return list(
        limit_checks(history, history.period.between(history.end - history.settings.config.compare.window, None))
    )


def _require_usable(history: History) -> None:
    store, name = history.store, ", ".join(source_names(history.store))
    rejected, turns = store.rows("select (select count(*) from rejects), count(*) from facts")[0]
    if 100 * rejected > MOST_REJECTED_PERCENT * (rejected + turns):
        cause = store.value(query("commonest_causes", limit=1))
        raise SourceError(Note("gate.rejected", rejected=rejected, rows=rejected + turns, source=name, cause=cause))
    if not history.period.overview.finished:
        raise SourceError(
            Note("gate.no_turns", source=name, until=numbers.moment(history.local(history.selection.now)))
        )


def _never_empty(history: History, checks: list[Check], comparisons: list[Comparison]) -> list[Check]:
    """Prompt contracts alone do not make a run on traces green."""
    if any(check.status != "skipped" for check in checks):
        return checks
    waits = [contrast.needed for found in comparisons for contrast in found.metrics.values() if contrast.needed]
    least = min(waits, key=lambda needed: needed.turns, default=None)
    needed = needed_note(least) if least else Note("check.needs_history", turns=FIRST_GUESS)
    message = Note("check.nothing_judged", needed=needed, least=history.settings.config.gate.min_turns)
    return [*checks, Check("gate", "gate", "inconclusive", message, needed_turns=least.turns if least else FIRST_GUESS)]
