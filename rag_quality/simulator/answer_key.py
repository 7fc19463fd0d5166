"""What really happened, tallied from the agent's decisions."""

from collections import Counter, defaultdict

from rag_quality.simulator.agent import Turn

DENOMINATORS = {
    "format_compliance": "under_contract",
    "format_warning": "answered",
    "grounding_warning": "answered",
    "correction": "answered",
    "correction_fallback": "correction",
    "retry_recovered": "search_retry",
    "resume_success": "resumed",
    **dict.fromkeys(("hitl", "hitl_profile", "hitl_recovery", "search_retry", "budget_exhausted"), "finished"),
    **dict.fromkeys(("failed", "aborted"), "finished"),
}
GUARDRAILS = {
    **dict.fromkeys(("model_failure", "duplicate_tool_call", "permission_violation", "permission_denied"), "finished"),
    **dict.fromkeys(("over_budget", "unapproved_action"), "finished"),
    **dict.fromkeys(("model_retry_saved", "model_retry_exhausted"), "model_failure"),
    "denied_then_failed": "permission_denied",
    "schema_compliance": "structured",
    "judge_pass": "judged",
    "false_pass": "labelled_bad",
    "false_block": "labelled_good",
}


class AnswerKey:
    """Scopes are `all`, a release's name, and `release/ROUTE`."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, turn: Turn) -> None:
        marks = {turn.status}
        if turn.status != "running":
            marks |= {*turn.outcomes, "finished", f"tier.{turn.tier}", f"route.{turn.route}"}
            if turn.resumed:
                marks |= {"resumed", "resume_success"} if turn.status == "success" else {"resumed"}
        for scope in ("all", turn.release.name, f"{turn.release.name}/{turn.route}"):
            self.counts[scope].update(marks)

    def metrics(self, scope: str = "all") -> dict[str, tuple[int, int]]:
        """Each metric's count and denominator."""
        counts = self.counts[scope]
        shares = {name: "finished" for name in counts if "." in name} | (GUARDRAILS if counts["judged"] else {})
        return {name: (counts[name], counts[base]) for name, base in (DENOMINATORS | shares).items()}
