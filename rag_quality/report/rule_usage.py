"""How often each signal matches, and which events no rule reads."""

from rag_quality.measure.history import History
from rag_quality.measure.logged import event_names, signal_matches
from rag_quality.report.summary import broken_contracts
from rag_quality.results.rule_usage import RuleUsage, SignalUsage
from rag_quality.rules.model import evidence_column

KNOWN = evidence_column("known_events")  # lists the names that identify the pack, without reading them


def rule_usage(history: History) -> RuleUsage:
    scope, rules = history.period, history.rules
    signals = [
        SignalUsage(name, count, rules.rules[name].is_users, " ".join(rules.rules[name].sql.split()))
        for name, count in signal_matches(scope).items()
    ]
    read = {
        text
        for rule in rules.rules.values()
        if "events" in rule.names and rule.column != KNOWN
        for text in rule.strings
    }
    events = event_names(scope)
    unread = {name or "(no name)": turns for name, kinds, turns in events if not read.intersection((name, *kinds))}
    return RuleUsage(rules.pack, scope.overview.turns, signals, broken_contracts(scope).get("", []), unread)
