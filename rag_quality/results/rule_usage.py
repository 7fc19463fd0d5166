"""What `rules` gives."""

from msgspec import Struct

from rag_quality.results.base import Result, Tabular, tabulate
from rag_quality.results.reports import Contract


class SignalUsage(Struct, frozen=True):
    name: str
    matches: int  # turns
    is_users: bool
    sql: str


class RuleUsage(Result, frozen=True):
    pack: str
    turns: int
    signals: list[SignalUsage]
    contracts: list[Contract]
    unread_events: dict[str, int]  # with how many turns have each

    def table(self) -> Tabular:
        return tabulate(SignalUsage, self.signals)
