"""Prompt contracts: the markers that each prompt in the working tree must, or must not, have."""

import os
from collections.abc import Iterator

from rag_quality.changes.prompt_text import working_prompt
from rag_quality.config.model import PromptConfig, Settings, as_list
from rag_quality.errors import ConfigError
from rag_quality.gate.results import error_check
from rag_quality.messages import Note
from rag_quality.results.checks import Check


def prompt_checks(settings: Settings, *, required: bool = False) -> list[Check]:
    if required and not settings.config.prompts:
        raise ConfigError(f"there is nothing to check: {settings.file} has no [prompts]")
    checks: list[Check] = []
    for name, config in settings.config.prompts.items():
        try:
            checks += _checks(name, config, settings)
        except ConfigError as error:
            checks.append(error_check(error, f"prompt {name}"))
    return checks


def _checks(name: str, config: PromptConfig, settings: Settings) -> Iterator[Check]:
    prompt, source = working_prompt(name, config, settings)
    file = os.path.relpath(settings.resolve(config.file))
    required, forbidden = as_list(config.must_contain), as_list(config.must_not_contain)
    # A marker may be a placeholder, or come from another constant that the prompt takes in.
    present = {marker for marker in (*required, *forbidden) if marker in prompt.text or marker in prompt.written}
    faults = [("check.prompt_lacks", marker, prompt.line) for marker in required if marker not in present]
    faults += [
        ("check.prompt_has", marker, _line_of(marker, source, prompt.line)) for marker in forbidden if marker in present
    ]
    for key, marker, line in faults:
        message = Note(key, prompt=name, marker=marker, file=file, line=line)
        yield Check("prompt", f"prompt {name}", "fail", message, file=file, line=line, detail=marker)
    if not faults:
        count = len(required) + len(forbidden)
        message = Note("check.prompt_kept" if count else "check.prompt_found", file=file, line=prompt.line, count=count)
        yield Check("prompt", f"prompt {name}", "pass", message, file=file, line=prompt.line)


def _line_of(marker: str, source: str, start: int) -> int:
    """Where it is first written from the prompt's start on, or else before it."""
    lines = list(enumerate(source.split("\n"), 1))
    first = marker.partition("\n")[0]
    return next((number for number, line in lines[start - 1 :] + lines[: start - 1] if first in line), start)
