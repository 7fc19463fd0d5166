"""One made-up trace, written in each span format."""

import base64
import json
import re
from datetime import UTC, datetime

START = 1_793_613_600  # 2026-11-02T10:00:00Z
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rent help? kim@example.com"}]


def trace(number, root_fails=False):
    """A root, a failing tool, and two model calls, one of them under a wrapper that repeats its usage."""

    def span(name, kind, parent, start, end, tokens=None, **more):
        ids = {
            "trace": f"{number + 1:032x}",
            "id": f"{number:08x}{start + 1:08x}",
            "parent": parent and f"{number:08x}{parent:08x}",
        }
        return (
            ids
            | {
                "name": name,
                "kind": kind,
                "start": START + number + start,
                "end": START + number + end,
                "tokens": tokens,
            }
            | more
        )

    return [
        span(
            "agent",
            "chain",
            None,
            0,
            9,
            (300, 30),
            failed=root_fails,
            input={"messages": CHAT},
            output={"answer": "[ok] Yes"},
        ),
        span("search", "tool", 1, 1, 2, failed=True, input={"q": "rent"}),
        span("wrapper", "chain", 1, 2, 5, (100, 10)),
        span("chat", "llm", 3, 3, 4, (100, 10), input={"messages": [{"role": "user", "content": "inner"}]}),
        span("chat", "llm", 1, 6, 8, (200, 20), output={"text": "draft"}, talk=f"talk-{number // 2}"),
    ]


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def attributes(span, tokens=("llm.token_count.prompt", "llm.token_count.completion")):
    found = {"openinference.span.kind": span["kind"].upper(), "session.id": span.get("talk"), "user.id": "member-4711"}
    found |= {f"{side}.value": json.dumps(span[side]) for side in ("input", "output") if side in span}
    if span["tokens"]:
        found |= dict(zip(tokens, span["tokens"], strict=True)) | {"llm.cost.total": span["tokens"][0] / 1000}
        found |= {"llm.model_name": "small", "llm.prompt_template.version": "7"}
    return {key: value for key, value in found.items() if value is not None}


def otlp_span(span, as_base64=False):
    def encoded(text):
        return base64.b64encode(bytes.fromhex(text)).decode() if as_base64 else text.upper()

    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    found = attributes(span, ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"))
    return {
        "traceId": encoded(span["trace"]),
        "spanId": encoded(span["id"]),
        "parentSpanId": encoded(span["parent"] or ""),
        "name": span["name"],
        "startTimeUnixNano": str(span["start"] * 10**9),
        "endTimeUnixNano": span["end"] * 10**9,
        "status": {"code": "STATUS_CODE_ERROR" if as_base64 else 2} if span.get("failed") else {},
        "attributes": [{"key": key, "value": {kinds[type(value)]: value}} for key, value in found.items()],
    }


def otlp(*spans, as_base64=False):
    resource = {"attributes": [{"key": "route", "value": {"stringValue": "SEARCH"}}]}
    return {
        "resourceSpans": [
            {"resource": resource, "scopeSpans": [{"spans": [otlp_span(span, as_base64) for span in spans]}]}
        ]
    }


def tempo(*spans):
    """Tempo keeps the names from before OTLP 1.0, and writes its times as numbers."""
    listed = [otlp_span(span) | {"startTimeUnixNano": span["start"] * 10**9, "traceState": ""} for span in spans]
    library = {"spans": listed, "instrumentationLibrary": {"name": "agent", "version": "1"}}
    return {"batches": [{"resource": {"attributes": []}, "instrumentationLibrarySpans": [library]}]}


def phoenix(span):
    return {
        "name": span["name"],
        "span_kind": span["kind"].upper(),
        "parent_id": span["parent"],
        "start_time": iso(span["start"]),
        "end_time": span["end"] * 1000,
        "status_code": "ERROR" if span.get("failed") else "UNSET",
        "context.span_id": span["id"],
        "context.trace_id": span["trace"],
    } | {f"attributes.{key}": value for key, value in attributes(span).items()}


def sdk_dump(span):
    return {
        "name": span["name"],
        "context": {"trace_id": f"0x{span['trace']}", "span_id": f"0x{span['id']}"},
        "parent_id": span["parent"] and f"0x{span['parent']}",
        "start_time": iso(span["start"]),
        "end_time": iso(span["end"]),
        "status": {"status_code": "ERROR" if span.get("failed") else "OK"},
        "attributes": attributes(span),
    }


def langfuse(span):
    read, written = span["tokens"] or (0, 0)
    return {
        "id": span["id"],
        "trace_id": span["trace"],
        "parent_observation_id": span["parent"] or "",
        "type": {"llm": "GENERATION", "tool": "TOOL", "chain": "SPAN"}[span["kind"]],
        "name": span["name"],
        "start_time": iso(span["start"])[:19].replace("T", " "),
        "end_time": iso(span["end"]),
        "level": "ERROR" if span.get("failed") else "DEFAULT",
        "session_id": span.get("talk", ""),
        "user_id": "member-4711",
        "input": json.dumps(json.dumps(span["input"])) if "input" in span else None,
        "output": span.get("output"),
        "provided_model_name": "small" if read else "",
        "prompt_version": 7 if read else None,
        "usage_details": {
            "input": read // 2,
            "input_cached_tokens": str(read // 2),
            "output": written,
            "total": read + written,
        },
        "total_cost": read / 1000,
    }


def langfuse_ui(span):
    """As Langfuse's pages export it: in camel case, with what was logged as JSON text."""
    logged = {side: json.dumps(span[side]) if side in span else None for side in ("input", "output")}
    row = langfuse(span) | logged | {"metadata": "{}", "tags": ["live"], "comments": []}
    return {re.sub("_(.)", lambda found: found[1].upper(), key): value for key, value in row.items()}


def langsmith(span):
    """The half sent at its start, and the half sent at its end."""
    ids = {
        "id": span["id"],
        "trace_id": span["trace"],
        "parent_run_id": span["parent"],
        "dotted_order": "x",
        "session_id": "project",
    }
    metadata = {"thread_id": span.get("talk"), "user_id": "member-4711"} | (
        {"ls_model_name": "small", "lc_hub_commit_hash": "7"} if span["tokens"] else {}
    )
    started = {
        "name": span["name"],
        "run_type": span["kind"],
        "start_time": iso(span["start"])[:19],
        "inputs": span.get("input"),
        "extra": {"metadata": metadata},
    }
    ended = {
        "end_time": iso(span["end"]),
        "error": "boom" if span.get("failed") else None,
        "outputs": span.get("output"),
    }
    if span["tokens"]:
        ended |= {
            "prompt_tokens": span["tokens"][0],
            "completion_tokens": span["tokens"][1],
            "total_cost": str(span["tokens"][0] / 1000),
        }
    return [ids | started, ids | ended]


LINES = {
    "otlp": lambda span: [otlp(span), otlp(span, as_base64=True)],
    "phoenix": lambda span: [phoenix(span)],
    "sdk": lambda span: [sdk_dump(span) | {"end_time": None, "attributes": {}}, sdk_dump(span)],
    "langfuse": lambda span: [langfuse(span)],
    "langsmith": langsmith,
}
