"""How the cases of two test runs were matched, and those that broke."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from rag_quality.results.base import Result, Tabular, tabulate

MatchedBy = Literal["case_id", "question", "id"]


class Cases(Struct, frozen=True):
    matched: int  # finished in both runs
    only_before: int
    only_after: int
    unfinished: int  # with a turn that is still running, in either run
    matched_by: MatchedBy | None  # None if the runs are compared unpaired


class BrokenCase(Struct, frozen=True):
    """The texts are those of the repeat that did best in the baseline, and of the one that did worst in the run."""

    metric: str
    rule: str  # the contracts that broke, or else the metric's own rule
    case_id: str | None
    id: str  # of the run's turn
    route: str
    question: str | None
    answer_before: str | None
    answer_after: str | None
    before: float  # averaged over the repeats
    after: float


class BrokenCases(Result, frozen=True):
    metric: str
    broke: int
    fixed: int
    cases: list[BrokenCase]

    def table(self) -> Tabular:
        return tabulate(BrokenCase, self.cases)


def with_cases(table: Tabular, cases: list[BrokenCase]) -> Tabular:
    """The table with a further row for each case, in columns of their own."""
    if not cases:
        return table
    header, rows = table
    own = [f"case.{name}" for name in BrokenCase.__struct_fields__]
    padded = [(*row, *[None] * len(own)) for row in rows]
    return (*header, *own), padded + [(*[None] * len(header), *astuple(case)) for case in cases]
