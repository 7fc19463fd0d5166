"""Under GitHub Actions, the gate adds its annotations and step summary by itself."""

import os
import sys
from pathlib import Path

from rag_quality.gate.results import Checked
from rag_quality.render.formats import render
from rag_quality.render.gate import annotations


def tell_github(result: Checked, *, on_stdout: bool) -> None:
    """The runner reads both streams, so annotations stay out of one that holds JSON or XML."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    root = os.environ.get("GITHUB_WORKSPACE", ".")
    for line in annotations(result.gate, lambda file: os.path.relpath(file, root)):
        print(line, file=sys.stdout if on_stdout else sys.stderr)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(render(result, "markdown"))
