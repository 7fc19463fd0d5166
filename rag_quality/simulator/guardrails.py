"""Fences around the simulated agent, matching the demo's config. Outcomes are decided first, and logged after."""

from collections.abc import Iterable, Iterator
from random import Random

from rag_quality.simulator.agent import DAY_MS, Turn
from rag_quality.simulator.scenarios import Plan

DENIALS_STOP = 0.85  # the permission check breaks this far into the span


def with_guardrails(turns: Iterable[Turn], plan: Plan) -> Iterator[Turn]:
    rng = Random(f"guardrails {plan.seed}")
    for turn in turns:
        fence = _Fence(turn, rng)
        if turn.status in ("success", "failed"):
            fence.validate()
            fence.police(is_working=turn.started < DENIALS_STOP * plan.days * DAY_MS)
        if "answered" in turn.outcomes:
            fence.act()
            fence.judge()
        yield turn


class _Fence:
    def __init__(self, turn: Turn, rng: Random) -> None:
        self._turn, self._rng = turn, rng

    def validate(self) -> None:
        turn, has_failed = self._turn, self._turn.status == "failed"
        if self._chance(0.4 if has_failed else 0.04):
            reason = self._rng.choices(("validation", "timeout", "rate_limit"), (6, 3, 1))[0]
            turn.outcomes |= {
                "model_failure",
                f"model_failure.{reason}",
                "model_retry_exhausted" if has_failed else "model_retry_saved",
            }
            self._log("model_failure", 5, reason=reason)
            self._log("model_retry", 200)
            self._log("model_failure" if has_failed else "model_reply", 1500, reason=reason)
        if turn.route == "POST_APPLICATION" and "answered" in turn.outcomes:
            slips = self._chance(0.06)
            turn.reply = "structured" + "_slip" * slips
            turn.outcomes |= {
                "structured",
                "under_contract",
                *([] if slips else ["schema_compliance", "format_compliance"]),
            }

    def police(self, *, is_working: bool) -> None:
        outcomes = self._turn.outcomes
        if self._chance(0.01):
            outcomes.add("permission_violation")
            self._log("tool_call", 5, tool="delete_application", args={})
            if is_working:
                outcomes |= {"permission_denied", *["denied_then_failed"] * (self._turn.status == "failed")}
                self._log("permission_denied", 10, tool="delete_application")
        elif self._chance(0.003):
            outcomes.add("over_budget")
            for page in range(9):
                self._log("tool_call", 100, tool="read_page", args={"page": page})

    def act(self) -> None:
        """Submits some applications: usually with approval, and now and then twice."""
        outcomes = self._turn.outcomes
        if self._turn.route != "APPLICATION_ASSIST" or not self._chance(0.3):
            return
        calls, approvals, is_keyed = 1 + self._chance(0.05), int(self._chance(0.97)), self._chance(0.7)
        if approvals:
            self._log("approval", 1500, tool="submit_application", decision="approved")
        if approvals < calls:
            outcomes.add("unapproved_action")
        if calls > 1:
            outcomes |= {"duplicate_tool_call", f"duplicate_tool_call.{'idempotent' if is_keyed else 'unsafe'}"}
        for arguments in ({"form": 1, "copies": 2}, {"copies": 2, "form": 1})[:calls]:
            self._log(
                "tool_call", 50, tool="submit_application", args=arguments, idempotency_key="a" if is_keyed else None
            )

    def judge(self) -> None:
        """Sees one answer in four. People label a fifth of those, and know which are good."""
        outcomes, rng = self._turn.outcomes, self._rng
        if not self._chance(0.25):
            return
        is_good = self._chance(0.85)
        passes = self._chance(0.9 if is_good else 0.2)
        outcomes |= {"judged", *["judge_pass"] * passes}
        low = None if passes else rng.choices(("facts", "clarity"), (3, 1))[0]
        for evaluator in ("first", "second"):
            scores = {name: rng.randint(2, 4) if name == low else rng.randint(7, 10) for name in ("facts", "clarity")}
            self._log("judge", 300, evaluator=evaluator, scores=scores)
        if self._chance(0.2):
            outcomes |= {
                "labelled_good" if is_good else "labelled_bad",
                *["false_block" if is_good else "false_pass"] * (passes != is_good),
            }
            self._log("human_label", 1, passed=is_good)

    def _chance(self, rate: float) -> bool:
        return self._rng.random() < rate

    def _log(self, name: str, mean_ms: float, **attributes: object) -> None:
        self._turn.clock += int(self._rng.expovariate(1 / mean_ms))
        self._turn.guarded.append((self._turn.clock, name, attributes))
