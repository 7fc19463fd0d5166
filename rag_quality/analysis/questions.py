"""The period's questions, as `patterns` sees them."""

import hashlib
import re
from collections import Counter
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
        "questions",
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


def fingerprint(text: str) -> str:
    """The same for texts that differ only in case, spacing or punctuation."""
    return hashlib.sha256((" ".join(re.findall(r"\w+", text.casefold())) or text).encode()).hexdigest()[:12]


def commonest(texts: list[str]) -> list[tuple[str, int]]:
    """Each distinct text, in its commonest spelling, and how often it comes."""
    spelling: dict[str, str] = {}
    counts = Counter[str]()
    for text, count in Counter(texts).most_common():
        counts[spelling.setdefault(fingerprint(text), text)] += count
    return counts.most_common()
