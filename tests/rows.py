"""Builds small traces by hand."""

import json
import sqlite3
import sys
import uuid
from contextlib import closing
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("rag-quality"))
SHARED = Path(__file__).parents[2] / "shared"

LOW = "검색 신뢰도 부족 — HITL 전환"
RETRY = "검색 재시도"
PROFILE = "추가 정보 요청"
WEAK = "근거 부족 — HITL 추천 요청"
AFTER_ANSWER = "답변 후 HITL 전환"
RESUME = "HITL 재개"


def turn(*titles, tier="regex", **columns):
    """A WelfareAI row. A title may come with its payload, as a pair."""
    events = [{"type": "decision", "title": "라우트 결정", "detail": f"[{tier}] SEARCH"}] if tier else []
    for title in titles:
        title, payload = title if isinstance(title, tuple) else (title, None)
        events.append({"type": "decision", "title": title, "detail": "", "payload": payload})
    return {
        "id": str(uuid.uuid4()),
        "session_id": str(uuid.uuid4()),
        "user_id": "user-1",
        "question": "월세 지원",
        "answer": "안내합니다",
        "status": "SUCCESS",
        "route_type": "SEARCH",
        "toolNames": [],
        "events": events,
        "graph": {},
        "started_at": "2026-11-02T10:00:00Z",
        "duration_ms": 100,
        "created_at": "2026-11-02T10:00:00",
        "updated_at": "2026-11-02T10:00:01",
    } | columns


def plain(*events, **columns):
    """A row for the standard pack. An event is a name, or a name and its attributes."""
    logged = [
        dict(zip(("name", "attributes"), event if isinstance(event, tuple) else (event, {}), strict=True))
        for event in events
    ]
    return {"id": str(uuid.uuid4()), "started_at": "2026-11-02T10:00:00Z", "events": logged} | columns


def write(rows, name="traces.jsonl"):
    """A row that is a string is written as it is."""
    lines = [row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def read(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def configure(text):
    Path("rag-quality.toml").write_text(text, encoding="utf-8")


def counts(result, *names):
    found = [(result["metrics"][name]["count"], result["metrics"][name]["of"]) for name in names]
    return found if len(names) > 1 else found[0]


def assert_matches_key(metrics, key, scope="all", copies=1):
    expected = {name: (copies * count, copies * of) for name, (count, of) in key.metrics(scope).items()}
    assert {name: (metrics[name]["count"], metrics[name]["of"]) for name in expected} == expected


def as_sqlite(rows):
    with closing(sqlite3.connect("traces.db")) as database, database:
        database.execute(f"create table rag_traces ({', '.join(rows[0])})")
        cells = [[json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row.values()] for row in rows]
        database.executemany(f"insert into rag_traces values ({', '.join('?' * len(rows[0]))})", cells)
    return "sqlite:///traces.db"
