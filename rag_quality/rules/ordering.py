"""Puts rules in the order of their dependencies, and passes down what each inherits from those it uses."""

import hashlib
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from rag_quality.errors import ConfigError, nearest_hint
from rag_quality.rules.model import CONTEXT, NARROW_FIELDS, WIDE_FIELDS, Rule
from rag_quality.rules.parsing import Parser, parse_all

FIELDS = {*NARROW_FIELDS, *WIDE_FIELDS, *CONTEXT}


def link(parser: Parser, drafts: list[Rule]) -> tuple[dict[str, Rule], dict[str, str]]:
    """The usable rules in order, and for each of the others the signal that the pack lacks."""
    references = parse_all(parser, [(draft.place, draft.sql) for draft in drafts])
    parsed = {
        draft.column: replace(draft, names=found.names, strings=found.strings)
        for draft, found in zip(drafts, references, strict=True)
    }
    try:
        graph = {column: sorted(rule.names & parsed.keys()) for column, rule in parsed.items()}
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        culprit = max((parsed[column] for column in cycle), key=lambda rule: rule.is_users)
        raise ConfigError(f"{culprit.place}: depends on itself ({' → '.join(cycle)})") from None
    rules: dict[str, Rule] = {}
    lacking: dict[str, str] = {}
    for column in order:
        rule = parsed[column]
        unknown = sorted(rule.names - rules.keys() - FIELDS)
        if not unknown:
            rules[column] = _inherit(rule, [rules[name] for name in graph[column]])
        elif not rule.is_users:
            lacking[column] = lacking.get(unknown[0], unknown[0])
        else:
            known = [name for name in (*parsed, *FIELDS) if "." not in name]
            raise ConfigError(
                f"{rule.place}: no signal or field is named '{unknown[0]}'{nearest_hint(unknown[0], known)}"
            )
    return rules, lacking


def _inherit(rule: Rule, used: list[Rule]) -> Rule:
    is_late = bool(rule.names & set(CONTEXT)) or any(other.is_late for other in used)
    if is_late and (wide := rule.names & set(WIDE_FIELDS)):
        raise ConfigError(f"{rule.place}: uses both {min(wide)} and other turns; give {min(wide)} a signal of its own")
    culprit = next((other for other in used if other.is_users and other.place.startswith("signals.")), None)
    history = "\0".join([rule.sql, rule.expects, *(other.fingerprint for other in used)])
    return replace(
        rule,
        place=f"{culprit.place}, as used by {rule.place}" if culprit and not rule.is_users else rule.place,
        depth=1 + max((other.depth for other in used), default=0),
        is_late=is_late,
        evidence=_own_evidence(rule, used).union(*(other.evidence for other in used)),
        events=(rule.strings if "events" in rule.names else frozenset()).union(*(other.events for other in used)),
        fingerprint=hashlib.sha256(history.encode()).hexdigest()[:16],
    )


def _own_evidence(rule: Rule, used: list[Rule]) -> frozenset[str]:
    if "events" in rule.names:
        if rule.is_users:
            return frozenset({"events"})
        if rule.strings & {"hitl", "hitl_resume"}:  # LangGraph's interrupts are read as these events
            return frozenset({"known_events", "interrupts"})
        return frozenset({"known_events"})
    if "answer" in rule.names:
        return frozenset({"answer"})
    if rule.is_users and not used:
        return frozenset({"anything"})  # the user reads it from a column that every source has
    return frozenset({"route"} if rule.names == {"route"} and rule.expects == "anything" else ())
