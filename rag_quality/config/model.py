"""The shape of `rag-quality.toml`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from rag_quality.config.units import Amount, Duration, Lifetime, Limit, Moment, Zone

Direction = Literal["higher", "lower"]
Texts = str | list[str]


def as_list(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


class EventsConfig(Struct, frozen=True):
    """Events that have a row each. A column is named only if it has no usual name."""

    table: str | None = None
    turn_id: str | None = None
    name: str | None = None
    at: str | None = None


class SourceConfig(Struct, frozen=True):
    url: str | None = None
    url_env: str | None = None
    path: Texts = []
    table: str | None = None
    timezone: Zone | None = None
    columns: dict[str, str] = {}
    events: EventsConfig = EventsConfig()
    day_first: bool | None = None
    decimal_mark: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.url, self.url_env, self.path))) > 1:
            raise ValueError("give only one of url, url_env and path")


class MetricConfig(Struct, frozen=True):
    count: str | None = None
    share: str | None = None
    mean: str | None = None
    quantile: Annotated[float, Meta(gt=0, lt=1)] | None = None
    value: str | None = None
    of: str = "true"
    total: str | None = None
    better: Direction | None = None
    include_running: bool = False
    shown_if: str | None = None
    unit: str = ""
    label: str | None = None

    def __post_init__(self) -> None:
        if sum(kind is not None for kind in (self.count, self.share, self.mean, self.quantile)) != 1:
            raise ValueError("give exactly one of count, share, mean and quantile")
        if (self.quantile is None) != (self.value is None):
            raise ValueError("quantile and value go together")
        if self.total is not None and self.count is None:
            raise ValueError("total goes with count")


class ContractConfig(Struct, frozen=True):
    applies: str = "true"
    starts_with: Texts = []
    contains: Texts = []
    matches: Texts = []
    never_matches: Texts = []
    json_schema: str | dict[str, Any] | None = None

    def __post_init__(self) -> None:
        demands = (self.starts_with, self.contains, self.matches, self.never_matches)
        if not any(demands) and self.json_schema is None and self.applies != "false":
            raise ValueError("give at least one of starts_with, contains, matches, never_matches and json_schema")


class PromptConfig(Struct, frozen=True):
    file: str
    constant: str | None = None
    key: str | None = None  # the same as constant, for a YAML, JSON or TOML file
    route: str | None = None
    must_contain: Texts = []
    must_not_contain: Texts = []

    def __post_init__(self) -> None:
        if self.constant and self.key:
            raise ValueError("give only one of constant and key")
        if "" in (*as_list(self.must_contain), *as_list(self.must_not_contain)):
            raise ValueError("a marker is empty")


class ChangeConfig(Struct, frozen=True):
    at: Moment
    label: str | None = None
    route: str | None = None
    commit: Annotated[str, Meta(pattern="^[0-9a-fA-F]{4,64}$")] | None = None

    def __post_init__(self) -> None:
        if not self.label and not self.commit:
            raise ValueError("give a label, or a commit")


class CompareConfig(Struct, frozen=True):
    window: Duration = Duration(days=14)
    settle: Duration = Duration()
    primary: list[str] | None = None
    margin: Amount = Amount("10pt")
    branch: Annotated[str, Meta(pattern="^[^-]")] = "HEAD"

    def __post_init__(self) -> None:
        if not self.window:
            raise ValueError("window must be longer than zero")
        if self.margin.unit not in ("pt", "%") or not 0 < self.margin.number <= 100:
            raise ValueError("margin is in points, above 0 and up to 100, as in '10pt'")

    @property
    def margin_share(self) -> float:
        return float(self.margin.number) / 100


class RouteGate(Struct, frozen=True):
    limits: dict[str, Limit] = {}


class GateConfig(RouteGate, frozen=True):
    routes: dict[str, RouteGate] = {}
    tolerance: dict[str, Amount] = {}
    accept: list[str] = []
    min_turns: Annotated[int, Meta(ge=1)] = 30
    max_age: Duration = Duration(days=3)


class PermissionsConfig(Struct, frozen=True):
    allowed_tools: list[str] | None = None
    blocked_tools: list[str] = []
    needs_approval: list[str] = []
    max_tool_calls: Annotated[int, Meta(ge=0)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    max_cost_usd: Annotated[float, Meta(gt=0)] | None = None
    max_duration: Duration | None = None


class Criterion(Struct, frozen=True):
    threshold: float | None = None
    weight: Annotated[float, Meta(ge=0)] = 1


class JudgeConfig(Struct, frozen=True):
    pass_score: float | None = None
    criteria: dict[str, Criterion] = {}
    labels: str | None = None

    def __post_init__(self) -> None:
        if self.criteria and not any(criterion.weight for criterion in self.criteria.values()):
            raise ValueError("at least one criterion needs a weight above zero")


class ScoreConfig(Struct, frozen=True):
    better: Direction | None = None


class RetentionConfig(Struct, frozen=True):
    text: Lifetime | None = None
    turns: Lifetime | None = None


class LanguageModelConfig(Struct, frozen=True):
    url: str | None = None
    model: str | None = None
    api_key_env: str | None = None
    timeout: Duration = Duration(seconds=120)
    max_calls: Annotated[int, Meta(ge=1)] = 30
    batch: Annotated[int, Meta(ge=2)] = 100

    def __post_init__(self) -> None:
        if bool(self.url) != bool(self.model):
            raise ValueError("url and model go together")
        if not self.timeout:
            raise ValueError("timeout must be longer than zero")


class DecisionConfig(Struct, frozen=True):
    """What a person made of the pattern that holds this question."""

    at: Moment
    question: str
    status: Literal["adopted", "dismissed"]
    command: str | None = None
    per_week: Annotated[float, Meta(ge=0)] = 0


class PatternsConfig(Struct, frozen=True):
    model: str | None = None
    llm: LanguageModelConfig = LanguageModelConfig()
    decisions: list[DecisionConfig] = []


class RulesConfig(Struct, frozen=True):
    """What a pack and a user's config have in common."""

    signals: dict[str, str] = {}
    metrics: dict[str, MetricConfig] = {}
    contracts: dict[str, ContractConfig] = {}


class Config(RulesConfig, frozen=True):
    pack: Literal["welfare-ai", "standard", "prompt-log"] | None = None
    timezone: Zone = field(default_factory=lambda: Zone("UTC"))
    store: str = ".rag-quality/traces.duckdb"
    lock_timeout: Duration = Duration(seconds=60)
    memory_limit: Annotated[str, Meta(pattern=r"^\d+(\.\d+)? ?[MG]B$")] = "500MB"
    source: SourceConfig = SourceConfig()
    prompts: dict[str, PromptConfig] = {}
    changes: list[ChangeConfig] = []
    compare: CompareConfig = CompareConfig()
    gate: GateConfig = GateConfig()
    permissions: PermissionsConfig = PermissionsConfig()
    judge: JudgeConfig = JudgeConfig()
    scores: dict[str, ScoreConfig] = {}
    retention: RetentionConfig = RetentionConfig()
    patterns: PatternsConfig = PatternsConfig()


class Settings(Struct, frozen=True):
    """A config, and the file that its paths are relative to (which need not exist)."""

    config: Config
    file: Path

    def resolve(self, path: str) -> Path:
        return self.file.parent / Path(path).expanduser()
