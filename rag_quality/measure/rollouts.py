"""When each prompt version, and each model, served turns."""

from datetime import UTC, datetime, timedelta

from rag_quality.changes.rollouts import Serving
from rag_quality.config.units import TICK
from rag_quality.measure.scope import Scope
from rag_quality.sqltext import query

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


LONGEST_CELL = timedelta(minutes=10)


def servings(scope: Scope, field: str) -> list[Serving]:
    overview = scope.overview
    assert overview.newest and overview.oldest
    length = min((overview.newest - overview.oldest) / 2000, LONGEST_CELL)
    rows = scope.rows(
        query("measure/rollout_cells", facts=scope.facts, field=field, microseconds=max(length // TICK, 1))
    )
    return [
        Serving(value, route, EPOCH + first * TICK, EPOCH + last * TICK, *counts)
        for value, route, first, last, *counts in rows
    ]
