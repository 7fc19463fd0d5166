"""What is simulated: the traffic, and how each release of the agent behaves."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

ROUTES = ("SEARCH", "ELIGIBILITY", "APPLICATION_ASSIST", "POST_APPLICATION")


@dataclass(frozen=True)
class Release:
    name: str
    starts: float  # as a share of the whole span
    mix: tuple[float, ...] = (0.55, 0.25, 0.13, 0.07)
    format_slip: tuple[float, ...] = (0.05, 0.04, 0.10, 0)
    format_checker: bool = True
    retries: bool = True


SCENARIOS = {
    "story": (
        Release("initial", 0, format_slip=(0.05, 0.24, 0.10, 0), format_checker=False, retries=False),
        Release("eligibility-criteria", 0.25, retries=False),
        Release("search-retry", 0.5),
        Release("shorter-search-prompt", 0.75, format_slip=(0.17, 0.04, 0.10, 0)),
    ),
    "steady": (Release("initial", 0), Release("harmless-rewording", 0.5)),
    "mix-shift": (
        Release("initial", 0, format_slip=(0.03, 0.03, 0.35, 0)),
        Release("harmless-rewording", 0.5, mix=(0.3, 0.15, 0.48, 0.07), format_slip=(0.03, 0.03, 0.35, 0)),
    ),
}


@dataclass(frozen=True)
class Plan:
    turns: int = 20_000
    days: int = 56
    start: datetime = datetime(2026, 10, 5, tzinfo=UTC)
    seed: int = 1
    scenario: str = "story"
    search_slip: float | None = None  # how often SEARCH answers break their format in the last release
    conversation_spread: float = 0.9  # how much conversations differ, in log-odds
    day_spread: float = 0
    guardrails: bool = False  # which only the standard vocabulary can log

    @property
    def releases(self) -> tuple[Release, ...]:
        *earlier, last = SCENARIOS[self.scenario]
        if self.search_slip is not None:
            last = replace(last, format_slip=(self.search_slip, *last.format_slip[1:]))
        return (*earlier, last)

    def start_of(self, release: Release) -> datetime:
        return self.start + timedelta(days=self.days * release.starts)
