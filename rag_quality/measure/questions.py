"""The period's questions, as `patterns` sees them."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from rag_quality.measure.history import History
from rag_quality.measure.turns import shown_listing
from rag_quality.sqltext import identifier, literal, literals, query

LONGEST = 300  # characters: a request's intent is at its start, and the rest is what was pasted
FOLLOWS_WITHIN = "30 minutes"


class Asked(NamedTuple):
    id: str
    at: datetime
    conversation: int
    text: str
    hitl: bool | None
    failed: bool | None
    command: str | None
    cue: str | None
    after_command: str | None
    is_chosen: bool


def questions_of(history: History, where: str | None) -> list[Asked]:
    scope, rules = history.period, history.rules
    if not scope.overview.turns:
        return []
    outcomes = {
        name: "null" if scope.missing(metric := rules.metrics[name]) else identifier(metric.column or "")
        for name in ("hitl", "failed")
    }
    sql = query(
        "measure/questions",
        facts=scope.all_facts,
        period=f"started_at between {literal(scope.overview.oldest)} and {literal(scope.overview.newest)}",
        chosen=shown_listing(scope, where).condition if where else "true",
        longest=LONGEST,
        within=FOLLOWS_WITHIN,
        **outcomes,
        **{name: name if name in rules.signals else "null" for name in ("command", "corrects", "adds")},
    )
    return [Asked(*row) for row in history.store.rows(sql)]


def earlier_questions(history: History, turn_ids: Collection[str]) -> list[str]:
    """Those that are not erased."""
    sql = (
        f"select left(question, {LONGEST}) from turns where id in ({literals(turn_ids)}) and question != '' order by id"
    )
    return [text for (text,) in history.store.rows(sql)] if turn_ids else []
