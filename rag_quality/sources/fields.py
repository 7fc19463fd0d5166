"""Which of a source's columns holds each field of a turn."""

import re
from collections.abc import Iterable
from functools import cache

from rag_quality.errors import ConfigError, nearest_hint

SECONDS = " ".join(
    f"{measure}_{unit}"
    for measure in (
        "duration",
        "latency",
        "elapsed",
        "total",
        "total_time",
        "total_latency",
        "response_time",
        "time_taken",
    )
    for unit in ("s", "sec", "secs", "seconds")
)
# For each field, groups of names, the surest first. Two columns from one group are ambiguous.
FIELD_NAMES = {
    field: [group.split() for group in groups]
    for field, groups in {
        "id": ("id", "trace_id turn_id", "request_id query_id run_id uuid", "req_id", "interaction_id"),
        "session_id": (
            "session_id",
            "conversation_id thread_id chat_id",
            "conv_id dialog_id dialogue_id chat_session_id",
            "session conversation thread",
        ),
        "case_id": (
            *("case_id", "test_case_id", "test_id", "example_id reference_example_id", "dataset_item_id"),
            *("question_id qid", "sample_id", "item_id", "test_case case", "case_name test_name"),
        ),
        "user_id": ("user_id", "user username created_by", "end_user_id end_user user_email"),
        "started_at": (
            *("started_at", "start_time", "timestamp ts query_timestamp", "created_at", "time datetime"),
            "received_at requested_at logged_at",
            *("start_timestamp", "request_time", "request_timestamp", "event_time", "timestamp_utc", "timestamp_ms"),
            *(
                "started",
                "created",
                "created_on",
                "create_time",
                "creation_time",
                "asked_at",
                "tstamp",
                "asctime",
                "date",
            ),
        ),
        "updated_at": ("updated_at", "modified_at last_updated"),
        "finished_at": ("finished_at", "end_time ended_at completed_at", "end_timestamp"),
        "duration_ms": (
            "duration_ms",
            "total_ms total_latency_ms total_duration_ms total_time_ms",
            "latency_ms response_time_ms elapsed_ms",
            "processing_time_ms execution_time_ms request_duration_ms e2e_latency_ms time_ms took_ms response_ms",
            SECONDS,
        ),
        "status": ("status", "success", "status_code http_status", "succeeded is_success ok"),
        "error": ("error", "error_message error_msg exception", "err error_type is_error has_error"),
        "route": (
            "route",
            "route_type route_name",
            "intent detected_intent strategy strategy_name hop_type mode",
            "route_taken routed_to selected_route chosen_route routing_decision",
        ),
        "model": ("model", "llm_model model_name model_id", "model_used llm_name"),
        "prompt_version": ("prompt_version", "prompt_template_version system_prompt_version prompt_ver prompt_variant"),
        "question": (
            "question",
            "query user_query query_text user_question user_message user_input",
            "input",
            "prompt display",
            "question_text original_query user_prompt user_msg user_text input_text human_message utterance",
        ),
        "answer": (
            "answer",
            "final_answer",
            "response response_text llm_answer llm_response answer_text reply",
            "output completion",
            "final_response generated_answer actual_output rag_answer model_answer predicted_answer",
            "assistant_response assistant_message assistant_reply bot_response bot_reply bot_message ai_response",
            "agent_response model_response generated_response generated_text model_output output_text response_content",
            "prediction generation",
        ),
        "input_tokens": (
            "input_tokens",
            "prompt_tokens tokens_in",
            "tokens_input tokens_prompt input_token_count prompt_token_count prompt_eval_count",
        ),
        "output_tokens": (
            "output_tokens",
            "completion_tokens tokens_out",
            "tokens_output tokens_completion output_token_count candidates_token_count response_tokens eval_count",
        ),
        "total_tokens": ("total_tokens", "tokens", "tokens_total tokens_used total_token_count token_count num_tokens"),
        "cache_read_tokens": ("cache_read_input_tokens",),
        "cache_write_tokens": ("cache_creation_input_tokens",),
        "cost_usd": (
            "cost_usd",
            "total_cost_usd estimated_cost_usd",
            "spend response_cost usd_cost llm_cost_usd cost_$",
        ),
        "events": ("events", "events_json steps"),
    }.items()
}
# A column with such a name may be the field, but does not say in which unit, or of what.
SIMILAR = {
    field: re.compile(pattern)
    for field, pattern in {
        "started_at": ".*(time|date|stamp).*|.+at|when|start|ts.*",
        "session_id": ".*(session|conversation|thread|dialog).*",
        "route": ".*(route|routing|intent).*",
        "model": ".*model(name|id)?",
        "prompt_version": ".*(prompt|template).*(version|id|hash|name)",
        "question": ".*(question|query|prompt)(text)?|q|message|text",
        "answer": "(?!.*(expected|reference|gold|tru|correct)).*(answer|response|reply|output|completion)(text)?|a",
        "duration_ms": ".*(latency|duration|elapsed|took).*|(response|total|processing)time|timetaken|.+(?<!ite|ara)ms",
        "input_tokens": ".*tokens?(count|used|usage)?",
        "cost_usd": ".*(cost|price|usd)",
        "status": "outcome|state|result|.*status",
    }.items()
}
TOKEN_FIELDS = ("input_tokens", "output_tokens", "total_tokens", "cache_read_tokens", "cache_write_tokens")
NUMBER_FIELDS = ("duration_ms", *TOKEN_FIELDS, "cost_usd")
TIME_FIELDS = ("started_at", "updated_at", "finished_at")
# Bulky, and a second copy of the personal data.
NEVER_READ = "graph"


@cache
def plain_name(column: str) -> str:
    """`Started At`, `startedAt` and `started_at` are one name."""
    return re.sub(r"[\s_()\[\]-]|^@", "", column).lower()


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
