"""What an ingest asks of a writer."""

from typing import TYPE_CHECKING, Literal, Protocol

from rag_quality.rules.model import RuleSet

if TYPE_CHECKING:
    from rag_quality.ingest.streaming import Start

# The text that a one-off's command reads once the facts are known. "words" are the questions and the answers.
NeededText = Literal["none", "words", "all"]


class Writer(Protocol):
    """What it learns outlasts an attempt at the ingest. Each method is called inside that attempt's transaction."""

    def begin(self, first_seq: int) -> None: ...

    def expect_spans(self) -> None:
        """Called before any rows come, if some are spans, events or scores."""

    def turns_sql(self, logged: str, start: "Start") -> str:
        """A statement that writes the turns which this SQL selects."""

    def spans_sql(self, logged: str) -> str: ...

    def finish_loading(self) -> None:
        """Once this returns, all the rows are in `turns` and `spans`."""

    def fold(self) -> tuple[int, int, int]:
        """Return the turns added, the turns updated, and the spans read."""

    def work_out_facts(self, *, one_by_one: bool) -> RuleSet: ...

    def gives_up_shortcut(self) -> bool:
        """After a failure: whether to try again, in the way that can name its cause."""
