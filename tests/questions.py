"""Recent turns that ask given questions, and a score for how they were grouped."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from tests.rows import write


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


def write_questions(texts, name="traces.jsonl"):
    """A turn's id is its place."""
    return write([{"id": str(n), "started_at": ago(hours=1), "question": text} for n, text in enumerate(texts)], name)


def b_cubed(intents, groups):
    """Bagga and Baldwin's F1. `groups` lists turn ids; a turn in none of them is a group by itself."""
    group_of = {int(turn): f"group {number}" for number, group in enumerate(groups) for turn in group}
    pairs = [(intent, group_of.get(place, place)) for place, intent in enumerate(intents)]
    both, in_intent, in_group = Counter(pairs), Counter(intents), Counter(group for _, group in pairs)
    precision = sum(both[pair] / in_group[pair[1]] for pair in pairs) / len(pairs)
    recall = sum(both[pair] / in_intent[pair[0]] for pair in pairs) / len(pairs)
    return 2 * precision * recall / (precision + recall)
