"""Rules once they are checked and in order."""

from datetime import datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct

from rag_quality.config.model import Direction, MetricConfig
from rag_quality.results.display import Display
from rag_quality.results.metric_names import Kind, family, share_value
from rag_quality.results.reports import Definition
from rag_quality.rules.packs import GateRole
from rag_quality.sqltext import identifier

# The fields of a turn that the facts table repeats, and those that only the turns table has.
NARROW_FIELDS = (
    "started_at",
    "duration_ms",
    "status",
    "route",
    "model",
    "prompt_version",
    "input_tokens",
    "output_tokens",
    "cost_usd",
)
WIDE_FIELDS = (
    "id",
    "case_id",
    "session_id",
    "user_id",
    "updated_at",
    "question",
    "answer",
    "attributes",
    "events",
    "masked",
)
# These depend on other turns, so a rule that uses one is worked out when a report is made.
CONTEXT = ("settled", "resumed_next")

ROUTE_MIX = "route"
Expected = Literal["condition", "number", "anything"]


class Rule(Struct, frozen=True):
    """An SQL expression that fills one column."""

    column: str
    sql: str
    place: str  # its key in the config, for messages
    is_users: bool = False
    expects: Expected = "anything"
    null_is_false: bool = True
    names: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    depth: int = 0  # above that of every rule that it uses
    is_late: bool = False
    evidence: frozenset[str] = frozenset()  # what a source must have for this to mean anything
    events: frozenset[str] = frozenset()  # the names that it, or a rule that it uses, looks for
    fingerprint: str = ""
    is_from_pack: bool = False  # though it is checked as a user's is
    is_compared: bool = False  # it is a list of values that other rules compare with each other

    @property
    def rests_on(self) -> set[str]:
        """Whether the next turn resumed this one is known only as far as `resumed` is."""
        return {"resumed" if name == "resumed_next" else name for name in self.names}


class Metric(Struct, frozen=True):
    """Its column is null for a turn outside the denominator."""

    id: str
    kind: Kind
    definition: MetricConfig
    is_users: bool
    column: str | None = None  # None if the pack lacks a signal that it needs
    total_column: str | None = None
    evidence: frozenset[str] = frozenset()
    events: frozenset[str] = frozenset()
    lacks_signal: str | None = None
    is_guardrail: bool = False
    gate: GateRole = GateRole()

    @property
    def better(self) -> Direction | None:
        return self.definition.better

    @property
    def is_route_mix(self) -> bool:
        """Within a route it says nothing, and it is the one thing that is not adjusted for the mix of routes."""
        return self.kind == "share" and self.id == ROUTE_MIX

    @property
    def quantile(self) -> float:
        return self.definition.quantile or 0


class RuleSet(Struct, frozen=True, dict=True):
    pack: str
    rules: dict[str, Rule]  # each after those that it uses
    signals: list[str]
    contracts: list[str]
    metrics: dict[str, Metric]
    events: dict[str, str]  # each name that a rule looks for, and the column that says whether a turn has it
    displays: dict[str, Display]  # by family
    logged_since: dict[str, datetime] = {}  # for a field that the oldest turns do not log

    def metric(self, name: str) -> Metric:
        """By its id, or by the name of one of its values."""
        return self.metrics[family(name, self.metrics)]

    def better(self, name: str) -> Direction | None:
        """A share's direction is that of each of its values, but for `none`, which must move against them."""
        return None if share_value(name, self.metrics) == "none" else self.metric(name).better

    def reads_contracts(self, name: str) -> bool:
        value = self.rules.get(value_column(self.metric(name).id))
        return bool(value and "keeps_contracts" in value.names)

    def used_by(self, column: str) -> list[Rule]:
        """The column's rule, and every rule that it rests on."""
        wanted = {column}
        for name, rule in reversed(self.rules.items()):
            if name in wanted:
                wanted |= rule.names
        return [rule for name, rule in self.rules.items() if name in wanted]

    @property
    def early(self) -> list[Rule]:
        """Those that depend on no other turn."""
        return [rule for rule in self.rules.values() if not rule.is_late]

    def fields_behind(self, column: str) -> set[str]:
        """The fields of a turn that the column's value depends on."""
        return {name for rule in self.used_by(column) for name in rule.names} & {*NARROW_FIELDS, *WIDE_FIELDS}

    @cached_property
    def late_names(self) -> list[str]:
        """Quoted, as SQL has them."""
        return [identifier(column) for column, rule in self.rules.items() if rule.is_late]


def value_column(metric: str) -> str:
    """What the metric measures. DuckDB's names know no case, and a score's may have any."""
    return f"value.{metric.lower()}"


def faults_column(contract: str) -> str:
    return f"faults.{contract}"


def contract_column(name: str) -> str:
    return f"contract.{name}"


def evidence_column(name: str) -> str:
    return f"evidence.{name}"


def definition_of(metric: Metric) -> Definition:
    config = metric.definition
    measures = config.count or config.share or config.mean or config.value or ""
    return Definition(
        metric.kind, config.better, config.unit, config.label, metric.is_users, metric.is_guardrail, measures, config.of
    )


class Contents(Struct, frozen=True):
    known_events: list[str]  # the names that some pack knows
    scores: list[str]
    logged_since: dict[str, datetime]  # for a field that the oldest turns do not log
