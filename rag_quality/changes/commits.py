"""The commits that changed a prompt's text."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from rag_quality.changes.git import HistoryError, Repository, Revision
from rag_quality.changes.prompt_text import decoded, former_name, read_prompt, working_prompt
from rag_quality.config.model import PromptConfig, Settings
from rag_quality.errors import ConfigError
from rag_quality.results.changes import Change, on_routes


class Edit(Struct, frozen=True):
    revision: Revision
    prompt: str
    route: str | None
    diff: str


def commit_changes(settings: Settings) -> list[Change]:
    by_file: dict[Path, dict[str, PromptConfig]] = defaultdict(dict)
    for name, prompt in settings.config.prompts.items():
        by_file[settings.resolve(prompt.file).resolve()][name] = prompt
    by_commit = defaultdict(list)
    branch = settings.config.compare.branch
    repositories: dict[Path, Repository] = {}
    for file, prompts in by_file.items():
        try:
            for name, prompt in prompts.items():
                working_prompt(name, prompt, settings)  # a mistyped name would otherwise look like no changes
            repository = repositories.setdefault(file.parent, Repository(file.parent, branch, settings.file.parent))
            if not (revisions := repository.revisions(file.name)):
                raise HistoryError("it has never been committed")
        except HistoryError as error:
            raise HistoryError(f"cannot read the history of {next(iter(prompts.values())).file}: {error}") from None
        except ConfigError as error:
            raise HistoryError(str(error)) from None
        order = {revision.commit: place for place, revision in enumerate(revisions)}
        for edit in sorted(_edits(revisions, prompts), key=lambda edit: order[edit.revision.commit]):
            by_commit[edit.revision.commit].append(edit)
    return [_change(edits) for edits in by_commit.values()]


def _edits(revisions: list[Revision], prompts: dict[str, PromptConfig]) -> Iterator[Edit]:
    """Works back from the newest, passing over revisions without a readable prompt, and following a constant's name."""
    names = {name: config.constant or config.key for name, config in prompts.items()}
    later: dict[str, tuple[Revision, str]] = {}
    for revision in reversed(revisions):
        for name, config in prompts.items():
            with suppress(ValueError):
                source = decoded(revision.content)
                if name in later and names[name]:
                    names[name] = former_name(source, revision.path, names[name], later[name][1])
                text = read_prompt(source, revision.path, names[name]).text
                if name in later and later[name][1] != text:
                    yield Edit(later[name][0], name, config.route, _diff(name, text, later[name][1]))
                later[name] = revision, text


def _diff(name: str, old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(old.split("\n"), new.split("\n"), name, name, lineterm=""))


def _change(edits: list[Edit]) -> Change:
    revision = edits[0].revision
    change = Change(
        revision.commit[:7],
        revision.at,
        revision.subject,
        "commit",
        prompt=", ".join(edit.prompt for edit in edits),
        commit=revision.commit,
        diff="\n".join(edit.diff for edit in edits),
    )
    return on_routes(change, (edit.route for edit in edits))
