"""Test runs: the same questions, answered well or badly."""

import uuid

from tests.rows import plain
from tests.traffic import day


def run(count, broken=(), *, on=0, **columns):
    """A turn for each case. Those that are `broken` break the contract. A column may be a function of the case."""
    return [
        plain(
            "route",
            started_at=day(on + case / 10_000),
            question=f"What about topic {case}?",
            answer=f"{'oops' if case in broken else '[ok]'} topic {case} {uuid.uuid4().hex[:4]}",
        )
        | {name: value(case) if callable(value) else value for name, value in columns.items()}
        for case in range(count)
    ]


def events(*names):
    return [{"name": name, "attributes": {}} for name in names]
