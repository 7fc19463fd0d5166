"""The changes that people record under `[[changes]]` in the config."""

import re

from msgspec.structs import replace

from rag_quality.config.model import Settings
from rag_quality.config.units import parse_moment
from rag_quality.errors import ConfigError
from rag_quality.results.changes import Change, on_routes, with_distinct_ids


def with_marks(commits: list[Change] | None, settings: Settings) -> list[Change]:
    """The marks, and the commits at the times when they really went live. None: the commits cannot be known."""
    changes, marks = {change.id: change for change in commits or ()}, []
    for mark in settings.config.changes:
        at = parse_moment(mark.at.text, settings.config.timezone)
        found = [change for change in changes.values() if mark.commit and change.answers_to(mark.commit)]
        if found:
            live = replace(found[0], at=at)
            changes[live.id] = on_routes(live, [mark.route]) if mark.route else live
        elif mark.commit and commits is not None and settings.config.prompts:
            raise ConfigError(
                f"changes: the commit {mark.commit} changed no prompt on this branch; "
                "`rag-quality changes` lists those that did, by their merge if they came in one"
            )
        else:
            name = mark.commit[:7].lower() if mark.commit else _slug(mark.label or "")
            marks.append(on_routes(Change(name, at, mark.label or name, "mark", commit=mark.commit), [mark.route]))
    return with_distinct_ids([*changes.values(), *marks])


def _slug(label: str) -> str:
    return re.sub(r"[\W_]+", "-", label.lower()).strip("-") or "mark"
