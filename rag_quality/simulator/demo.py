"""The sample project."""

import shlex
import shutil
import sysconfig
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

from rag_quality.config.loading import CONFIG_NAME
from rag_quality.errors import UsageError
from rag_quality.simulator.prompt_history import write_prompt_history
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces

DAYS = 56


def demo_config() -> str:
    return (files("rag_quality.simulator") / "demo-config.toml").read_text(encoding="utf-8")


def make_demo(folder: Path) -> Path:
    """Return its config. An earlier demo in the folder is kept as it is, with any edits."""
    config, text = folder / CONFIG_NAME, demo_config()
    if config.is_file() and config.read_bytes().startswith(text.encode().partition(b"\n")[0]):
        return config
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder; name another for the demo")
    # The last conversation runs on for a while, and must not reach into the future.
    end = (datetime.now(UTC) - timedelta(hours=1)).replace(hour=0, minute=0, second=0, microsecond=0)
    plan = Plan(days=DAYS, seed=2, guardrails=True, start=end - timedelta(days=DAYS))
    write_prompt_history(folder, plan)
    write_traces(folder / "traces.jsonl", plan, "standard")
    config.write_text(text, encoding="utf-8")
    return config


def next_steps(folder: Path) -> str:
    commands = (
        *([] if shutil.which("rag-quality") else [f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"']),
        f"cd {shlex.quote(str(folder))}",
        "rag-quality compare",
        "rag-quality check",
        "rag-quality guardrails",
        "rag-quality report --week last -o weekly.html",
        "rag-quality report --last 7d --by day",
        "rag-quality traces format_compliance --not --route SEARCH",
        "rag-quality rules",
    )
    return "\nThose were simulated traces. Try next:" + "".join(f"\n  {command}" for command in commands)
