"""Reads scores and feedback, however a vendor or a table lays them out, as `judge` and `human_label` events."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rag_quality.ingest.spans.values import python_as_json
from rag_quality.sources import score_tables as names
from rag_quality.sources.fields import plain_name

EVENT_TYPE = "STRUCT(name VARCHAR, attributes VARCHAR)"
ROW_TYPE = (
    "STRUCT(trace_id VARCHAR, span_id VARCHAR, id VARCHAR, given_at VARCHAR, updated_at VARCHAR, problem VARCHAR, "
    f"events {EVENT_TYPE}[])"
)
PEOPLE = ("human", "annotation", "app", "user")
MACHINES = ("eval", "llm", "model", "code", "autoeval", "judge")
GOOD_WORDS = (
    "up",
    "thumbsup",
    "👍",
    "like",
    "liked",
    "upvote",
    "positive",
    "good",
    "helpful",
    "pass",
    "passed",
    "correct",
)
BAD_WORDS = (
    *("down", "thumbsdown", "👎", "dislike", "disliked", "downvote", "negative", "bad", "unhelpful", "nothelpful"),
    *("fail", "failed", "incorrect"),
)
VERDICTS = dict.fromkeys(GOOD_WORDS, 1.0) | dict.fromkeys(BAD_WORDS, 0.0)
BOOLEANS = {"true": 1.0, "yes": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "f": 0.0}
# Names that have two values, of which 1 is good; names for which "true" is good; and names for which it is bad.
TWO_VALUED = re.compile(r".*(thumbs?(up|updown)?|vote)|(is|was|user)?(liked?|correct|pass(ed)?|approved|verdict)")
GOOD_IF_TRUE = re.compile(r".*(feedback|rating|correct|helpful|useful|faithful|grounded|relevan|accura|quality|good).*")
BAD_IF_TRUE = re.compile(
    r".*(negative|(?<!up)down|dislike|incorrect|irrelevan|inaccura|hallucinat|toxic).*|(un|not|bad).*"
)
MISSING = re.compile(r"(?i)|none|null|nan|n/a|\\n|(0x)?0{16,}")
GEN_AI_KEYS = {
    "name": "evaluation.name",
    "score": "evaluation.score.value",
    "label": "evaluation.score.label",
    "responseid": "response.id",
}

Event = dict[str, str]
Row = dict[str, Any]


def score_event(document: str) -> Event:
    """For a score inside a span: an object of `name`, `value`, `label` and `giver`."""
    score = json.loads(document)
    return _event(score["name"] or "score", score["value"], score["label"], score["giver"])


def score_row(document: str) -> Row:
    """What a row scores, when, and its events. An empty problem means that there is nothing to read in it."""
    try:
        logged = json.loads(document)
        row = _by_plain_name(logged)
        events = list(_events(logged, row))
    except (ValueError, RecursionError, AttributeError):
        return _placed({}, [], "broken JSON")
    if names.describes_a_turn(logged) and not events:
        return _placed(row, [], "a turn among scores: put it in a file of turns")
    return _placed(row, events, None if events else "")


def _placed(row: Row, events: list[Event], problem: str | None) -> Row:
    trace_id, span_id = _first(row, (*names.TRACE_IDS, "subject.traceid", "#trace")), _first(row, names.SPAN_IDS)
    own_id, subject = _first(row, ("id", "scoreid", "feedbackid")), row.get("subject.kind")
    if subject == "trace":
        trace_id = _first(row, ["subject.id"])
    elif subject == "observation":
        span_id = _first(row, ["subject.id"])
    elif not subject and not row.keys() & {*names.TRACE_IDS, *names.SPAN_IDS, "#trace", "datatype"}:
        trace_id, own_id = _first(row, ["id"]), None
    if not (trace_id or span_id) and problem is None:
        is_of_something_else = subject or _first(row, ("sessionid", "datasetrunid", "datatype"))
        problem = "" if is_of_something_else else "a score has no trace id or span id"
    return {
        "trace_id": trace_id or span_id,  # until the span is found
        "span_id": span_id,
        "id": own_id,
        "given_at": _first(row, names.TIMES),
        "updated_at": _first(row, (*names.UPDATE_TIMES, *names.TIMES)),
        "problem": problem,
        "events": events,
    }


def _by_plain_name(logged: Row) -> Row:
    row = {plain_name(key): value for key, value in logged.items()}
    for key in ("subject", "result", "feedbacksource"):
        if inner := _as_object(row.get(key)):
            row |= {f"{key}.{plain_name(name)}": value for name, value in inner.items()}
    attributes = _as_object(row.get("attributes"))
    if "gen_ai.evaluation.name" in attributes:
        row |= {name: attributes.get(f"gen_ai.{key}") for name, key in GEN_AI_KEYS.items()} | {"source": "llm"}
    return row


def _events(logged: Row, row: Row) -> Iterator[Event]:
    giver, label, data_type = _first(row, names.GIVERS), _first(row, names.LABELS), _first(row, ["datatype"])
    name, value = _first(row, names.NAMES), _first(row, names.VALUES)
    if name and (value or label):
        if data_type and data_type.upper() in ("CATEGORICAL", "TEXT", "CORRECTION"):
            value, label = None, label or value  # its number is only a place in a list
        elif data_type and data_type.upper() == "BOOLEAN" and _number(value) in (0, 1):
            value = str(_number(value) == 1)
        elif value != (said := _first(row, ["value"])) and _number(said) is None:
            label = label or said  # LangSmith has a number in `score`, and words in `value`
        yield _event(name, value, label, giver)
        return
    columns = {key: cell for key, cell in logged.items() if names.is_score_column(plain_name(key))}
    cells = {key: text for key, cell in (columns | _as_object(row.get("scores"))).items() if (text := _value_in(cell))}
    if value and not cells:
        cells = {_first(row, ("event", "eventname", "eventtype", "type")) or "score": value}
    # Beside a rating, words in a column such as `feedback` are a comment.
    scored = {key: text for key, text in cells.items() if _score(text, None) is not None} or cells
    for key, text in scored.items():
        yield _event(key, text, label if len(scored) == 1 else None, giver)
    if label and not scored:
        yield _event("label", None, label, giver)


def _value_in(cell: Any) -> str | None:
    inner = _as_object(cell)
    return _first(_by_plain_name(inner), (*names.VALUES, "rating", "thumbs", "label")) if inner else _text(cell)


def _event(name: str, value: str | None, label: str | None, giver: str | None) -> Event:
    plain, word, source = plain_name(name), plain_name(value or label or ""), plain_name(giver or "")
    score = _score(value, label)
    if score == -1 and TWO_VALUED.fullmatch(plain):
        score = 0.0
    if value and _number(value) is None and word not in BOOLEANS:
        label = label or value
    if source not in PEOPLE and (source in MACHINES or not names.FEEDBACK.fullmatch(plain)):
        return _named("judge", evaluator=giver and giver.lower(), scores={name: score}, label=label)
    is_verdict = (
        TWO_VALUED.fullmatch(plain)
        or VERDICTS.get(plain_name(label or ""), -1) == score
        or (word in BOOLEANS and GOOD_IF_TRUE.fullmatch(plain))
    )
    passed = score == 1 if is_verdict and score in (0, 1) and not BAD_IF_TRUE.fullmatch(plain) else None
    return _named("human_label", passed=passed, name=name, score=score, label=label)


def _named(event: str, /, **attributes: object) -> Event:
    text = json.dumps(attributes, ensure_ascii=False, separators=(",", ":"))
    return {"name": event, "attributes": text.encode(errors="replace").decode()}


def _score(value: str | None, label: str | None) -> float | None:
    word = plain_name(value or label or "")
    return VERDICTS.get(word, BOOLEANS.get(word)) if (number := _number(value)) is None else number


def _number(text: str | None) -> float | None:
    try:
        number = float(re.sub(r"^(-?\d+),(\d\d?)$|^(-?0),(\d+)$", r"\1\3.\2\4", text or ""))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _first(row: Row, wanted: Iterable[str]) -> str | None:
    return next((text for name in wanted if name in row and (text := _text(row[name]))), None)


def _text(cell: Any) -> str | None:
    text = "" if isinstance(cell, dict | list) else str(cell).strip()
    return None if MISSING.fullmatch(text) or text.startswith("{") else text


def _as_object(cell: Any) -> Row:
    """In CSV an object is text."""
    if isinstance(cell, str) and cell.startswith("{"):
        try:
            cell = json.loads(python_as_json(cell))
        except ValueError:
            return {}
    return cell if isinstance(cell, dict) else {}
