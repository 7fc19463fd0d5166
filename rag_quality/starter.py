"""Writes a first config from what a source and the repository hold."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rag_quality.changes.git import HistoryError, Repository
from rag_quality.changes.prompt_text import DATA, SCRIPTS, constants_in, decoded
from rag_quality.config.appending import toml_string
from rag_quality.config.locations import is_url, variable_holding
from rag_quality.config.model import Settings
from rag_quality.ingest.mapping import stored_mappings
from rag_quality.measure.history import History
from rag_quality.measure.logged import event_names, found_fields
from rag_quality.sqltext import literal

MOST_EVENTS, MOST_PROMPTS, MOST_COLUMNS = 15, 20, 40
SHORTEST_PROMPT, LARGEST_FILE = 20, 10**6
WHOLE_FILES = (".txt", ".md", ".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".mustache", ".hbs")
# A signal, and what the name of an event that shows it might hold.
SIGNALS = {
    "hitl_recovery": "hitl|hand.?off|clarif|escalat|ask_?user|human",
    "resumed": "resum",
    "retried": "retry|rewrite",
    "corrected": "correct",
    "grounding_warning": "ground|hallucin",
}
WANTED = {
    "started_at": "needed: each turn's time",
    "id": "without it, a row that changes counts as another turn",
    "session_id": "the conversation; without it, intervals are too narrow",
    "status": "without it, a turn failed only if it has an error",
    "route": "so that a prompt is judged on its own turns",
    "question": "for `patterns`",
    "answer": "for contracts",
    "events": "for hand-offs and retries",
}


def starter_config(location: str, settings: Settings, history: History | None) -> str:
    """Without a history, the source could not be read for want of a mapping."""
    folder, scope = settings.file.parent, history.everything if history else None
    events = [(event.name, event.turns) for event in event_names(scope) if event.name] if scope else []
    mappings = stored_mappings(history.store) if history else []
    doubts = {doubt.field: doubt for mapping in mappings for doubt in mapping.doubts}
    mapped = {field: column for mapping in mappings for field, column in mapping.recognised.items()}
    taken = {column.name for mapping in mappings for columns in mapping.fields.values() for column in columns}
    environment = Environment(
        loader=PackageLoader("rag_quality.reports", "."), undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "toml": toml_string,
        "sql": literal,
        "line": lambda text: ascii(text) if not str(text).isprintable() else text,
    }
    return (
        environment.get_template("config.toml.jinja").render(
            source=_source(location, folder),
            table=settings.config.source.table,
            pack=scope.rules.pack if scope and "known_events" in scope.overview.evidence else None,
            unfound={field: use for field, use in _unfound(history).items() if field not in doubts},
            others=list(dict.fromkeys(name for mapping in mappings for name in mapping.others if name not in taken))[
                :MOST_COLUMNS
            ],
            mapped={field: column.setting for field, column in mapped.items()},
            doubts=list(doubts.values()),
            events=events[:MOST_EVENTS],
            signals={
                signal: next((name for name, _ in events if re.search(hint, name, re.IGNORECASE)), "…")
                for signal, hint in SIGNALS.items()
            },
            routes=[route for route in history.routes if route != "unknown"] if history else [],
            prompts=_named(islice(_prompts(folder), MOST_PROMPTS)),
        )
        + "\n"
    )


def _unfound(history: History | None) -> dict[str, str]:
    if not history:
        return WANTED
    found = found_fields(history)
    return {field: use for field, use in WANTED.items() if not found.get(field, True)}


def _source(location: str, folder: Path) -> tuple[str, str] | None:
    """A key of `[source]` and its value. A URL that may hold a secret is left to the environment."""
    if location == "-":
        return None
    if not is_url(location):
        return "path", os.path.relpath(location, folder)
    variable = variable_holding(location)
    if variable or re.search(r"://[^/]*:.*@|\?", location):
        return "url_env", variable or "DATABASE_URL"
    return "url", location


def _prompts(folder: Path) -> Iterator[tuple[str, str | None]]:
    """Each likely prompt's file and constant."""
    try:
        files = Repository(folder, "HEAD").files_that_mention("prompt")
    except HistoryError:
        return
    for file in files:
        suffix, is_named_so = Path(file).suffix.lower(), "prompt" in file.lower()
        with suppress(OSError, ValueError):
            if (
                re.search(r"(^|[/._])(tests?|spec|node_modules|docs)[/._]", file)
                or (folder / file).stat().st_size > LARGEST_FILE
            ):
                continue
            if suffix in WHOLE_FILES and is_named_so:
                yield file, None
            elif suffix in (".py", *SCRIPTS) or (suffix in DATA and is_named_so):
                constants = constants_in(decoded((folder / file).read_bytes()), suffix)
                for name, read in constants.items():
                    is_leaf = not any(other.startswith(f"{name}.") for other in constants)
                    if (
                        is_leaf
                        and (is_named_so or "prompt" in name.lower())
                        and (prompt := read())
                        and len(prompt.text) >= SHORTEST_PROMPT
                    ):
                        yield file, name


def _named(prompts: Iterator[tuple[str, str | None]]) -> dict[str, tuple[str, str | None]]:
    named: dict[str, tuple[str, str | None]] = {}
    for file, constant in prompts:
        words = re.sub("system|prompts?", "", (constant or Path(file).stem).lower())
        name = re.sub("[^a-z0-9]+", "_", words).strip("_") or "main"
        named[name if name not in named else f"{name}_{len(named) + 1}"] = file, constant
    return named
