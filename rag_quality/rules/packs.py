"""The built-in rules. A pack says how one application's events give the signals."""

from functools import cache
from importlib.resources import files

from rag_quality.config.loading import parse_toml
from rag_quality.config.model import RulesConfig

PROMPT_LOG = "prompt-log"
PACK_NAMES = ("standard", "welfare-ai", PROMPT_LOG)
PROMPT_LOG_NOTE = "note.prompt_log"  # among the notes of each part that was read as one


class Pack(RulesConfig, frozen=True):
    events: list[str] = []  # the names by which the pack is recognised
    private: str = "false"  # SQL over `event`: whose attributes are never stored


@cache
def load_pack(name: str) -> Pack:
    return parse_toml((files("rag_quality.rules") / "builtin" / f"{name}.toml").read_text(encoding="utf-8"), Pack)


def is_private_event() -> str:
    """Every pack's, whichever is in use: no wrong guess at the pack can then store personal data."""
    return " or ".join(f"({load_pack(name).private})" for name in PACK_NAMES)
