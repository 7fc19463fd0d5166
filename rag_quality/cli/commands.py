"""The commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rag_quality.cli.options import OutputOptions, PeriodOptions, ProjectOptions, ReadingOptions, Sources
from rag_quality.errors import UsageError

if TYPE_CHECKING:
    from rag_quality.cli.output import Output


def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")] = Path("rag-quality-demo"),
) -> None:
    """Make a sample project and report on it."""
    from rag_quality.cli.messages import tell
    from rag_quality.simulator.demo import make_demo, next_steps

    config = make_demo(folder)
    _output(OutputOptions()).show(ProjectOptions(config).open().report())
    tell(next_steps(folder))


def ingest(project: ProjectOptions, output: OutputOptions, sources: Sources = None) -> None:
    """Add new and changed turns to the store.

    Example: rag-quality ingest "$DATABASE_URL"
    """
    from rag_quality.cli.messages import tell

    shown = _output(output)
    outcome = project.open().ingest(*sources or ())
    for line in outcome.reject_lines():
        tell(line)
    shown.show(outcome)


def report(
    period: PeriodOptions,
    output: OutputOptions,
    project: ReadingOptions,
    sources: Sources = None,
    by: Annotated[str | None, Option(metavar="DIMENSION", help="route, model, tier, day, week or any signal.")] = None,
) -> None:
    """Show the metrics for a period.

    Example: rag-quality report traces.jsonl --last 7d --by day
    """
    _output(output).show(project.open().report(*sources or (), by=by, **period.filters()))


def traces(
    period: PeriodOptions,
    output: OutputOptions,
    project: ReadingOptions,
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="METRIC SOURCE", help="A metric, signal or contract.NAME, then any sources.", show_default=False
        ),
    ] = None,
    turn_id: Annotated[str | None, Option("--id", metavar="ID", help="One turn's timeline; give no METRIC.")] = None,
    invert: Annotated[bool, Option("--not", help="The turns of the denominator that are not counted.")] = False,
    limit: Annotated[int, Option(min=0, max=10**9, metavar="N", help="At most this many; 0 lists all.")] = 20,
) -> None:
    """List the turns behind a number, or show one turn.

    Example: rag-quality traces format_compliance --not --route SEARCH
    """
    shown = _output(output)
    if turn_id is not None:
        shown.show(project.open().trace(turn_id, *names or ()))
    elif names:
        shown.show(project.open().traces(*names, invert=invert, limit=limit, **period.filters()))
    else:
        raise UsageError("name a metric, as in `rag-quality traces hitl`, or a turn with --id")


def rules(period: PeriodOptions, output: OutputOptions, project: ReadingOptions, sources: Sources = None) -> None:
    """Show each signal's matches, and the events that no rule reads.

    Example: rag-quality rules --last 7d
    """
    _output(output).show(project.open().rules(*sources or (), **period.filters()))


def sql(
    output: OutputOptions,
    project: ReadingOptions,
    query: Annotated[str, Argument(metavar="QUERY", help="The tables are turns, facts and rejects.")],
    sources: Sources = None,
) -> None:
    """Run read-only SQL on the store.

    Example: rag-quality sql "select route, count(*) from turns group by all"
    """
    _output(output).show(project.open().sql_rows(query, *sources or ()))


def _output(options: OutputOptions) -> "Output":
    from rag_quality.cli.output import Output

    return Output(options)


COMMANDS = (demo, ingest, report, traces, rules, sql)
