"""Writes a played turn down as a row, in either pack's vocabulary."""

import tomllib
import uuid
from abc import ABC, abstractmethod
from datetime import timedelta
from importlib.resources import files
from random import Random
from typing import Any

from rag_quality.simulator.agent import Turn
from rag_quality.simulator.scenarios import Plan

Row = dict[str, Any]


class Logbook(ABC):
    """It has its own random numbers, so the wording never changes what the agent decides."""

    pack: str

    def __init__(self, plan: Plan, lean: bool) -> None:
        self._plan, self._lean, self._rng = plan, lean, Random(f"text {plan.seed}")
        self._text = tomllib.loads((files("rag_quality.simulator") / f"{self.pack}.toml").read_text(encoding="utf-8"))
        self._words = self._text["words"].split()
        self._conversation, self._people = 0, {"session_id": "", "user_id": ""}

    def row(self, turn: Turn) -> Row:
        rng, text = self._rng, self._text
        if turn.conversation != self._conversation:
            user = rng.randrange(self._plan.turns // 6 + 1)
            self._conversation, self._people = turn.conversation, {"session_id": self._id(), "user_id": f"user-{user}"}
        blanks = {
            "policy": rng.choice(text["policies"]),
            "place": rng.choice(text["places"]),
            "tag": rng.choice(text["tags"]),
        }
        question = rng.choice(text["questions"][turn.route]).format(**blanks) + text["contact"] * (rng.random() < 0.01)
        answer = turn.reply and text["replies"][turn.reply].format(
            body=self._prose(rng.randint(80, 260)), line=self._prose(8), **blanks
        )
        row = {
            "id": self._id(),
            **self._people,
            "question": question,
            "answer": answer,
            "model": "gpt-5-mini",
            "started_at": self._time(turn.started),
            "duration_ms": None if turn.status == "running" else turn.clock - turn.started,
        }
        return row | self._own_columns(turn, row)

    @abstractmethod
    def _own_columns(self, turn: Turn, row: Row) -> Row: ...

    def _id(self) -> str:
        return str(uuid.UUID(int=self._rng.getrandbits(128), version=4))

    def _prose(self, words: int) -> str:
        return " ".join(self._rng.choices(self._words, k=2 if self._lean else words))

    def _time(self, clock: int) -> str:
        return (self._plan.start + timedelta(milliseconds=clock)).isoformat(timespec="milliseconds")[:-6] + "Z"

    def _scores(self) -> list[float]:
        return [round(self._rng.uniform(0.3, 0.9), 4) for _ in range(0 if self._lean else self._rng.randint(4, 10))]


class WelfareLogbook(Logbook):
    pack = "welfare-ai"

    def _own_columns(self, turn: Turn, row: Row) -> Row:
        blanks = {"route": turn.route, "opening": " ".join((row["answer"] or "").split())[:139]}
        events = [
            {"id": self._id(), "at": self._time(clock), **wording}
            | {"detail": wording["detail"].format(detail=detail, **blanks), "payload": self._payload(step, detail, row)}
            for clock, step, detail in turn.steps
            if (wording := self._text["events"].get(step))
        ]
        hits = [hit for event in events for hit in (event["payload"] or {}).get("hits", ())]
        edges = [
            {"id": f"{row['id']}->{hit['id']}", "source": row["id"], "target": hit["id"], "label": "VECTOR_HIT"}
            for hit in hits
        ]
        return {
            "status": turn.status.upper(),
            "route_type": turn.route,
            "toolNames": sorted({tool for _, step, tool in turn.steps if step == "tool_call"}),
            "events": events,
            "graph": {"nodes": hits, "edges": edges},
            "summary": f"{len(events)} events",
            "error": "upstream timeout" if turn.status == "failed" else None,
            "finished_at": None if turn.status == "running" else self._time(turn.clock),
            "created_at": self._time(turn.started)[:-1],
            "updated_at": self._time(turn.clock)[:-1],
        }

    def _payload(self, step: str, detail: str, row: Row) -> Row | None:
        rng, text = self._rng, self._text
        match step:
            case "begin":
                return {"sessionId": row["session_id"], "userId": row["user_id"]}
            case "resume":
                return {"originalQuestion": row["question"], "supplement": "20-29", "skipped": False}
            case "context":
                profile = {"age": rng.randint(19, 80), "region": rng.choice(text["places"]), "incomeBracket": 80}
                return {"historyCount": 2, "profileSummary": profile}
            case "tool_call":
                return {"toolName": detail, "args": {"question": self._prose(4)}, "source": "AGENT"}
            case "retrieval":
                return {"query": self._prose(4), "filter": None, "hits": list(map(self._hit, self._scores()))}
            case "correction":
                return {"mode": detail}
        return None

    def _hit(self, score: float) -> Row:
        rng, text = self._rng, self._text
        label = f"{rng.choice(text['places'])} {rng.choice(text['policies'])}"
        return {
            "id": f"policy:{rng.randrange(90_000)}",
            "label": label,
            "kind": "policy",
            "score": score,
            "source": "vector",
        }


class StandardLogbook(Logbook):
    pack = "standard"

    def _own_columns(self, turn: Turn, row: Row) -> Row:
        events = [
            {**wording, "at": self._time(clock), "attributes": self._attributes(step, detail)}
            for clock, step, detail in turn.steps
            if (wording := self._text["events"].get(step))
        ]
        events += [{"name": name, "at": self._time(clock), "attributes": found} for clock, name, found in turn.guarded]
        columns = {"status": turn.status, "route": turn.route, "events": events}
        if row["answer"] is None:
            return columns
        read = 600 + sum(self._rng.randint(700, 1500) for _, step, _ in turn.steps if step == "retrieval")
        written = len(row["answer"]) // 4
        return columns | {"input_tokens": read, "output_tokens": written, "cost_usd": (read + 8 * written) / 4e6}

    def _attributes(self, step: str, detail: str) -> Row:
        match step:
            case "route":
                return {"tier": detail}
            case "tool_call":
                return {"tool": detail, "args": {"question": self._prose(4)}}
            case "retrieval":
                scores = self._scores()
                return {"hits": len(scores), "top_score": max(scores, default=None)}
            case "correction":
                return {"mode": detail}
            case "ask_after_answer":
                return {"reason": "not_found", "after_answer": True}
        return {"reason": step.removeprefix("ask_")} if step.startswith("ask_") else {}


LOGBOOKS = {logbook.pack: logbook for logbook in (WelfareLogbook, StandardLogbook)}
