"""The simulated agent's decisions. It keeps what it did (steps) apart from what that amounts to (outcomes)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from rag_quality.simulator.scenarios import ROUTES, Plan, Release

DAY_MS = 86_400_000
TOOLS = ("search_youth_policy", "search_rental_support", "get_upcoming_deadlines", "search_welfare")
BROAD_SEARCH = TOOLS[-1]


@dataclass(slots=True)
class Turn:
    """Times are milliseconds from the plan's start."""

    rng: Random
    release: Release
    conversation: int
    route: str
    started: int
    trouble: float  # multiplies the odds of every mishap
    resumed: bool
    clock: int = 0
    tier: str = "hitl_resume"
    status: str = "success"
    reply: str | None = None  # which kind of text the user got
    steps: list[tuple[int, str, str]] = field(default_factory=list)
    outcomes: set[str] = field(default_factory=set)
    guarded: list[tuple[int, str, dict[str, object]]] = field(default_factory=list)  # the guardrails' events

    def play(self) -> None:
        self.clock, draw = self.started, self.rng.random()
        self._step("begin")
        if self.resumed:
            self._step("resume")
        else:
            self.tier = "regex" if draw < 0.45 else "regex_default" if draw < 0.85 else "llm_fallback"
        self._step("route", self.tier)
        self._step("context")
        draw = self.rng.random()
        if draw < 0.965:
            self._work()
            self._step("reply")
        elif draw < 0.98:
            self.status = "failed"
            self._step("error", mean_ms=9000)
        else:
            self.status = "aborted" if draw < 0.997 else "running"

    def _work(self) -> None:
        if not self.resumed and self._goes_wrong(0.04):
            self._hand_off("ask_profile", "hitl_profile")
        elif self.route == "SEARCH":
            self._search()
        else:
            self._collect_evidence()
        if self.reply is None:
            self._answer()

    def _search(self) -> None:
        tool = self.rng.choice(TOOLS)
        self._call(tool)
        if missing := self._goes_wrong(0.3):
            self._step("low_confidence")
        if missing and not self.resumed and self.release.retries and tool != BROAD_SEARCH:
            self._step("retry")
            self._call(BROAD_SEARCH)
            self.outcomes.add("search_retry")
            if missing := self.rng.random() < 0.35:
                self._step("low_confidence")
            else:
                self.outcomes.add("retry_recovered")
        if missing and not self.resumed:
            self._hand_off("ask_search", "hitl_recovery")
        elif self._goes_wrong(0.02):
            self._call("check_policy_eligibility")
            self._step("budget_exhausted")
            self.outcomes.add("budget_exhausted")

    def _collect_evidence(self) -> None:
        self._step("retrieval", mean_ms=450)
        self._step("workflow")
        if not self.resumed and self._goes_wrong(0.08):
            self._hand_off("ask_application" if self.route == "APPLICATION_ASSIST" else "ask_evidence", "hitl_recovery")

    def _answer(self) -> None:
        self.clock += int(self.rng.lognormvariate(8.2, 0.5))
        slips = self._goes_wrong(self.release.format_slip[ROUTES.index(self.route)])
        is_free_text = self.route == "POST_APPLICATION" or (self.route == "SEARCH" and self.rng.random() >= 0.85)
        self.reply = "free_text" if is_free_text else self.route + "_slip" * slips
        self.outcomes.add("answered")
        if self.route == "SEARCH" and self._goes_wrong(0.05):
            self._ground()
        if not is_free_text:
            self.outcomes |= {"under_contract"} if slips else {"under_contract", "format_compliance"}
            if slips and self.release.format_checker:
                self._step("format_warning")
                self.outcomes.add("format_warning")
        if not self.resumed and self._goes_wrong(0.05):
            self._step("ask_after_answer")
            self.outcomes |= {"hitl", "hitl_recovery"}

    def _ground(self) -> None:
        self._step("grounding_warning")
        self.outcomes.add("grounding_warning")
        if self.rng.random() < 0.6:
            mode = "llm" if self.rng.random() < 0.85 else "deterministic"
            self._step("correction", mode, mean_ms=1500)
            self.outcomes |= {"correction"} if mode == "llm" else {"correction", "correction_fallback"}

    def _call(self, tool: str) -> None:
        self._step("tool_call", tool)
        self._step("retrieval", mean_ms=450)

    def _hand_off(self, step: str, outcome: str) -> None:
        self._step(step)
        self.reply = step
        self.outcomes |= {"hitl", outcome}

    def _goes_wrong(self, rate: float) -> bool:
        odds = rate / (1 - rate) * self.trouble
        return self.rng.random() * (1 + odds) < odds

    def _step(self, name: str, detail: str = "", mean_ms: float = 0) -> None:
        self.clock += int(self.rng.expovariate(1 / mean_ms)) if mean_ms else 3
        self.steps.append((self.clock, name, detail))


def play(plan: Plan) -> Iterator[Turn]:
    rng, span, releases = Random(plan.seed), plan.days * DAY_MS, plan.releases[::-1]
    day_trouble = [rng.gauss(0, plan.day_spread) for _ in range(plan.days + 1)]
    played = conversation = 0
    while played < plan.turns:
        clock, conversation = span * played // plan.turns, conversation + 1
        own_trouble, route, resumed = rng.gauss(0, plan.conversation_spread), "", False
        while played < plan.turns:
            release = next(release for release in releases if release.starts * span <= clock)
            route = route if resumed else rng.choices(ROUTES, release.mix)[0]
            trouble = math.exp(own_trouble + day_trouble[min(clock // DAY_MS, plan.days)])
            turn = Turn(rng, release, conversation, route, clock, trouble, resumed)
            turn.play()
            played += 1
            yield turn
            resumed = "hitl" in turn.outcomes and rng.random() < 0.6
            if not resumed and rng.random() < 0.35:
                break
            clock = turn.clock + rng.randint(5_000, 120_000)
