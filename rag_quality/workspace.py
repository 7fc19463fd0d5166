"""Gets a store ready to read: a throw-away one for named sources, or else the project's, caught up."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.config.model import RetentionConfig, Settings
from rag_quality.config.units import EARLIEST
from rag_quality.errors import UsageError
from rag_quality.ingest.accounting import refresh_account
from rag_quality.ingest.mapping import Purpose
from rag_quality.ingest.privacy.forgetting import (
    Cutoffs,
    count_erased,
    cutoffs_for_user,
    due_cutoffs,
    forget,
    is_known_prompt_log,
    past_cutoffs,
)
from rag_quality.ingest.privacy.prompt_log import DEFAULT_LOG, erase_prompts, is_hooks_log
from rag_quality.ingest.progress import Listener
from rag_quality.ingest.run import ingest, ingest_once
from rag_quality.ingest.surveys import Survey, changed, gone, survey, wanted_again
from rag_quality.ingest.writers.base import NeededText
from rag_quality.results.ingests import Ingested, Pruned
from rag_quality.rules.model import RuleSet
from rag_quality.sources.base import WantedPeriod
from rag_quality.sources.opening import configured_locations, open_sources
from rag_quality.store.connection import Store, open_scratch, open_store
from rag_quality.store.day_sums import refresh_sums
from rag_quality.store.facts.contents import stored_contents
from rag_quality.store.facts.refresh import facts_are_current, load_rules
from rag_quality.store.files import cache_file
from rag_quality.store.keys import Keys

Location = str | os.PathLike[str]
Opened = tuple[Store, RuleSet]


class Workspace(Struct, frozen=True):
    settings: Settings
    store_path: Path
    sync: bool
    listener: Listener

    @property
    def has_traces(self) -> bool:
        source = self.settings.config.source
        return self.store_path.exists() or (self.sync and bool(source.url or source.url_env or source.path))

    def ingest(self, locations: Sequence[Location]) -> Ingested:
        locations = locations or configured_locations(self.settings)
        if not locations:
            raise UsageError("nothing to ingest: name a source, or set one under [source] in rag-quality.toml")
        with self._surveyed(locations, "store") as surveys, self._opened(self.store_path, writable=True) as store:
            return self._ingest(store, surveys, retain=True)

    def prune(self, cutoffs: Cutoffs | None, dry_run: bool, user: str | None = None) -> Pruned:
        """Without cutoffs or a user, the cutoffs of the retention setting."""
        config = self.settings.config
        if not dry_run:
            cache_file(self.store_path).unlink(missing_ok=True)
        if not self.store_path.exists():
            raise UsageError(f"there is no store at {self.store_path}, so there is nothing to prune")
        with self._opened(self.store_path, writable=True) as store:
            self._ingest(store, [], retain=False)
            rules = load_rules(store, self.settings)
            if user is not None:
                cutoffs = cutoffs_for_user(store, user)
                if not store.value(f"select count(*) from turns where {cutoffs.of_users}"):
                    self.listener.tell(
                        "No stored turn has that user id. It must be exactly as logged, and the store's key the same."
                    )
            if cutoffs is None and config.retention == RetentionConfig() and not is_known_prompt_log(store, config):
                raise UsageError(
                    "say what to erase: --older-than 30d, --before TIME, --user ID, or [retention] in the config"
                )
            cutoffs = cutoffs or due_cutoffs(store, config, grace=timedelta())
            if dry_run:
                return replace(count_erased(store, cutoffs or Cutoffs()), dry_run=True)
            with store.transaction():
                pruned = forget(store, rules, cutoffs)
                refresh_sums(store, rules)
                refresh_account(store)
            self._erase_hooks_logs(store)
            return pruned

    def _ingest(self, store: Store, surveys: list[Survey], *, retain: bool) -> Ingested:
        outcome = ingest(store, surveys, self.settings, self.listener, retain=retain, sync=self.sync)
        if retain:
            self._erase_hooks_logs(store)
        return outcome

    def _erase_hooks_logs(self, store: Store) -> None:
        """As far as the store's text is erased."""
        before = past_cutoffs(store).latest
        sql = "select name from parts where (reading ->> 'prompt_log') = 'known'"
        for log in {*(Path(name) for (name,) in store.rows(sql)), self.settings.resolve(DEFAULT_LOG)}:
            if before > EARLIEST and is_hooks_log(log):
                erase_prompts(log, before)

    @contextmanager
    def reading(
        self, locations: Sequence[Location], period: WantedPeriod | None = None, needed: NeededText = "all"
    ) -> Iterator[Opened]:
        """Those sources alone or, without any, the store. `needed` is the text that will be read from it."""
        if locations:
            with self._one_off(locations, "one-off", Keys.for_one_off(self.store_path), needed, period) as opened:
                yield opened
            return
        path, locations = self.store_path, configured_locations(self.settings) if self.sync else []
        if not locations and not path.exists():
            raise UsageError(
                f"there is no store at {path}: name a source, run `rag-quality ingest SOURCE`, "
                "or try `rag-quality demo`"
            )
        with ExitStack() as stack:
            with self._surveyed(locations, "store") as surveys:
                store, rules = self._caught_up(surveys, stack)
            if not store.value("select count(*) from facts"):
                raise UsageError(f"the store {path} has no turns; run `rag-quality ingest SOURCE`")
            yield store, rules

    @contextmanager
    def reading_runs(self, locations: Sequence[Location], baseline: Location) -> Iterator[tuple[Opened, Opened]]:
        """A test run and its baseline, under one pack even if only one of them has the events that show which.

        They share their stand-ins, so that their questions can be matched.
        """
        with ExitStack() as stack:
            stored = None if locations else stack.enter_context(self.reading(()))
            keys = stored[0].keys if stored else Keys.for_one_off(self.store_path)
            before = stack.enter_context(self._one_off([baseline], "test run", keys))
            workspace = self._with_pack(before[1].pack) if stored_contents(before[0]).known_events else self
            run = stored or stack.enter_context(workspace._one_off(locations, "test run", keys))
            if run[1].pack != before[1].pack:
                before = stack.enter_context(self._with_pack(run[1].pack)._one_off([baseline], "test run", keys))
            yield run, before

    @contextmanager
    def _one_off(
        self,
        locations: Sequence[Location],
        purpose: Purpose,
        keys: Keys,
        needed: NeededText = "all",
        period: WantedPeriod | None = None,
    ) -> Iterator[Opened]:
        with open_scratch(self.settings.config, keys) as store:
            with self._surveyed(locations, purpose, period) as surveys:
                self._tell_rejects(ingest_once(store, surveys, self.settings, self.listener, needed))
            if not store.value("select count(*) from facts"):
                raise UsageError(f"{', '.join(found.source.name for found in surveys)} has no turns")
            yield store, load_rules(store, self.settings)

    def _tell_rejects(self, outcome: Ingested) -> None:
        for line in outcome.reject_lines():
            self.listener.tell(line)

    def _with_pack(self, pack: str) -> "Workspace":
        return replace(self, settings=replace(self.settings, config=replace(self.settings.config, pack=pack)))

    def _caught_up(self, surveys: list[Survey], stack: ExitStack) -> Opened:
        """Readers can share the store, so it is held for writing only while there is something to write."""
        path, retain = self.store_path, bool(surveys)
        while True:  # again if another process has changed the rules in between
            if path.exists():
                with ExitStack() as attempt:
                    store = attempt.enter_context(self._opened(path, writable=False))
                    rules = load_rules(store, self.settings)
                    if facts_are_current(store, rules, self.settings) and not (
                        changed(store, surveys, self.settings)
                        or gone(store, surveys)
                        or (self.sync and wanted_again(store, surveys, self.settings))
                        or store.awaits_rewrite
                        or (retain and due_cutoffs(store, self.settings.config))
                    ):
                        stack.enter_context(attempt.pop_all())
                        return store, rules
            with self._opened(path, writable=True) as store:
                self._tell_rejects(self._ingest(store, surveys, retain=retain))
            surveys, retain = [], False

    @contextmanager
    def _surveyed(
        self, locations: Sequence[Location], purpose: Purpose, period: WantedPeriod | None = None
    ) -> Iterator[list[Survey]]:
        with ExitStack() as stack:
            sources = open_sources([os.fspath(location) for location in locations], self.settings.config.source, period)
            yield survey([stack.enter_context(closing(source)) for source in sources], self.settings, purpose)

    def _opened(self, path: Path, *, writable: bool) -> AbstractContextManager[Store]:
        return open_store(path, self.settings.config, self.listener.tell, writable=writable)
