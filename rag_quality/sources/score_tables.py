"""The names in rows that score a turn which is logged elsewhere."""

import re
from collections.abc import Iterable

from rag_quality.sources.fields import SIMILAR, candidates, plain_name

# These are plain names, the surest first.
TRACE_IDS = ("traceid", "context.traceid", "turnid", "ragtraceid", "requestid", "queryid", "correlationid", "reqid")
SPAN_IDS = ("spanid", "context.spanid", "observationid", "runid", "responseid", "messageid")
SURE_NAMES = ("scorename", "annotationname", "evalname", "evaluationname", "feedbackkey", "metricname", "criterion")
NAMES = (*SURE_NAMES, "metric", "key", "name", "feedbacktype")
VALUES = ("score", "result.score", "scorevalue", "value")
LABELS = ("label", "result.label", "stringvalue")
GIVERS = ("annotatorkind", "feedbacksource.type", "feedbacksource", "source", "evaluator")
TIMES = ("timestamp", "createdat", "ts", "time", "at", "ratedat", "submittedat", "datetime", "date")
UPDATE_TIMES = ("updatedat", "modifiedat")
# What the people who use an application give, as opposed to a judge.
FEEDBACK = re.compile(
    r".*(thumbs?(up|down|updown)?|feedback|rating|stars|vote|csat|satisfaction)(score|value)?"
    r"|(is|was|user)?(liked?|disliked?|helpful)|nps|userscore"
)
JUDGED = re.compile(
    r".*(score|faithfulness|groundedness|relevanc[ey]|correctness|helpfulness|coherence|toxicity|hallucination)"
    r"|context(precision|recall)|(is)?correct|passed|verdict"
)
BESIDE_A_SCORE = re.compile(
    r"(result\.)?(comments?|explanation|reason(s|ing)?|notes?)|feedback(text|comment)|text|tags|metadata|scores"
    r"|datatype|category|user(name)?|email|annotator|rater|reviewer|judge(model)?|environment|identifier|.*id|unnamed.*"
    r"|.*execution(status|seconds|details)|exceptions"
)
OF_A_TURN = re.compile(".*(latency|duration|tokens|cost).*")
TURN_FIELDS = ("question", "answer", "duration_ms", "status", "route", "input_tokens", "output_tokens", "events")


def is_score_column(name: str) -> bool:
    return bool(FEEDBACK.fullmatch(name) or JUDGED.fullmatch(name))


def describes_a_turn(columns: Iterable[str]) -> bool:
    others = [column for column in columns if not _is_expected(plain_name(column))]
    is_measured = any(OF_A_TURN.fullmatch(plain_name(column)) for column in others)
    return is_measured or any(candidates(field, others, {}) for field in TURN_FIELDS)


def is_score_table(columns: list[str]) -> bool:
    """Turns under unusual names may have a score too, so few columns may be left that a score does not explain."""
    names = set(map(plain_name, columns))
    is_a_judges = any(name.startswith(("judge", "evaluator")) for name in names)  # its status is the judge's own
    own = [column for column in columns if not (is_a_judges and plain_name(column) == "status")]
    if names.isdisjoint((*TRACE_IDS, *SPAN_IDS, "id")) or describes_a_turn(own):
        return False
    others = [name for name in names if not _is_expected(name)]
    unexplained = len(others)
    has_value = not names.isdisjoint((*VALUES, *LABELS))
    if names.isdisjoint((*TRACE_IDS, *SPAN_IDS)):
        return unexplained == 0 and any(map(is_score_column, names))
    if has_value and not names.isdisjoint(NAMES):
        return unexplained <= 2 or not names.isdisjoint(SURE_NAMES)
    if any(map(FEEDBACK.fullmatch, names)):
        return unexplained <= 1 or not any(
            SIMILAR[field].fullmatch(name) for field in ("question", "answer") for name in others
        )
    is_scored = any(map(JUDGED.fullmatch, names)) or not names.isdisjoint(("label", "scores"))
    return is_scored and unexplained == 0 and "name" not in names  # a named step may have a score of its own


def _is_expected(name: str) -> bool:
    is_listed = name in (*NAMES, *VALUES, *LABELS, *GIVERS, *TIMES, *UPDATE_TIMES)
    return is_listed or is_score_column(name) or bool(BESIDE_A_SCORE.fullmatch(name))
