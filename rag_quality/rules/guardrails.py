"""Writes the rules that follow from `[permissions]`, `[judge]` and schema contracts, as a user would write them."""

import json
from datetime import timedelta

from rag_quality.config.model import JudgeConfig, MetricConfig, PermissionsConfig, RulesConfig, Settings
from rag_quality.rules.model import faults_column
from rag_quality.rules.packs import load_pack
from rag_quality.sqltext import identifier, literal, literals

# A signal that exists only once this is set.
SET_BY = {
    "keeps_schemas": "a contract with json_schema",
    "under_schema": "a contract with json_schema",
    "permission_violation": "permissions.allowed_tools or permissions.blocked_tools",
    "unapproved_action": "permissions.needs_approval",
    "over_budget": "a limit under [permissions]",
    "has_budget": "a limit under [permissions]",
    "judge_score": "judge.criteria or judge.pass_score",
    "judge_spread": "judge.criteria or judge.pass_score",
    "judge_pass": "judge.pass_score or a threshold under judge.criteria",
}
LAYERS = ("prompt", "validation", "permissions", "judge", "human")
DECIMALS = 9  # so that 7, 6, 5 and 8 at weights of 0.3, 0.3, 0.2 and 0.2 make 6.5, not a hair under


def guardrail_rules(settings: Settings, schema_contracts: list[str], *, is_logged: bool) -> RulesConfig:
    """`is_logged`: whether the pack has the events of validation, denials, approvals and judges."""
    config, builtin = settings.config, load_pack("guardrails")
    rules = RulesConfig(dict(builtin.signals), dict(builtin.metrics))
    if faults := [identifier(faults_column(name)) for name in schema_contracts]:
        rules.signals["under_schema"] = f"coalesce({', '.join(faults)}) is not null"
        rules.signals["keeps_schemas"] = " and ".join(f"coalesce(len({column}), 0) = 0" for column in faults)
    _add_permissions(rules, config.permissions)
    _add_budgets(rules, config.permissions)
    _add_judge(rules, config.judge)
    _add_labels(rules, settings)
    _add_layers(rules, config.permissions, is_logged)
    return rules


def _add_permissions(rules: RulesConfig, config: PermissionsConfig) -> None:
    tools, faults = "[call.tool for call in _calls]", []
    if config.allowed_tools is not None:
        faults.append(f"not list_has_all([{literals(config.allowed_tools)}]::varchar[], {tools})")
    if config.blocked_tools:
        faults.append(f"list_has_any([{literals(config.blocked_tools)}], {tools})")
    if faults:
        rules.signals["permission_violation"] = " or ".join(faults)
    if config.needs_approval:
        rules.signals["unapproved_action"] = " or ".join(
            f"list_reduce([entry.amount for entry in _ledger if entry.tool = {literal(tool)}], "
            "lambda balance, amount: if(balance < 0, balance, balance + amount), 0) < 0"
            for tool in config.needs_approval
        )


def _add_budgets(rules: RulesConfig, config: PermissionsConfig) -> None:
    budgets = {
        "tool_calls": ("nullif(tool_calls, 0)", config.max_tool_calls),
        "tokens": (load_pack("common").metrics["tokens"].mean, config.max_tokens),
        "cost": ("cost_usd", config.max_cost_usd),
        "duration": (
            "duration_ms",
            None if config.max_duration is None else config.max_duration / timedelta(milliseconds=1),
        ),
    }
    limits = {name: (used, limit) for name, (used, limit) in budgets.items() if limit is not None}
    if limits:
        rules.signals["over_budget"] = " or ".join(f"{used} > {limit}" for used, limit in limits.values())
        rules.signals["has_budget"] = " or ".join(f"{used} is not null" for used, _ in limits.values())
    for name, (used, limit) in limits.items():
        rules.metrics[f"budget_use.{name}"] = MetricConfig(
            quantile=0.95,
            value=f"100 * {used} / {limit}",
            of=f"{used} <= {limit}",
            shown_if=f"{used} is not null",
            unit="%",
        )


