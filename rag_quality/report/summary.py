"""The report for a period, but for its comparisons."""

from collections import defaultdict
from datetime import timedelta

from rag_quality.compare.primary import primary_metrics
from rag_quality.config.units import TICK
from rag_quality.errors import UsageError, nearest_hint
from rag_quality.ingest.accounting import stored_account
from rag_quality.ingest.mapping import mapping_notes
from rag_quality.ingest.progress import first_rejects
from rag_quality.measure.concurrency import both
from rag_quality.measure.estimates import estimate_all, estimate_groups, shown_metrics
from rag_quality.measure.history import History
from rag_quality.measure.left_out import erased_note, left_out_note, masked_first_note
from rag_quality.measure.scope import ALL, Key, Scope
from rag_quality.messages import Note
from rag_quality.report.trend import short_trend
from rag_quality.results import numbers
from rag_quality.results.reports import Contract, Estimates, Period, Report, Turns
from rag_quality.rules.aggregates import of_contracts
from rag_quality.rules.model import Metric, definition_of
from rag_quality.sqltext import identifier

MOST_GROUPS = 1000
FIELD_DIMENSIONS = ("route", "model", "prompt_version", "status")
CLOCK_SKEW = timedelta(hours=1)


def summarise(history: History, notes: list[Note], by: str | None = None) -> Report:
    scope, store, selection = history.period, history.store, history.selection
    overview, shown = scope.overview, shown_metrics(scope)
    account = stored_account(store)
    estimates, trend = both(lambda: estimate_all(scope), lambda: short_trend(history))
    metrics, routes = estimates
    after_newest = overview.newest and overview.newest + TICK
    return Report(
        period=Period(
            history.local(selection.since or overview.oldest),
            history.local(selection.until or after_newest),
            history.zone.key,
        ),
        turns=Turns(
            overview.finished, overview.turns - overview.finished, account.rows.rejected, scope.distinct("conversation")
        ),
        rows=account.rows,
        metrics=metrics,
        comparisons=[],
        notes=[*notes, *mapping_notes(store), *account.notes(), *_notes(history)],
        routes=routes,
        by=by,
        groups=_groups(scope, shown, by) if by else {},
        contracts=broken_contracts(scope).get("", []),
        trend=trend,
        route=selection.route,
        pack=scope.rules.pack,
        sources=history.source_names,
        newest_turn=history.local(history.newest),
        as_of=selection.now.astimezone(history.zone),
        rejects=first_rejects(store, "rejects"),
        definitions={name: definition_of(metric) for name, metric in scope.rules.metrics.items()},
        displays=scope.rules.displays,
        primary=primary_metrics(history),
        invocation=history.invocation,
    )


def broken_contracts(scope: Scope, group: Key = ALL) -> dict[str, list[Contract]]:
    """For each group, the contracts that apply to any of its answers, the most broken first."""
    counts = of_contracts(scope.rules)
    rows = scope.sums([group], [sql for pair in counts.values() for sql in pair]) if counts else []
    found = {
        key: [Contract(name, broken, of) for name, broken, of in zip(counts, own[::2], own[1::2], strict=True) if of]
        for key, *own in sorted(rows)
    }
    return {key: sorted(own, key=lambda contract: -contract.broken) for key, own in found.items() if own}


def _groups(scope: Scope, metrics: list[Metric], by: str) -> dict[str, Estimates]:
    dimensions = (*FIELD_DIMENSIONS, *scope.rules.signals)
    if by not in dimensions:
        raise UsageError(f"cannot group by '{by}': it is no signal or field{nearest_hint(by, dimensions)}")
    group = Key(f"coalesce({identifier(by)}::varchar, 'unknown')", by)
    if (count := scope.distinct(group.sql)) > MOST_GROUPS:
        raise UsageError(f"'{by}' has {count:,} values, and the limit is {MOST_GROUPS:,}; choose a shorter period")
    return estimate_groups(scope, [metric for metric in metrics if (metric.kind, metric.id) != ("share", by)], group)


def _notes(history: History) -> list[Note]:
    scope, notes = history.period, []
    if not scope.overview.turns:
        return [Note("note.empty_period")]
    by_reason = defaultdict(list)
    for metric in scope.rules.metrics.values():
        if not metric.is_guardrail and (reason := scope.missing(metric)):
            by_reason[reason].append(metric.id)
    notes += [Note("note.missing", metrics=", ".join(names), reason=reason) for reason, names in by_reason.items()]
    for field, since in scope.rules.logged_since.items():
        if scope.overview.oldest and scope.overview.oldest < since:
            notes.append(Note("note.logged_since", field=field, at=numbers.moment(history.local(since))))
    notes += filter(None, (left_out_note(scope), masked_first_note(scope), erased_note(scope)))
    if history.newest and history.newest > history.selection.now + CLOCK_SKEW:
        notes.append(Note("note.future", newest=f"{history.local(history.newest):%Y-%m-%d %H:%M}"))
    return notes
