"""A metric for each score, on that score's own scale."""

import re

from rag_quality.config.model import Config, Direction
from rag_quality.rules.packs import GateRole, PackMetric
from rag_quality.sqltext import literal

MOST_SCORES = 100
SCORES_SIGNAL = "_named_scores"
SCORE_EVENTS = ("judge", "human_label")
# A turn's scores, each with its `key` and `value`.
SCORES = """list_filter(
    flatten([
        coalesce(map_entries(try(from_json(event.attributes ->> 'scores', '"map(varchar, double)"'))), [])
        for event in events.named('judge')
    ]) || [
        {'key': event.attributes ->> 'name', 'value': try_cast(event.attributes ->> 'score' as double)}
        for event in events.named('human_label')
    ],
    lambda score: isfinite(score.value))"""
# The words of well-known names. Whatever harm a name speaks of, less of it is better: negative_user_feedback.
HARMS = re.compile(
    r"toxic\w*|hallucinat\w*|harm\w*|bias(ed)?|negative|down|dislikes?|complaints?|irrelevan\w+|incorrect\w*"
)
MERITS = re.compile(
    r"faithful\w*|grounded\w*|relevan\w+|correct(ness)?|accuracy|helpful\w*|coherence|precision|recall|f1|completeness"
    r"|conciseness|factual\w*|quality|thumbs?|likes?|stars?|rating|feedback|csat|satisfaction"
)
# Any other word may turn a name round, or make it about something else: hallucination_free, relevance_gap.
NEUTRAL = re.compile(
    r"scores?|rate|answers?|response|output|context\w*|retrieval|documents?|qa|rag(as)?|user|human|llm|judge|eval\w*"
    r"|overall|mean|avg|is|up|positive|at|k|\d+"
)


def score_metrics(names: list[str], config: Config) -> dict[str, PackMetric]:
    metrics = {}
    for name in names:
        values = f"[score.value for score in {SCORES_SIGNAL} if lower(score.key) = {literal(name.lower())}]"
        better = direction_of(name, config)
        metrics[f"score.{name}"] = PackMetric(
            mean=f"list_avg({values})",
            shown_if=f"len({values}) > 0",
            better=better,
            gate=GateRole(quality=bool(better)),
        )
    return metrics


def direction_of(name: str, config: Config) -> Direction | None:
    configured = {own.lower(): score.better for own, score in config.scores.items()}
    if name.lower() in configured:
        return configured[name.lower()]
    if name in config.judge.criteria:
        return "higher"
    words = re.findall(r"[a-z]+\d*", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if not all(any(kind.fullmatch(word) for kind in (HARMS, MERITS, NEUTRAL)) for word in words):
        return None
    return "lower" if any(map(HARMS.fullmatch, words)) else "higher" if any(map(MERITS.fullmatch, words)) else None
