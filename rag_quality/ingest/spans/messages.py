"""Finds the question or the answer in a span's input or output, which frameworks wrap in many ways."""

import json
import re
import unicodedata
from typing import Any

ROLES = {
    "question": ("user", "human", "humanmessage"),
    "answer": ("assistant", "ai", "aimessage", "aimessagechunk", "model"),
}
KEYS = {
    "question": (
        "question",
        "query",
        "user_query",
        "input",
        "user_input",
        "prompt",
        "text",
        "message",
        "resume",
        "inputs",
        "args",
        "kwargs",
    ),
    "answer": (
        "answer",
        "final_answer",
        "output",
        "response",
        "result",
        "generation",
        "text",
        "message",
        "outputs",
        "content",
    ),
}
CONVERSATIONS = ("messages", "contents", "choices", "generations")
DEEPEST = 8
# What a tracer writes for a function that returned a stream, before any of the answer was there.
UNREAD_STREAM = r'"?<(?:(?:async_)?generator|coroutine|[\w.]*(?:Stream|Response)\w*)(?: .*)?>"?'
_is_unread_stream = re.compile(UNREAD_STREAM).fullmatch
TOOL_PARTS = ("tool_call", "tool_call_response", "tool-call", "tool-result")


def said(given: str, field: str) -> str:
    """Empty if it is not there. JSON that wraps no text is a structured question or answer as it is."""
    return unicodedata.normalize("NFC", _found(given, field, 0) or "")


def _found(value: Any, field: str, depth: int) -> str | None:
    if depth > DEEPEST or value is None or value == "__REDACTED__":
        return None
    if isinstance(value, str):
        if _is_unread_stream(value):
            return None
        try:
            decoded = json.loads(value) if value.lstrip()[:1] in ('"', "{", "[") else None
        except (ValueError, RecursionError):
            decoded = None
        return value if decoded is None else _found(decoded, field, depth + 1)
    if isinstance(value, list) and value:
        if messages := _messages(value):
            return next((text for role, text in reversed(messages) if role in ROLES[field] and text), None)
        return (
            _found(value[0], field, depth + 1)
            if isinstance(value[0], list | str) or (isinstance(value[0], dict) and "text" in value[0])
            else _dumped(value)
        )
    if not isinstance(value, dict) or not value:
        return _dumped(value) if value else None
    if _messages([value]):
        return _found([value], field, depth + 1)
    for key in (*KEYS[field][:3], *CONVERSATIONS, *KEYS[field][3:]):
        if key in value and (text := _found(value[key], field, depth + 1)):
            return text
    return None if value.keys() & {*CONVERSATIONS, *KEYS[field], "__interrupt__"} else _dumped(value)


def _messages(items: list[Any]) -> list[tuple[str, str]]:
    """Each one's role and text, if this is a list of chat messages."""
    found = []
    for item in items:
        if isinstance(item, list) and len(item) == 2 and all(isinstance(part, str) for part in item):
            found.append((item[0], item[1]))
        elif isinstance(item, dict):
            inner: dict[str, Any] = next(
                (item[key] for key in ("message", "kwargs", "data") if isinstance(item.get(key), dict)), {}
            )
            inner = inner.get("kwargs", inner)
            message = {key.removeprefix("message."): part for key, part in (item | inner).items()}
            role = message.get("role") or (
                message["id"][-1] if isinstance(message.get("id"), list) and message["id"] else message.get("type")
            )
            if isinstance(role, str) and message.keys() & {"content", "parts", "contents"}:
                found.append(
                    (role.lower(), _text(message.get("content") or message.get("parts") or message.get("contents")))
                )
    return found


def _text(content: Any) -> str:
    if isinstance(content, list):
        # One message may hold a whole run. What it said before its last use of a tool is not its answer.
        tools = [
            place for place, part in enumerate(content) if isinstance(part, dict) and part.get("type") in TOOL_PARTS
        ]
        return "".join(map(_text, content[max(tools, default=0) :])) or "".join(map(_text, content))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "input_text", "output_text")
        return (
            _text(content.get("text") or content.get("content") or content.get("message_content.text"))
            if is_text
            else ""
        )
    return content if isinstance(content, str) else ""


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
