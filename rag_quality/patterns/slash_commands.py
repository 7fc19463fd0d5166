"""Slash commands that people follow with a correction or an extra instruction."""

from collections import Counter, defaultdict

from rag_quality.measure.questions import Asked
from rag_quality.patterns.spellings import commonest
from rag_quality.results.patterns import CommandUse, FollowUp

SHOWN_FOLLOW_UPS = 5


def command_uses(asked: list[Asked], intent_of: dict[str, int]) -> list[CommandUse]:
    """A request with no telling word is an extra instruction if it follows the same command more than once."""
    following: dict[str, dict[int, list[Asked]]] = defaultdict(lambda: defaultdict(list))
    for turn in asked:
        if turn.after_command and turn.text in intent_of:
            following[turn.after_command][intent_of[turn.text]].append(turn)
    found = []
    for command, uses in Counter(turn.command for turn in asked if turn.command).items():
        groups = [turns for turns in following[command].values() if turns[1:] or turns[0].cue]
        corrected = sum(turn.cue == "correction" for turns in groups for turn in turns)
        said = [FollowUp(commonest([turn.text for turn in turns])[0][0], len(turns)) for turns in groups]
        said.sort(key=lambda follow_up: -follow_up.count)
        found.append(CommandUse(command, uses, corrected, sum(map(len, groups)) - corrected, said[:SHOWN_FOLLOW_UPS]))
    return sorted(found, key=lambda use: (-use.followed, -use.uses, use.command))
