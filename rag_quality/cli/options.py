"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from rag_quality.api import Project
    from rag_quality.config.selection import Filters

Sources = Annotated[
    list[str] | None,
    Argument(metavar="SOURCE", help="A file, folder, glob, - or database URL.", show_default=False),
]
Format = Literal["terminal", "json", "markdown", "csv", "html", "junit"]
Baseline = Annotated[str | None, Option(metavar="SOURCE", help="The test run to compare with, case by case.")]


@dataclass(frozen=True)
class ProjectOptions:
    config: Annotated[Path | None, Option(metavar="FILE", help="Default: rag-quality.toml, here or above.")] = None
    store: Annotated[Path | None, Option(metavar="FILE", help="The DuckDB file to use.")] = None

    def open(self, sync: bool = True) -> "Project":
        from rag_quality.api import Listener, Project
        from rag_quality.cli.messages import progress, tell

        return Project(self.config, store=self.store, sync=sync, listener=Listener(tell, progress))


@dataclass(frozen=True)
class ReadingOptions(ProjectOptions):
    no_sync: Annotated[bool, Option("--no-sync", help="Do not catch up with the configured source first.")] = False

    def open(self, sync: bool = True) -> "Project":
        return super().open(sync and not self.no_sync)


@dataclass(frozen=True)
class PeriodOptions:
    since: Annotated[str | None, Option(metavar="TIME", help="From this time on.")] = None
    until: Annotated[str | None, Option(metavar="TIME", help="Up to, not including, this time.")] = None
    last: Annotated[str | None, Option(metavar="7d", help="Counting back from now, or from --as-of.")] = None
    week: Annotated[str | None, Option(metavar="2026-W45|last", help="One ISO week.")] = None
    as_of: Annotated[str | None, Option(metavar="TIME", help="Act as if it were then.")] = None
    route: Annotated[str | None, Option(metavar="NAME", help="Only this route's turns.")] = None

    def filters(self) -> "Filters":
        return {
            "since": self.since,
            "until": self.until,
            "last": self.last,
            "week": self.week,
            "as_of": self.as_of,
            "route": self.route,
        }


def _format_option(more: str = "") -> Any:
    return Option(metavar=f"terminal|json|markdown|csv{more}", help="What to print. Default: terminal.")


@dataclass(frozen=True)
class OutputOptions:
    format: Annotated[Format | None, _format_option()] = None
    output: Annotated[
        list[str] | None,
        Option("--output", "-o", metavar="FILE", help="Also write this; the extension picks the format."),
    ] = None


@dataclass(frozen=True)
class PageOptions(OutputOptions):
    format: Annotated[Format | None, _format_option("|html")] = None
    lang: Annotated[Literal["en", "ko"], Option(help="The report's language.")] = "en"
    examples: Annotated[
        bool,
        Option("--examples", help="Add masked questions and answers: the cases that broke, or examples in the HTML."),
    ] = False
    no_script: Annotated[bool, Option("--no-script", help="HTML without charts or any script, for mail.")] = False
    notify: Annotated[bool, Option("--notify", help="Post the findings to $RAG_QUALITY_WEBHOOK_URL.")] = False


@dataclass(frozen=True)
class GateOptions(PageOptions):
    format: Annotated[Format | None, _format_option("|html|junit")] = None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer each field of a dataclass parameter as an option, and hands the command the dataclass."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: found.annotation for name, found in parameters.items() if is_dataclass(found.annotation)
    }
    shared = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for group in groups.values()
        for field in fields(group)
    ]

    @wraps(command)
    def spread(**values: Any) -> None:
        built = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**built, **values)

    flat = [found for name, found in parameters.items() if name not in groups] + shared
    spread.__dict__["__signature__"] = inspect.Signature(flat)
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return spread
