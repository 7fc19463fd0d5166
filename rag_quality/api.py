"""What the command line and Python users both call.

>>> from rag_quality.api import Project
>>> Project().report("traces.jsonl", last="7d").metrics["hitl"].value
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from rag_quality.analysis import trend
from rag_quality.analysis.queries import Table, run_query
from rag_quality.analysis.results import Estimate, Report
from rag_quality.analysis.rule_usage import RuleUsage, rule_usage
from rag_quality.analysis.scope import History
from rag_quality.analysis.summary import summarise
from rag_quality.analysis.turns import Timeline, TurnList, timeline, turns_behind
from rag_quality.config.loading import load_settings
from rag_quality.config.selection import Filters, select
from rag_quality.errors import RagQualityError
from rag_quality.ingest.results import Ingested, Listener
from rag_quality.sources.base import Reach
from rag_quality.workspace import Location, Workspace

if TYPE_CHECKING:
    import polars

__all__ = [
    "Estimate",
    "Ingested",
    "Listener",
    "Project",
    "RagQualityError",
    "Report",
    "RuleUsage",
    "Table",
    "Timeline",
    "TurnList",
]


class Project:
    """A config and its store. A method that is given sources analyses them alone, and leaves nothing behind."""

    def __init__(
        self,
        config: Location | None = None,
        *,
        store: Location | None = None,
        sync: bool = True,
        listener: Listener | None = None,
    ) -> None:
        self.settings = load_settings(Path(config) if config else None)
        path = Path(store) if store else self.settings.resolve(self.settings.config.store)
        self._workspace = Workspace(self.settings, path, sync, listener or Listener())

    def ingest(self, *sources: Location) -> Ingested:
        """Add new and changed turns to the store, from these sources or else the configured one."""
        return self._workspace.ingest(sources)

    def report(self, *sources: Location, by: str | None = None, **filters: Unpack[Filters]) -> Report:
        with self._history(sources, filters) as history:
            return summarise(history, by)

    def traces(
        self, metric: str, *sources: Location, invert: bool = False, limit: int = 20, **filters: Unpack[Filters]
    ) -> TurnList:
        """The turns that a metric counts or, with `invert`, the rest of its denominator. A limit of 0 is none."""
        with self._history(sources, filters) as history:
            return turns_behind(history, metric, invert=invert, limit=limit)

    def trace(self, turn_id: str, *sources: Location) -> Timeline:
        with self._history(sources, {}) as history:
            return timeline(history, turn_id)

    def rules(self, *sources: Location, **filters: Unpack[Filters]) -> RuleUsage:
        with self._history(sources, filters) as history:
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

    @contextmanager
    def _history(self, sources: Sequence[Location], filters: Filters) -> Iterator[History]:
        zone = self.settings.config.timezone
        selection = select(filters, zone)
        reach = Reach(selection.since and selection.since - trend.REACH, selection.until, selection.as_of)
        with self._workspace.reading(sources, reach) as (store, rules):
            yield History(store, rules, zone, selection)
