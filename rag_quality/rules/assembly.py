"""Lays the user's rules over the pack's, and writes each as a rule that fills a column."""

import re
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from rag_quality.config.model import Config, MetricConfig, Settings
from rag_quality.errors import ConfigError
from rag_quality.results.metric_names import Kind
from rag_quality.rules.aggregates import IS_FINISHED
from rag_quality.rules.contracts import contract_sql, faults_sql
from rag_quality.rules.guardrails import guardrail_rules
from rag_quality.rules.model import (
    CONTEXT,
    NARROW_FIELDS,
    WIDE_FIELDS,
    Contents,
    Expected,
    Metric,
    Rule,
    RuleSet,
    contract_column,
    evidence_column,
    faults_column,
    value_column,
)
from rag_quality.rules.ordering import link
from rag_quality.rules.packs import GateRole, load_pack
from rag_quality.rules.parsing import Parser, parse_all
from rag_quality.rules.scores import SCORES, SCORES_SIGNAL, score_metrics
from rag_quality.sqltext import identifier, literal, literals

RESERVED = {
    *NARROW_FIELDS,
    *WIDE_FIELDS,
    *CONTEXT,
    "seq",
    "edition",
    "conversation",
    "cluster_id",
    "conversation_bucket",
    "resumed_at",
    "left_out",
    "day",
    "week",
}


def assemble(parser: Parser, pack_name: str, settings: Settings, contents: Contents) -> RuleSet:
    config, pack, common = settings.config, load_pack(pack_name), load_pack("common")
    _check_names(settings)
    contracts = pack.contracts | config.contracts
    columns = [identifier(contract_column(name)) for name in contracts] or ["null::boolean"]
    guardrails = guardrail_rules(
        settings,
        [name for name, contract in contracts.items() if contract.json_schema is not None],
        is_logged="judge" in pack.events,
    )
    signals = {
        "under_contract": f"coalesce({', '.join(columns)}) is not null",
        "keeps_contracts": " and ".join(f"{column} is not false" for column in columns),
        **common.signals,
        **pack.signals,
        **guardrails.signals,
        **({SCORES_SIGNAL: SCORES} if contents.scores else {}),
        **config.signals,
    }
    is_known = f"list_contains([{literals(pack.events)}]::varchar[], event.name)"
    evidence = {
        # Scores and interrupts that were read from spans say nothing of what else the application logs.
        "known_events": f"len([1 for event in events if {is_known} and event.kind is distinct from 'imported']) > 0",
        "interrupts": 'contains(attributes, \'"framework":"langgraph"\')',
        "events": "len(events) > 0",
        "answer": "answer is not null",
        "route": "route is not null",
    }
    scores = score_metrics(contents.scores, config)
    definitions = {**common.metrics, **pack.metrics, **scores, **guardrails.metrics, **config.metrics}
    built_in = common.metrics | pack.metrics | scores | load_pack("guardrails").metrics
    roles = {name: own.gate for name, own in built_in.items()}
    compared = load_pack("guardrails").compared
    drafts = [
        Rule(
            name,
            sql,
            f"signals.{name}",
            name in config.signals,
            is_compared=name in compared and name not in config.signals,
        )
        for name, sql in signals.items()
    ]
    drafts += [Rule(evidence_column(name), sql, name) for name, sql in evidence.items()]
    for name, contract in contracts.items():
        sql, place = contract_sql(name, contract), f"contracts.{name}"
        drafts.append(
            Rule(
                f"applies.{name}",
                contract.applies,
                f"{place}.applies",
                True,
                "condition",
                is_from_pack=name not in config.contracts,
            )
        )
        if contract.json_schema is not None:
            drafts.append(Rule(faults_column(name), faults_sql(name, contract, settings), place, True))
        drafts.append(Rule(contract_column(name), sql, place, name in config.contracts, null_is_false=False))
    for name, definition in definitions.items():
        drafts += _metric_rules(name.lower(), definition, name in config.metrics)
    rules, lacking = link(parser, drafts)
    metrics = {
        name: replace(
            _metric(name, definition, name in config.metrics, rules, lacking),
            is_guardrail=name in guardrails.metrics,
            gate=roles.get(name, GateRole()),
        )
        for name, definition in definitions.items()
    }
    # A pack's rules also hold strings that are no event's name.
    candidates = {text for rule in rules.values() if rule.is_users for text in rule.strings}.union(pack.events)
    read = sorted({name for metric in metrics.values() for name in metric.events} & candidates)
    events = {name: f"event.{place}" for place, name in enumerate(read)}
    for name, column in events.items():
        rules[column] = Rule(
            column, f"events.has({literal(name)})", "events", names=frozenset({"events"}), depth=1, fingerprint=name
        )
    for metric in metrics.values():
        if metric.column and (since := _known_since(metric, contents)):
            sql = f"case when started_at >= {literal(since)} then {rules[metric.column].sql} end"
            rules[metric.column] = replace(rules[metric.column], sql=sql)
    return RuleSet(
        pack_name,
        rules,
        [name for name in signals if name in rules and name[0] != "_"],
        list(contracts),
        metrics,
        events,
        common.displays | pack.displays | load_pack("guardrails").displays,
        contents.logged_since,
    )


