"""An ingest from start to finish. It is all or nothing."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import duckdb

from rag_quality.config.model import Settings
from rag_quality.errors import ConfigError, RagQualityError, SourceError, UnusableValue
from rag_quality.ingest.accounting import refresh_account
from rag_quality.ingest.privacy.forgetting import due_cutoffs, forget
from rag_quality.ingest.privacy.macros import define_masking
from rag_quality.ingest.privacy.masking import Masker
from rag_quality.ingest.progress import Listener
from rag_quality.ingest.settling import settle
from rag_quality.ingest.surveys import Survey, changed, gone, read_alike, wanted_again
from rag_quality.ingest.writers.base import NeededText, Writer
from rag_quality.ingest.writers.masked import MaskedWriter
from rag_quality.ingest.writers.scratch import ScratchWriter
from rag_quality.results.ingests import Ingested
from rag_quality.sources.base import ReadAgain
from rag_quality.sqltext import literal, literals, query
from rag_quality.stand_ins import named_masks
from rag_quality.store.connection import Store
from rag_quality.store.day_sums import refresh_sums
from rag_quality.store.facts.columns import RuleFailure
from rag_quality.store.facts.refresh import define_macros

if TYPE_CHECKING:
    from rag_quality.ingest.loading import Loader


def ingest(
    store: Store, surveys: list[Survey], settings: Settings, listener: Listener, *, retain: bool, sync: bool = True
) -> Ingested:
    """Read what has changed into the store, and bring the facts up to date.

    With `retain`, apply the retention setting too. Without `sync`, no source is read that `surveys` does not have.
    """
    writer = MaskedWriter(store, settings)
    outcome = _Ingest(store, surveys, settings, listener, writer, retain).run()
    if sync and (again := wanted_again(store, surveys, settings)):
        listener.tell("The store has only masked text, so its sources are read again for the rules.")
        names = f"name in ({literals(name for found in again for name in found.parts)})"
        store.rows(f"update parts set bookmark = null where {names}")
        _Ingest(store, again, settings, listener, writer, retain, is_forced=True).run()
        store.rows(f"update parts set is_wanted_again = null where {names}")  # what is still masked was elsewhere
    return outcome


def ingest_once(
    store: Store, surveys: list[Survey], settings: Settings, listener: Listener, needed: NeededText
) -> Ingested:
    """Fill a one-off's store."""
    writer = ScratchWriter(store, settings, needed)
    outcome = _Ingest(store, surveys, settings, listener, writer, retain=False).run()
    writer.mask_on_reading()
    return outcome


class _Ingest:
    """With `is_forced`, the surveys' parts are read even if they have not changed."""

    def __init__(
        self,
        store: Store,
        surveys: list[Survey],
        settings: Settings,
        listener: Listener,
        writer: Writer,
        retain: bool,
        is_forced: bool = False,
    ) -> None:
        self._store, self._settings, self._listener, self._writer = store, settings, listener, writer
        self._surveys, self._retain, self._is_forced = surveys, retain, is_forced
        self._unread = surveys if is_forced else changed(store, surveys, settings)
        self._loader: Loader | None = None
        self._one_by_one = False  # whether to try each rule alone, to find the one that fails

    def run(self) -> Ingested:
        store = self._store
        for found in self._surveys:
            is_known = store.value(f"select count(*) from parts where source = {literal(found.source.name)}")
            if not found.parts and not is_known:
                raise SourceError(f"no usable row in {found.source.name}: it has no rows")
        define_macros(store)
        define_masking(store)
        if self._unread:
            from rag_quality.ingest.loading import Loader

            purpose, alike = self._unread[0].purpose, read_alike(self._settings)
            self._loader = Loader(store, self._settings, self._writer, purpose, self._listener, alike)
        with ExitStack() as stack:
            while True:
                try:
                    return self._attempt()
                except ReadAgain:
                    continue
                except (ConfigError, UnusableValue) as error:
                    self._learn_from(error)
                except duckdb.OutOfMemoryException:
                    if store.is_frugal:
                        raise
                    self._listener.tell(
                        "These turns are large, so they are read again in less memory. "
                        "A higher memory_limit is quicker."
                    )
                    self._writer.gives_up_shortcut()
                    stack.enter_context(store.frugal())

    def _learn_from(self, error: RagQualityError) -> None:
        """Raise it, unless another attempt can say better what is wrong."""
        if self._writer.gives_up_shortcut():
            return
        if isinstance(error, RuleFailure) and not self._one_by_one:
            self._one_by_one = True
        elif isinstance(error, RuleFailure | UnusableValue):  # DuckDB quotes the value that it failed on
            raise type(error)(named_masks(Masker(self._store.keys.values).mask(str(error))["text"])) from None
        else:
            raise error

    def _attempt(self) -> Ingested:
        store, settings, unread = self._store, self._settings, self._unread
        unchanged = sum(len(found.parts) for found in self._surveys) - sum(len(found.parts) for found in unread)
        first_seq, outcome = int(store.setting("next_seq") or 1), Ingested(parts_unchanged=unchanged)
        expressions = _prepare(store, settings) if unread else {}
        with store.transaction():
            lost = [] if self._is_forced else gone(store, self._surveys)
            self._writer.begin(first_seq)
            if self._loader:
                marks = dict(store.rows(f"select name, bookmark from parts where {read_alike(settings)}"))
                parts = {found.source: {name: marks.get(name) for name in found.parts} for found in unread}
                readings = self._loader.load(parts, expressions)
                outcome = settle(store, unread, settings, self._writer, readings, first_seq, unchanged)
            if lost:
                store.rows(query("ingest/forget_parts", names=literals(lost)))
            store.use_zone(settings.config.timezone)
            rules = self._writer.work_out_facts(one_by_one=self._one_by_one)
            pruned = forget(store, rules, due_cutoffs(store, settings.config) if self._retain else None)
            refresh_sums(store, rules)
            refresh_account(store)
        if pruned.is_any:
            self._listener.tell(f"Retention: {pruned}")
        return outcome


def _prepare(store: Store, settings: Settings) -> dict[str, list[str]]:
    from rag_quality.ingest.expressions import define_expressions
    from rag_quality.ingest.normalising import define_functions

    store.use_zone(settings.config.source.timezone or "UTC")
    define_functions(store)
    return define_expressions(store, settings.config.source)
