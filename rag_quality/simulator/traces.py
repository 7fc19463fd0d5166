"""Writes simulated traces to a file."""

from pathlib import Path

import msgspec

from rag_quality.simulator.agent import play
from rag_quality.simulator.answer_key import AnswerKey
from rag_quality.simulator.guardrails import with_guardrails
from rag_quality.simulator.logbooks import LOGBOOKS
from rag_quality.simulator.scenarios import Plan


def write_traces(
    path: Path, plan: Plan, pack: str = "welfare-ai", *, lean: bool = False, versions: bool = False
) -> AnswerKey:
    """`lean` shortens the texts and drops search hits; `versions` adds a prompt_version column."""
    logbook, key = LOGBOOKS[pack](plan, lean), AnswerKey()
    with path.open("wb") as file:
        for turn in with_guardrails(play(plan), plan) if plan.guardrails else play(plan):
            key.add(turn)
            row = logbook.row(turn) | ({"prompt_version": turn.release.name} if versions else {})
            file.write(msgspec.json.encode(row) + b"\n")
    return key
