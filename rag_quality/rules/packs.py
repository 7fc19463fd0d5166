"""The built-in rules. A pack says how one application's events give the signals."""

from functools import cache
from importlib.resources import files

from msgspec import Struct

from rag_quality.config.loading import parse_toml
from rag_quality.config.model import ContractConfig, MetricConfig
from rag_quality.config.units import Amount
from rag_quality.results.display import Display

PROMPT_LOG = "prompt-log"
PACK_NAMES = ("standard", "welfare-ai", PROMPT_LOG)


class GateRole(Struct, frozen=True):
    """What a built-in metric is to the gate. A user's metric of the same name takes this over."""

    primary: bool = False  # unless compare.primary is set
    vital: bool = False  # an agent does not work at all if most turns count
    quality: bool = False  # it says something about the answers themselves
    tolerance: Amount | None = None
    floor: Amount | None = None  # the default tolerance is never less than this


class PackMetric(MetricConfig, frozen=True):
    gate: GateRole = GateRole()
    display: Display | None = None  # none for a member of a family, such as model_failure.timeout


class Pack(Struct, frozen=True):
    signals: dict[str, str] = {}
    metrics: dict[str, PackMetric] = {}
    families: dict[str, Display] = {}  # for metrics that are written from the config or the traces
    contracts: dict[str, ContractConfig] = {}
    events: list[str] = []  # the names by which the pack is recognised
    compared: list[str] = []  # signals that list values to compare with each other, which masking may make alike
    private: str = "false"  # SQL over `event`: whose attributes are never stored

    @property
    def displays(self) -> dict[str, Display]:
        return {name: metric.display for name, metric in self.metrics.items() if metric.display} | self.families


@cache
def load_pack(name: str) -> Pack:
    return parse_toml((files("rag_quality.rules") / "builtin" / f"{name}.toml").read_text(encoding="utf-8"), Pack)


def is_private_event() -> str:
    """Every pack's, whichever is in use: no wrong guess at the pack can then store personal data."""
    return " or ".join(f"({load_pack(name).private})" for name in PACK_NAMES)
