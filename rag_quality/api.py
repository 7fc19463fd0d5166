"""What the command line and Python users both call.

>>> from rag_quality.api import Project
>>> Project().report("traces.jsonl", last="7d").metrics["hitl"].value
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar, Unpack, overload

from msgspec.structs import asdict, replace

from rag_quality.compare.known_changes import all_changes, listed, recorded_changes
from rag_quality.config.appending import with_entry
from rag_quality.config.loading import CONFIG_NAME, load_settings
from rag_quality.config.model import Config, Settings, SourceConfig
from rag_quality.config.selection import Filters, Selection, select, typed_duration, typed_moment
from rag_quality.errors import MappingError, RagQualityError, UsageError
from rag_quality.gate.live import checked_live, gate_at_end
from rag_quality.gate.prompts import prompt_checks
from rag_quality.gate.results import Checked, error_check, gate_of
from rag_quality.guardrails.health import guardrail_health, sample_to_label
from rag_quality.ingest.privacy.forgetting import Cutoffs
from rag_quality.ingest.progress import Listener
from rag_quality.ingest.writers.base import NeededText
from rag_quality.measure.concurrency import both
from rag_quality.measure.history import LOOK_BACK, History
from rag_quality.measure.own_sql import run_query
from rag_quality.measure.turns import timeline, turns_behind
from rag_quality.report import assembly
from rag_quality.report.details import against_previous, details_of
from rag_quality.report.rule_usage import rule_usage
from rag_quality.results.base import Table
from rag_quality.results.cases import BrokenCases
from rag_quality.results.changes import Change, ChangeList, localised
from rag_quality.results.commands import Invocation, typed_path
from rag_quality.results.ingests import Ingested, Pruned
from rag_quality.results.patterns import Pattern, Patterns
from rag_quality.results.reports import Compared, Comparison, Details, Estimate, GuardrailReport, Report
from rag_quality.results.rule_usage import RuleUsage
from rag_quality.results.turns import Timeline, TurnList
from rag_quality.sources.base import WantedPeriod
from rag_quality.workspace import Location, Opened, Workspace
from rag_quality.writing import write_whole

if TYPE_CHECKING:
    import polars

__all__ = [
    "BrokenCases",
    "Change",
    "ChangeList",
    "Checked",
    "Compared",
    "Comparison",
    "Estimate",
    "GuardrailReport",
    "Ingested",
    "Listener",
    "Pattern",
    "Patterns",
    "Project",
    "Pruned",
    "RagQualityError",
    "Report",
    "RuleUsage",
    "Table",
    "Timeline",
    "TurnList",
]

# How much more to work out: nothing, what an HTML page needs, or that and masked examples.
Depth = Literal["none", "page", "examples"]
AnyReport = TypeVar("AnyReport", bound=Report)
NO_CHANGES = ChangeList([])


class Project:
    """A config and its store. A method that is given sources analyses them alone, and leaves nothing behind."""

    def __init__(
        self,
        config: Location | Settings | None = None,
        *,
        store: Location | None = None,
        sync: bool = True,
        listener: Listener | None = None,
    ) -> None:
        self.settings = config if isinstance(config, Settings) else load_settings(Path(config) if config else None)
        path = Path(store) if store else self.settings.resolve(self.settings.config.store)
        self._workspace = Workspace(self.settings, path, sync, listener or Listener())
        named = {"--config": None if isinstance(config, Settings) else config, "--store": store}
        self._options = [word for name, file in named.items() if file for word in (name, typed_path(file))]
        if not sync:
            self._options.append("--no-sync")

    @classmethod
    def init(
        cls,
        source: Location,
        config: Location | None = None,
        *,
        table: str | None = None,
        listener: Listener | None = None,
    ) -> Report:
        """Write a commented config for the source, and return a first report on it. Never overwrites."""
        from rag_quality.sources.opening import table_of
        from rag_quality.starter import starter_config

        file, location = Path(config or CONFIG_NAME).absolute(), os.fspath(source)
        if file.exists():
            raise UsageError(f"{file} exists already, and is left as it is")
        project = cls(Settings(Config(source=SourceConfig(table=table_of(location, table))), file), listener=listener)
        try:
            with project._history([source], {}, "all") as history:
                write_whole(file, starter_config(location, project.settings, history))
                return assembly.period_report(history, NO_CHANGES, None)
        except MappingError as error:
            write_whole(file, starter_config(location, project.settings, None))
            raise MappingError(f"{error}. {file.name} is written, with a place for that") from None

    def ingest(self, *sources: Location) -> Ingested:
        """Add new and changed turns to the store, from these sources or else the configured one."""
        return self._workspace.ingest(sources)

    def report(
        self, *sources: Location, by: str | None = None, details: Depth = "none", **filters: Unpack[Filters]
    ) -> Report:
        """The period's metrics, and a comparison for each change in it."""
        recorded = recorded_changes(self.settings, strict=False)
        with self._history(sources, filters, _text_for(details), whole=details != "none") as history:
            return _period_report(history, recorded, by, details)

    def weekly(self, *sources: Location, details: Depth = "page", **filters: Unpack[Filters]) -> list[Report]:
        """A report for each ISO week that the period touches."""
        recorded = recorded_changes(self.settings, strict=False)
        with self._history(sources, filters, _text_for(details), whole=True) as history:
            return [_period_report(week, recorded, None, details) for week in history.weeks()]

    def compare(
        self,
        *sources: Location,
        change: str | None = None,
        at: str | date | None = None,
        versions: tuple[str, str] | None = None,
        baseline: Location | None = None,
        details: Depth = "none",
        examples: bool = False,
        **filters: Unpack[Filters],
    ) -> Compared:
        """One comparison in depth: by default, of the newest change. `examples` adds the cases of a run that broke."""
        if sum(choice is not None for choice in (change, at, versions, baseline)) > 1:
            raise UsageError("give only one of --change, --at, --versions and --baseline")
        if baseline is not None:
            with self._runs(sources, baseline, filters) as (history, other):
                report = assembly.baseline_report(history, other, examples=examples or details == "examples")
                return _detailed(report, history, NO_CHANGES, details)
        recorded = recorded_changes(self.settings, strict=at is None and versions is None)
        moment = None if at is None else typed_moment(at, self.settings.config.timezone)
        with self._history(sources, filters, _text_for(details), whole=True) as history:
            report = assembly.change_report(history, all_changes(history, recorded), versions or moment or change)
            return _detailed(report, history, recorded, details)

    def check(
        self,
        *sources: Location,
        baseline: Location | None = None,
        prompts_only: bool = False,
        details: Depth = "none",
        examples: bool = False,
        **filters: Unpack[Filters],
    ) -> Checked:
        """Run the gate. If it could not look, the outcome is `error` and a check gives the cause."""
        checks = []
        try:
            checks = prompt_checks(self.settings, required=prompts_only)
            if prompts_only or any(check.status == "error" for check in checks):
                return Checked(gate_of(checks))
            with ExitStack() as stack:
                if baseline is None:
                    recorded = recorded_changes(self.settings)
                    history = stack.enter_context(self._history(sources, filters, "words", whole=True))
                    result = checked_live(history, recorded, checks)
                else:
                    from rag_quality.gate.runs import checked_run

                    recorded, (history, other) = NO_CHANGES, stack.enter_context(self._runs(sources, baseline, filters))
                    result = checked_run(history, other, checks, examples=examples or details == "examples")
                assert result.report
                return replace(result, report=_detailed(result.report, history, recorded, details))
        except RagQualityError as error:
            return Checked(gate_of([*checks, error_check(error)]))

    def guardrails(
        self, *sources: Location, labels: Location | None = None, details: Depth = "none", **filters: Unpack[Filters]
    ) -> GuardrailReport:
        """The report, with each guardrail's health. `labels` is a CSV of turn ids and people's verdicts."""
        recorded = recorded_changes(self.settings, strict=False)
        with self._labelled(labels)._history(sources, filters, _text_for(details), whole=True) as history:
            report = _period_report(history, recorded, None, details)
            return GuardrailReport(**asdict(report), guardrails=guardrail_health(history, report.metrics))

    def sample(
        self,
        *sources: Location,
        size: int = 50,
        seed: int = 0,
        labels: Location | None = None,
        **filters: Unpack[Filters],
    ) -> Table:
        """Judged turns that nobody has labelled, at random. The same seed gives the same turns."""
        with self._labelled(labels)._history(sources, filters, "words") as history:
            return sample_to_label(history, size, seed)

    def changes(self, *sources: Location, **filters: Unpack[Filters]) -> ChangeList:
        """The known changes, oldest first. Without any traces, those from git and the config."""
        found, zone = recorded_changes(self.settings), self.settings.config.timezone
        if sources or self._workspace.has_traces:
            with self._history(sources, filters, "none", whole=True) as history:
                found = all_changes(history, found)
        return listed(found, select(filters, zone), zone)

    def mark(
        self, label: str, *, at: str | date | None = None, route: str | None = None, commit: str | None = None
    ) -> Change:
        """Record a change in the config: by default, as of now. With `commit`, say when that commit went live."""
        zone = self.settings.config.timezone
        moment = datetime.now(UTC).replace(microsecond=0) if at is None else typed_moment(at, zone)
        text, settings = with_entry(self.settings, "changes", moment, label=label, route=route, commit=commit)
        changes = recorded_changes(settings, strict=commit is not None).changes
        marked = [change for change in changes if not commit or change.answers_to(commit)][-1]
        if route:
            stored = replace(self._workspace, sync=False)
            with suppress(UsageError), stored.reading(()) as (store, rules):  # there may be no turns yet
                History(store, rules, self.settings, select({}, zone)).check_routes(marked)
        self._save(text, settings)
        return localised(marked, zone)

    def patterns(self, *sources: Location, where: str | None = None, **filters: Unpack[Filters]) -> Patterns:
        """Questions that came three times or more: by default, in the last 7 days. `where` is a signal or metric."""
        from rag_quality.patterns.finding import find_patterns

        if not any(filters.get(name) for name in ("since", "until", "last", "week")):
            filters["last"] = "7d"
        with self._history(sources, filters, "words", whole=True) as history:
            return find_patterns(history, where, self._workspace.store_path, self._workspace.listener.tell)

    def decide(
        self, found: Patterns, pattern_id: str, status: Literal["adopted", "dismissed"], command: str | None = None
    ) -> Pattern:
        """Record in the config what became of a pattern. `command` is the slash command that was built for it."""
        pattern, since, until = found.named(pattern_id), found.period.since, found.period.until
        assert since and until
        text, settings = with_entry(
            self.settings,
            "patterns.decisions",
            min(until, datetime.now(UTC)).replace(microsecond=0),
            question=pattern.examples[0],
            status=status,
            command=command and "/" + command.lstrip("/"),
            per_week=round(pattern.count * (timedelta(weeks=1) / (until - since)), 1) if status == "adopted" else None,
        )
        self._save(text, settings)
        return pattern

    def announce(self, found: Patterns, send: Callable[[list[Pattern]], None]) -> int:
        """Hand the new patterns to `send`, a few at a time, and remember those that it took. Return how many."""
        from rag_quality.patterns.announcements import announce

        return announce(self._workspace.store_path, found.patterns, send)

    def prune(
        self,
        *,
        older_than: str | timedelta | None = None,
        before: str | date | None = None,
        user: str | None = None,
        turns: bool = False,
        dry_run: bool = False,
    ) -> Pruned:
        """Erase the text of old turns or, with `turns`, the turns. By default, as the retention setting says.

        With `user`, erase all of that user's text instead, also from the turns that are read later.
        """
        if user is not None:
            if older_than is not None or before is not None or turns or not user.strip():
                raise UsageError("--user takes a user's id, and none of --older-than, --before and --turns")
            return self._workspace.prune(None, dry_run, user)
        if older_than is not None and before is not None:
            raise UsageError("give only one of --older-than and --before")
        if older_than is None and before is None:
            if turns:
                raise UsageError("--turns needs --older-than or --before")
            return self._workspace.prune(None, dry_run)
        now, zone = datetime.now(UTC), self.settings.config.timezone
        moment = now - typed_duration(older_than or "") if before is None else typed_moment(before, zone)
        if moment > now:
            raise UsageError("--before is in the future, so it would also erase turns that are yet to come")
        return self._workspace.prune(Cutoffs(turns=moment) if turns else Cutoffs(text=moment), dry_run)

    @overload
    def traces(
        self, metric: str, *sources: Location, invert: bool = ..., limit: int = ..., **filters: Unpack[Filters]
    ) -> TurnList: ...

    @overload
    def traces(
        self,
        metric: str,
        *sources: Location,
        baseline: Location | None,
        invert: bool = ...,
        limit: int = ...,
        **filters: Unpack[Filters],
    ) -> TurnList | BrokenCases: ...

    def traces(
        self,
        metric: str,
        *sources: Location,
        baseline: Location | None = None,
        invert: bool = False,
        limit: int = 20,
        **filters: Unpack[Filters],
    ) -> TurnList | BrokenCases:
        """The turns that a metric counts or, with `invert`, the rest of its denominator. A limit of 0 is none.

        With a baseline, the cases in which it broke.
        """
        if baseline is None:
            with self._history(sources, filters, "words") as history:
                return turns_behind(history, metric, invert=invert, limit=limit)
        from rag_quality.compare.broken_cases import cases_behind
        from rag_quality.compare.runs import TestRuns

        with self._runs(sources, baseline, filters) as (history, other):
            return cases_behind(TestRuns.of(history, other), metric, invert=invert, limit=limit)

    def trace(self, turn_id: str, *sources: Location) -> Timeline:
        with self._history(sources, {}, "all") as history:
            return timeline(history, turn_id)

    def rules(self, *sources: Location, **filters: Unpack[Filters]) -> RuleUsage:
        with self._history(sources, filters, "all") as history:
            return rule_usage(history)

    def sql(self, query: str, *sources: Location) -> "polars.DataFrame":
        """One read-only query on the tables `turns`, `facts` and `rejects`."""
        import polars

        with self._workspace.reading(sources) as (store, _):
            return polars.DataFrame(run_query(store, query))

    def sql_rows(self, query: str, *sources: Location) -> Table:
        """The same as `sql`, in plain Python values."""
        with self._workspace.reading(sources) as (store, _):
            relation = run_query(store, query)
            return Table(relation.columns, relation.fetchall())

    def _save(self, text: str, settings: Settings) -> None:
        write_whole(settings.file, text)
        self.settings, self._workspace = settings, replace(self._workspace, settings=settings)

    def _labelled(self, labels: Location | None) -> "Project":
        config, workspace = self.settings.config, self._workspace
        judge = replace(config.judge, labels=str(Path(labels).absolute())) if labels else config.judge
        settings = replace(self.settings, config=replace(config, judge=judge))
        labelled = copy(self)
        labelled.settings, labelled._workspace = settings, replace(workspace, settings=settings)
        return labelled

    @contextmanager
    def _history(
        self, sources: Sequence[Location], filters: Filters, needed: NeededText, *, whole: bool = False
    ) -> Iterator[History]:
        """Unless the whole history is needed, a one-off reads only the period and what its figures depend on."""
        config = self.settings.config
        selection = select(filters, config.timezone)
        around = 2 * (config.compare.window + config.compare.settle)  # changes judged as one can span a window too
        since, until = (
            selection.since and selection.since - max(LOOK_BACK, around),
            selection.until and selection.until + around,
        )
        with self._workspace.reading(
            sources, None if whole else WantedPeriod(since, until, selection.as_of), needed
        ) as opened:
            yield self._history_in(opened, selection, sources)

    @contextmanager
    def _runs(
        self, sources: Sequence[Location], baseline: Location, filters: Filters
    ) -> Iterator[tuple[History, History]]:
        """The run and its baseline. The period applies only to the run."""
        zone = self.settings.config.timezone
        selection = select(filters, zone)
        with self._workspace.reading_runs(sources, baseline) as (run, earlier):
            history = self._history_in(run, selection, sources, baseline)
            yield history, History(*earlier, self.settings, select({}, zone))

    def _history_in(
        self,
        opened: Opened,
        selection: Selection,
        sources: Sequence[Location],
        baseline: Location | None = None,
    ) -> History:
        names = [os.fspath(source) for source in sources]
        invocation = Invocation.of(names, None if baseline is None else os.fspath(baseline), self._options)
        history = History(*opened, self.settings, selection, invocation)
        if (selection.since or selection.until) and history.is_undated:
            raise UsageError(f"{', '.join(history.source_names)} has no time column, so no period can be chosen in it")
        return history


def _text_for(depth: Depth) -> NeededText:
    """A page shows the gate's state, and the gate looks for answers that are all alike."""
    return "none" if depth == "none" else "words"


def _period_report(history: History, recorded: ChangeList, by: str | None, depth: Depth) -> Report:
    known = all_changes(history, recorded)
    report = assembly.period_report(history, known, by)
    if depth == "none":
        return report

    def page() -> Details:
        details = details_of(report, history, known.changes, examples=depth == "examples")
        return replace(details, previous=against_previous(history))

    details, gate = both(page, lambda: gate_at_end(history, recorded))
    return replace(report, details=replace(details, gate=gate))


def _detailed(report: AnyReport, history: History, recorded: ChangeList, depth: Depth) -> AnyReport:
    """For a report that chose its own period."""
    if depth == "none":
        return report
    since, until = (moment and moment.astimezone(UTC) for moment in (report.period.since, report.period.until))
    own, changes = (
        history.over(replace(history.selection, since=since, until=until)),
        all_changes(history, recorded).changes,
    )
    return replace(report, details=details_of(report, own, changes, examples=depth == "examples"))
