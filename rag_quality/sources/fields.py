"""Which of a source's columns holds each field of a turn."""

import re
from collections.abc import Iterable
from functools import cache

from rag_quality.errors import ConfigError, nearest_hint

SECONDS = "duration_s duration_sec duration_seconds latency_s latency_sec latency_seconds elapsed_s elapsed_seconds"
# For each field, groups of names, the surest first. Two columns from one group are ambiguous.
FIELD_NAMES = {
    field: [group.split() for group in groups]
    for field, groups in {
        "id": ("id", "trace_id turn_id", "request_id query_id run_id uuid", "req_id"),
        "session_id": ("session_id", "conversation_id thread_id chat_id"),
        "case_id": (
            "case_id",
            "test_case_id",
            "test_id",
            "example_id reference_example_id",
            "dataset_item_id",
            "question_id qid",
            "sample_id",
            "item_id",
            "test_case case",
            "case_name test_name",
        ),
        "user_id": ("user_id", "user username created_by"),
        "started_at": (
            "started_at",
            "start_time",
            "timestamp ts query_timestamp",
            "created_at",
            "time datetime",
            "received_at requested_at logged_at",
        ),
        "updated_at": ("updated_at", "modified_at last_updated"),
        "finished_at": ("finished_at", "end_time ended_at completed_at"),
        "duration_ms": (
            "duration_ms",
            "total_ms total_latency_ms total_duration_ms total_time_ms",
            "latency_ms response_time_ms elapsed_ms",
            SECONDS,
        ),
        "status": ("status", "success"),
        "error": ("error", "error_message error_msg exception"),
        "route": ("route", "route_type route_name", "intent detected_intent strategy strategy_name hop_type mode"),
        "model": ("model", "llm_model model_name model_id"),
        "prompt_version": ("prompt_version",),
        "question": (
            "question",
            "query user_query query_text user_question user_message user_input",
            "input",
            "prompt display",
        ),
        "answer": (
            "answer",
            "final_answer",
            "response response_text llm_answer llm_response answer_text reply",
            "output completion",
        ),
        "input_tokens": ("input_tokens", "prompt_tokens tokens_in", "total_tokens tokens"),
        "output_tokens": ("output_tokens", "completion_tokens tokens_out"),
        "cost_usd": ("cost_usd", "total_cost_usd estimated_cost_usd"),
        "events": ("events", "events_json steps"),
    }.items()
}
# These may be the field, but do not say in which unit, or of what.
DOUBTFUL = {
    "duration_ms": re.compile(".*(latency|duration|elapsed|responsetime).*|totaltime|.+ms"),
    "cost_usd": re.compile("(total|estimated)?cost"),
    "status": re.compile("outcome|state|result"),
}
NUMBER_FIELDS = ("duration_ms", "input_tokens", "output_tokens", "cost_usd")
# Bulky, and a second copy of the personal data.
NEVER_READ = "graph"


@cache
def plain_name(column: str) -> str:
    """`Started At`, `startedAt` and `started_at` are one name."""
    return re.sub(r"[\s_()-]|^@", "", column).lower()


def is_read(column: str) -> bool:
    return bool(column) and plain_name(column) != NEVER_READ


def among(names: Iterable[str], columns: Iterable[str]) -> list[str]:
    wanted = set(map(plain_name, names))
    return [column for column in columns if plain_name(column) in wanted]


@cache
def is_usual_name(column: str) -> bool:
    return any(candidates(field, [column], {}) for field in FIELD_NAMES)


def candidates(field: str, columns: list[str], overrides: dict[str, str]) -> list[str]:
    """The columns that may hold a field. If there are several, it is not known which does."""
    groups = [[overrides[field].strip('"')]] if field in overrides else FIELD_NAMES[field]
    return next((found for names in groups if (found := among(names, columns))), [])


def holds_results(columns: list[str], overrides: dict[str, str]) -> bool:
    """Whether rows with these columns say what was asked or answered, so that they are turns even without a time."""
    return any(field in overrides or candidates(field, columns, {}) for field in ("case_id", "question", "answer"))


def check_overrides(overrides: dict[str, str]) -> None:
    for field in overrides:
        if field not in FIELD_NAMES:
            raise ConfigError(f"unknown key 'source.columns.{field}'{nearest_hint(field, FIELD_NAMES)}")
