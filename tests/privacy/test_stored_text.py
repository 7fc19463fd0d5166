import json
import unicodedata

import pytest

from rag_quality.api import Project
from tests.rows import RESUME, configure, counts, plain, turn, write


def test_nothing_personal_reaches_the_store():
    secret = "kim@example.com 010-1234-5678"
    events = [
        {"type": "session", "title": "질문 추적 시작", "payload": {"userId": "SESSION-PAYLOAD"}},
        {"type": "context", "title": "new title", "payload": {"region": "CONTEXT-PAYLOAD"}},
        {"type": "decision", "title": RESUME, "payload": {"supplement": "RESUME-PAYLOAD"}},
        {
            "type": "answer",
            "title": secret,
            "detail": secret,
            "payload": {"args": [f"a\n{secret}"], "user": "/users/member-4711"},
        },
    ]
    row = turn(
        question=secret, answer=secret, summary=secret, events=events, user_id="member-4711", graph={"a": "GRAPH"}
    )
    escaped = turn(
        events=json.dumps(events).replace("@", "\\u0040").replace("010-", "\\u003010-"), user_id="member-4711"
    )
    project = Project()
    project.ingest(
        write([row, escaped, turn(session_id="010-1234-5678", id="kim@example.com/1"), turn(started_at=secret)])
    )
    stored = str([project.sql_rows(f"from {table}").rows for table in ("turns", "facts", "rejects", "parts", "meta")])
    for value in ("kim@", "1234-5678", "PAYLOAD", "GRAPH", "member-4711"):
        assert value not in stored
    assert stored.count("@masked.invalid") >= 9


def test_rules_can_see_what_kind_was_masked(report):
    configure("""[metrics.leak]\ncount = "list_contains(masked.answer, 'email')" """)
    assert counts(report(write([plain(answer="Write to a@example.com"), plain(question="b@example.com")])), "leak") == (
        1,
        2,
    )


def test_decomposed_hangul_is_composed(report):
    row = turn("추가 정보 요청"), turn(route_type="ELIGIBILITY", answer="[가능]")
    decomposed = [unicodedata.normalize("NFD", json.dumps(one, ensure_ascii=False)) for one in row]
    assert counts(report(write(decomposed)), "hitl", "format_compliance") == [(1, 2), (1, 1)]


@pytest.mark.parametrize(
    "query",
    [
        "delete from turns",
        "select 1; drop table turns",
        "copy turns to 'out.csv'",
        "from read_text('traces.jsonl')",
        "install httpfs",
    ],
)
def test_sql_only_reads_the_store(cli, report, query):
    configure(f'[source]\npath = "{write([turn()])}"')
    assert cli("sql", query).fails_with()
    assert report("--no-sync")["turns"]["finished"] == 1


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_escapes_hide_nothing_from_the_masker(depth):
    held = {"to": "홍길동@example.com", "said": 'a "quote" \\ 😀\n'}
    for _ in range(depth):
        held = json.dumps(held)
    Project().ingest(write([plain(("mail", {"args": held}))]))
    stored = Project().sql_rows("select events[1].attributes ->> 'args' from turns").rows[0][0]
    for _ in range(depth):
        stored = json.loads(stored)
    assert (
        stored["said"] == 'a "quote" \\ 😀\n' and stored["to"].endswith("@masked.invalid") and "길" not in stored["to"]
    )
