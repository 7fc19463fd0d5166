"""Makes the git history of the simulated agent's prompts."""

import os
import subprocess
import tomllib
from importlib.resources import files
from pathlib import Path

from rag_quality.errors import RagQualityError, first_line
from rag_quality.simulator.scenarios import Plan


def write_prompt_history(folder: Path, plan: Plan) -> None:
    """Commit `src/prompts.ts` once for each release, dated when the release starts."""
    edits = tomllib.loads((files("rag_quality.simulator") / "prompts.toml").read_text(encoding="utf-8"))
    (folder / "src").mkdir(parents=True)
    _git(folder, "", "init", "--quiet", "--initial-branch", "main")
    prompts: dict[str, str] = {}
    for release in plan.releases:
        prompts |= edits[release.name]
        subject, date = prompts.pop("subject"), plan.start_of(release).isoformat()
        constants = (f"export const {name}_SYSTEM_PROMPT = `{text}`;\n" for name, text in prompts.items())
        (folder / "src/prompts.ts").write_text("\n".join(constants), encoding="utf-8")
        _git(folder, date, "add", "src")
        _git(folder, date, "commit", "--quiet", "--message", subject)


def _git(folder: Path, date: str, *arguments: str) -> None:
    """The user's own git settings, such as signing and hooks, have no say."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    for role in ("GIT_AUTHOR", "GIT_COMMITTER"):
        environment |= {f"{role}_NAME": "simulator", f"{role}_EMAIL": "simulator@example.invalid", f"{role}_DATE": date}
    try:
        subprocess.run(["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise RagQualityError(f"the sample prompt history needs git: {first_line(error)}") from None