def names_read_by_user(parser: Parser, config: Config) -> set[str]:
    """Whichever pack the traces turn out to call for."""
    drafts = [Rule(name, sql, f"signals.{name}") for name, sql in config.signals.items()]
    drafts += [Rule(name, own.applies, f"contracts.{name}.applies") for name, own in config.contracts.items()]
    drafts += [rule for name, own in config.metrics.items() for rule in _metric_rules(name.lower(), own, True)]
    return {name for found in parse_all(parser, [(rule.place, rule.sql) for rule in drafts]) for name in found.names}


def _known_since(metric: Metric, contents: Contents) -> datetime | None:
    """A turn from before its answer or its events were logged is outside the denominator of what needs them."""
    needed = {"events" if kind == "known_events" else kind for kind in metric.evidence}
    return max((at for field, at in contents.logged_since.items() if field in needed), default=None)


def _check_names(settings: Settings) -> None:
    config = settings.config
    for table, names in (("signals", config.signals), ("metrics", config.metrics), ("contracts", config.contracts)):
        for name in names:
            if name != name.lower() or not re.fullmatch(r"[^\W\d][\w-]*", name):
                raise ConfigError(f"{table}.{name}: a name is lower-case letters, digits and underscores")
            if table == "signals" and name in RESERVED:
                raise ConfigError(f"signals.{name}: that name is a field of the turn; fill it with [source.columns]")


def _measure(definition: MetricConfig) -> tuple[Kind, str, str, Expected]:
    """A metric's kind, and the key, SQL and type of what it measures."""
    if definition.count is not None:
        return "rate", "count", definition.count, "condition"
    if definition.share is not None:
        return "share", "share", definition.share, "anything"
    if definition.mean is not None:
        return "mean", "mean", definition.mean, "number"
    return "quantile", "value", definition.value or "", "number"


def _metric_rules(name: str, definition: MetricConfig, is_users: bool) -> Iterator[Rule]:
    kind, key, sql, expects = _measure(definition)
    place, column = f"metrics.{name}", f"metric.{name}"
    yield Rule(value_column(name), sql, f"{place}.{key}", is_users, expects)
    yield Rule(f"of.{name}", definition.of, f"{place}.of", is_users, "condition")
    value = identifier(value_column(name))
    counted = identifier(f"of.{name}") + ("" if definition.include_running else f" and {IS_FINISHED}")
    if expects == "number":
        counted, value = f"{counted} and isfinite({value}::double)", f"{value}::double"
    if kind == "share":
        value = f"coalesce({value}::varchar, 'none')"
    yield Rule(column, f"case when {counted} then {value} end", place, null_is_false=False)
    if definition.shown_if is not None:
        yield Rule(evidence_column(column), definition.shown_if, f"{place}.shown_if", is_users, "condition")
    if definition.total is not None:
        yield Rule(f"repeats.{name}", definition.total, f"{place}.total", is_users, "number")
        total = f"case when {identifier(column)} then {identifier(f'repeats.{name}')}::bigint end"
        yield Rule(f"total.{name}", total, f"{place}.total")


def _metric(
    name: str, definition: MetricConfig, is_users: bool, rules: dict[str, Rule], lacking: dict[str, str]
) -> Metric:
    kind, column = _measure(definition)[0], f"metric.{name.lower()}"
    if absent := lacking.get(column) or lacking.get(evidence_column(column)):
        return Metric(name, kind, definition, is_users, lacks_signal=absent)
    evidence, repeats = rules[value_column(name)].evidence, rules.get(f"repeats.{name}")
    if "resumed_next" in rules[value_column(name)].names:
        evidence |= rules["resumed"].evidence
    # If the user redefined what is counted but not its total, the two no longer speak of one event.
    has_total = repeats is not None and (is_users or repeats.evidence == evidence)
    total_column = f"total.{name}" if has_total else None
    return Metric(name, kind, definition, is_users, column, total_column, evidence, rules[column].events)
