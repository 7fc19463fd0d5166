"""What `patterns` gives."""

from datetime import datetime

from msgspec import Struct

from rag_quality.errors import UsageError
from rag_quality.results.base import Result, Tabular
from rag_quality.results.reports import Period


class Pattern(Struct, frozen=True):
    id: str
    label: str
    count: int
    conversations: int
    went_badly: int  # turns that were handed off or failed
    hitl_rate: float | None
    failure_rate: float | None
    trend: list[int]  # counts in equal parts of the period
    examples: list[str]
    turn_ids: list[str]
    prompt: str
    status: str | None  # adopted or dismissed
    is_new: bool  # neither decided on nor sent to the webhook
    fingerprints: list[str]  # of its distinct questions


class Adoption(Struct, frozen=True):
    question: str
    at: datetime
    command: str | None
    repeats: int  # in the period, since it was adopted
    saved: int
    is_estimate: bool


class FollowUp(Struct, frozen=True):
    text: str
    count: int


class CommandUse(Struct, frozen=True):
    command: str
    uses: int
    corrected: int
    extended: int
    follow_ups: list[FollowUp]

    @property
    def followed(self) -> int:
        return self.corrected + self.extended


class Patterns(Result, frozen=True):
    period: Period
    method: str
    questions: int
    patterns: list[Pattern]
    adopted: list[Adoption]
    commands: list[CommandUse]
    notes: list[str]

    def named(self, pattern_id: str) -> Pattern:
        """An id is the fingerprint of one question, so it still answers when another has become the commonest."""
        for pattern in self.patterns:
            if pattern_id in (own[: len(pattern.id)] for own in pattern.fingerprints):
                return pattern
        raise UsageError(f"no pattern has the id '{pattern_id}'; give the sources and period that showed it")

    def table(self) -> Tabular:
        header = ("id", "label", "count", "conversations", "went_badly", "hitl_rate", "failure_rate", "status")
        return header, [[getattr(pattern, name) for name in header] for pattern in self.patterns]
