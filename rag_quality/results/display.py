"""What a built-in metric is called, and where it is shown. Its entry in the pack says so, under `display`."""

from typing import Literal

from msgspec import Struct

from rag_quality.messages import Phrase

# Both in the order in which they are shown.
Section = Literal["routing", "handoffs", "retries", "format", "scores", "failures", "speed", "yours"]
GuardrailSection = Literal["validation", "repeats", "permissions", "judge", "retrieval"]


class BreakdownColumn(Struct, frozen=True, forbid_unknown_fields=True):
    place: int
    heading: Phrase


class GuardrailRow(Struct, frozen=True, forbid_unknown_fields=True):
    section: GuardrailSection
    place: int  # within the section
    explains_absence: bool = False  # if it has no value, a note says what it needs


class Display(Struct, frozen=True):
    """It holds for a whole family, such as `tier.*`. Lower places come first.

    A user's metric of the same name takes over the places, but not the label and the meaning.
    """

    label: Phrase | None = None
    meaning: Phrase | None = None
    section: Section = "yours"
    tile: int | None = None  # its place among the headline figures, of which the first few with values are shown
    column: BreakdownColumn | None = None  # in the tables by route and by `--by`
    guardrails: GuardrailRow | None = None
    hidden_without_values: bool = False
    counts_turns: bool = False  # a breakdown gives its denominator as the number of turns
    stacked_chart: bool = False  # it is the share that the page draws in stacked bars