def _add_judge(rules: RulesConfig, config: JudgeConfig) -> None:
    signals, demands = rules.signals, []
    criteria = (
        f"[{literals(config.criteria)}]" if config.criteria else "list_distinct([score.key for score in _scores])"
    )
    signals["_by_criterion"] = f"[[score.value for score in _scores if score.key = name] for name in {criteria}]"
    signals["_means"] = f"[round(list_avg(given), {DECIMALS}) for given in _by_criterion]"
    signals["judged"] = "list_count(_means) > 0"
    if not config.criteria and config.pass_score is None:
        return  # scores on different scales, or in different directions, have no mean
    signals["judge_spread"] = (
        "list_avg([list_max(given) - list_min(given) for given in _by_criterion if len(given) > 1])"
    )
    weights = [criterion.weight for criterion in config.criteria.values()]
    terms = [f"_means[{place}] * {weight}" for place, weight in enumerate(weights, 1) if weight]
    score = f"({' + '.join(terms)}) / {sum(weights)}" if terms else "list_avg(_means)"
    signals["judge_score"] = f"round({score}, {DECIMALS})"
    for place, (name, criterion) in enumerate(config.criteria.items(), 1):
        if criterion.threshold is not None:
            demands.append(reached := f"coalesce(_means[{place}] >= {criterion.threshold}, false)")
            rules.metrics[f"judge_fails.{name}"] = MetricConfig(
                count=f"not {reached}", of="judged", shown_if="judged", better="lower"
            )
    if config.pass_score is not None:
        demands.append(f"judge_score >= {config.pass_score}")
    if demands:
        signals["judge_pass"] = " and ".join(["judged", *demands])


def _add_labels(rules: RulesConfig, settings: Settings) -> None:
    """A file's label outranks a logged one."""
    cases = []
    if settings.config.judge.labels:
        from rag_quality.rules.labels import read_labels

        labels = read_labels(settings.resolve(settings.config.judge.labels))
        for word, wanted in (("pass", True), ("fail", False)):
            if ids := [turn for turn, passed in labels.items() if passed is wanted]:
                named = f"from_json({literal(json.dumps(ids))}, '[\"varchar\"]')"
                spelled = f"select unnest(flatten([id_spellings(named) for named in {named}]))"
                cases.append(f"when stored_id(id) in ({spelled}) then '{word}'")
    rules.signals["human_verdict"] = f"case {' '.join(cases)} when true then _logged_verdict end"
    rules.signals["labelled"] = "human_verdict is not null"


def _add_layers(rules: RulesConfig, permissions: PermissionsConfig, is_logged: bool) -> None:
    """For each layer: the turns that pass through it, those that it catches, that it exists at all, and its time."""
    signals = rules.signals
    layers = {"prompt": ("answered and under_contract", "not keeps_contracts", "under_contract", "null::double")}
    if "under_schema" in signals and not is_logged:
        layers["validation"] = ("answered and under_schema", "not keeps_schemas", "under_schema", "null::double")
    if is_logged:
        schema = ("under_schema", "not keeps_schemas") if "under_schema" in signals else ("false", "false")
        is_set = permissions.allowed_tools is not None or bool(permissions.blocked_tools)
        layers |= {
            "validation": (
                "true",
                f"list_contains(_failure_reasons, 'validation') or {schema[1]}",
                f"model_failures > 0 or {schema[0]}",
                "model_retry_ms",
            ),
            "permissions": (
                "tool_calls > 0 or denials > 0",
                "denials > 0",
                "denials > 0 or tool_calls > 0" if is_set else "denials > 0",
                "denial_ms",
            ),
            **({"judge": ("judged", "not judge_pass", "judged", "judge_ms")} if "judge_pass" in signals else {}),
            "human": ("approvals > 0", "rejected", "approvals > 0", "approval_ms"),
        }
    for name, (passes_through, catches, exists, milliseconds) in layers.items():
        fired = f"caught_by_{name}"
        signals[fired] = f"({passes_through}) and ({catches})"
        others = " or ".join(f"caught_by_{other}" for other in layers if other != name) or "false"
        rules.metrics.update(
            {
                f"fired.{name}": MetricConfig(count=fired, of=passes_through, shown_if=exists),
                f"alone.{name}": MetricConfig(count=f"not ({others})", of=fired, shown_if=exists),
                f"blocked_good.{name}": MetricConfig(
                    count="human_verdict = 'pass'", of=f"{fired} and labelled", shown_if=f"{fired} and labelled"
                ),
                f"time.{name}": MetricConfig(
                    mean=milliseconds, of=passes_through, shown_if=f"{milliseconds} is not null", unit="ms"
                ),
            }
        )
