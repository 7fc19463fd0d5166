"""A real git repository in the test's folder."""

import os
import subprocess
from pathlib import Path


def git(*arguments, at="2026-01-01T00:00:00Z", written=None):
    environment = os.environ | {
        "GIT_COMMITTER_DATE": at,
        "GIT_AUTHOR_DATE": written or at,
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    identity = ("-c", "user.name=tester", "-c", "user.email=tester@example.invalid", "-c", "init.defaultBranch=main")
    return subprocess.run(
        ["git", *identity, *arguments], env=environment, check=True, capture_output=True, text=True
    ).stdout


def commit(subject, day, files, **dates):
    """Commits on that day of November 2026, and returns the short hash."""
    if not Path(".git").exists():
        git("init")
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
        git("add", name)
    git("commit", "--allow-empty", "-m", subject, at=f"2026-11-{day:02}T00:00:00Z", **dates)
    return git("rev-parse", "HEAD")[:7]
