"""The commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from rag_quality.cli.options import (
    Baseline,
    GateOptions,
    OutputOptions,
    PageOptions,
    PeriodOptions,
    ProjectOptions,
    ReadingOptions,
    Sources,
)
from rag_quality.errors import RagQualityError, UsageError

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


def init(
    source: Annotated[str, Argument(metavar="SOURCE", help="A file, folder, glob or database URL.")],
    config: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("rag-quality.toml"),
    table: Annotated[str | None, Option(metavar="NAME", help="The table of traces, if there are several.")] = None,
) -> None:
    """Look at a source, and write a commented config for it.

    Example: rag-quality init "$DATABASE_URL"
    """
    from rag_quality.api import Listener, Project
    from rag_quality.cli.messages import progress, tell

    _output(OutputOptions()).show(Project.init(source, config, table=table, listener=Listener(tell, progress)))
    tell(f"Wrote {config}. Fill in its signals and prompts, then run `rag-quality report`.")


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
    output: PageOptions,
    project: ReadingOptions,
    sources: Sources = None,
    by: Annotated[str | None, Option(metavar="DIMENSION", help="route, model, tier, day, week or any signal.")] = None,
) -> None:
    """Show a period's metrics, and each prompt change in it.

    Example: rag-quality report traces.jsonl --last 7d --by day
    """
    shown, opened = _output(output, takes_folders=True), project.open()
    if shown.folders:
        shown.keep_weeks(opened.weekly(*sources or (), details=shown.page_depth, **period.filters()))
    if not shown.is_only_folders:
        shown.show(opened.report(*sources or (), by=by, details=shown.depth, **period.filters()))


def compare(
    period: PeriodOptions,
    output: PageOptions,
    project: ReadingOptions,
    sources: Sources = None,
    change: Annotated[str | None, Option(metavar="ID", help="Default: the newest change.")] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="Before and after this moment.")] = None,
    versions: Annotated[tuple[str, str] | None, Option(metavar="A B", help="Two prompt versions.")] = None,
    baseline: Baseline = None,
) -> None:
    """Go into one change in depth.

    Example: rag-quality compare --change b40b348
    """
    shown = _output(output)
    shown.show(
        project.open().compare(
            *sources or (),
            change=change,
            at=at,
            versions=versions,
            baseline=baseline,
            details=shown.depth,
            examples=output.examples,
            **period.filters(),
        )
    )


def changes(
    period: PeriodOptions,
    output: OutputOptions,
    project: ReadingOptions,
    sources: Sources = None,
    diff: Annotated[bool, Option("--diff", help="Show each prompt's diff.")] = False,
) -> None:
    """List the known changes.

    Example: rag-quality changes --last 30d --diff
    """
    _output(output, diffs=diff).show(project.open().changes(*sources or (), **period.filters()))


def mark(
    project: ProjectOptions,
    label: Annotated[str, Argument(metavar="LABEL", help="What changed.")],
    at: Annotated[str | None, Option(metavar="TIME", help="Default: now.")] = None,
    route: Annotated[str | None, Option(metavar="NAME", help="Default: all traffic.")] = None,
    commit: Annotated[str | None, Option(metavar="HASH", help="The prompt commit that went live then.")] = None,
) -> None:
    """Record a deploy, or any other change, in the config.

    Example: rag-quality mark "new reranker" --route SEARCH
    """
    from rag_quality.cli.messages import tell

    opened = project.open()
    marked = opened.mark(label, at=at, route=route, commit=commit)
    tell(f"Recorded {marked.id} at {marked.start.isoformat()} in {opened.settings.file}")


def check(
    period: PeriodOptions,
    output: GateOptions,
    project: ReadingOptions,
    sources: Sources = None,
    baseline: Baseline = None,
    prompts_only: Annotated[bool, Option("--prompts-only", help="Only the prompt contracts; needs no traces.")] = False,
    report_only: Annotated[
        bool, Option("--report-only", help="Exit 0 even if the gate fails, but not on an error.")
    ] = False,
    allow_inconclusive: Annotated[bool, Option("--allow-inconclusive", help="Exit 0 in place of 3.")] = False,
) -> None:
    """The CI gate. Exits 0 pass, 1 fail, 2 error, 3 inconclusive.

    Example: rag-quality check pr.jsonl --baseline main.jsonl -o junit.xml
    """
    from rag_quality.cli.github import tell_github
    from rag_quality.cli.messages import tell
    from rag_quality.gate.results import Checked, error_check, gate_of

    shown = _output(output, forgives_inconclusive=allow_inconclusive or report_only)
    try:
        result = project.open().check(
            *sources or (),
            baseline=baseline,
            details=shown.depth,
            examples=output.examples,
            prompts_only=prompts_only,
            **period.filters(),
        )
    except RagQualityError as error:  # in the config; the files that CI collects must still say so
        result = Checked(gate_of([error_check(error)]))
    for found in result.gate.checks:
        if found.status == "error":
            tell(f"Error: {found.message}")
    tell_github(result, on_stdout=output.format in (None, "terminal"))
    shown.show(result)
    codes = {
        "pass": 0,
        "fail": 0 if report_only else 1,
        "error": 2,
        "inconclusive": 0 if report_only or allow_inconclusive else 3,
    }
    raise Exit(codes[result.gate.outcome])


def guardrails(
    period: PeriodOptions,
    output: PageOptions,
    project: ReadingOptions,
    sources: Sources = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="People's verdicts: a CSV of turn id and verdict.")
    ] = None,
    sample: Annotated[int | None, Option(min=1, metavar="N", help="In place of the report, N turns to label.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For --sample.")] = 0,
) -> None:
    """Show which guardrails hold, and whether the judge can be trusted.

    Example: rag-quality guardrails --sample 50 -o to-label.csv
    """
    if sample is None:
        shown = _output(output)
        shown.show(project.open().guardrails(*sources or (), labels=labels, details=shown.depth, **period.filters()))
    elif taken := [name for name in output.output or () if Path(name).is_file()]:
        raise UsageError(f"{taken[0]} exists and may hold labels, so it is left alone")
    else:
        shown = _output(OutputOptions(output.format or "csv", output.output))
        shown.show(project.open().sample(*sources or (), size=sample, seed=seed, labels=labels, **period.filters()))


def patterns(
    period: PeriodOptions,
    output: OutputOptions,
    project: ReadingOptions,
    sources: Sources = None,
    where: Annotated[str | None, Option(metavar="SIGNAL", help="Only the turns of this signal or metric.")] = None,
    notify: Annotated[bool, Option("--notify", help="Post new patterns to $RAG_QUALITY_WEBHOOK_URL.")] = False,
    adopt: Annotated[str | None, Option(metavar="ID", help="Record that you acted on this pattern.")] = None,
    command: Annotated[str | None, Option(metavar="/NAME", help="With --adopt: the command that you built.")] = None,
    dismiss: Annotated[str | None, Option(metavar="ID", help="Stop showing this pattern.")] = None,
) -> None:
    """Find the questions that recur, by default in the last 7 days.

    Example: rag-quality patterns --where hitl
    """
    from rag_quality.cli import output as outputs
    from rag_quality.cli.messages import tell
    from rag_quality.render.patterns import announcement
    from rag_quality.render.slack import message

    if (adopt and dismiss) or (command and not adopt):
        raise UsageError("give --adopt, with or without --command, or else --dismiss")
    if notify:
        outputs.webhook_address()
    shown, opened = _output(output), project.open()
    found = opened.patterns(*sources or (), where=where, **period.filters())
    if chosen := adopt or dismiss:
        pattern = opened.decide(found, chosen, "adopted" if adopt else "dismissed", command)
        tell(f"Recorded “{pattern.label}” as {'adopted' if adopt else 'dismissed'} in {opened.settings.file}")
        return
    shown.show(found)
    if notify and not opened.announce(found, lambda new: outputs.notify(message(announcement(new)))):
        tell("No pattern is new, so nothing was posted.")


def hook(
    log: Annotated[str | None, Argument(metavar="LOG", help="Default: .rag-quality/prompts.jsonl.")] = None,
) -> None:
    """Log a masked prompt, as a UserPromptSubmit hook. Always exits 0."""
    from rag_quality.patterns.hook import serve

    serve([log] if log else [])


def prune(
    output: OutputOptions,
    project: ProjectOptions,
    older_than: Annotated[str | None, Option(metavar="30d", help="Default: as [retention] says.")] = None,
    before: Annotated[str | None, Option(metavar="TIME", help="In place of --older-than.")] = None,
    user: Annotated[str | None, Option(metavar="ID", help="All of one user's text, by their id as logged.")] = None,
    turns: Annotated[bool, Option("--turns", help="Delete the turns, and their figures with them.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count.")] = False,
) -> None:
    """Erase the text of old turns, or of one user, from the store, for good.

    Example: rag-quality prune --older-than 30d --dry-run
    """
    _output(output).show(
        project.open().prune(older_than=older_than, before=before, user=user, turns=turns, dry_run=dry_run)
    )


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
    baseline: Annotated[
        str | None, Option(metavar="SOURCE", help="List the cases that broke against this test run.")
    ] = None,
) -> None:
    """List the turns behind a number, or show one turn.

    Example: rag-quality traces format_compliance --not --route SEARCH
    """
    shown = _output(output)
    if turn_id is not None and baseline is not None:
        raise UsageError("give only one of --id and --baseline")
    if turn_id is not None:
        shown.show(project.open().trace(turn_id, *names or ()))
    elif names:
        shown.show(project.open().traces(*names, baseline=baseline, invert=invert, limit=limit, **period.filters()))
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


def _output(options: OutputOptions, **look: Any) -> "Output":
    from rag_quality.cli.output import Output

    return Output(options, **look)


COMMANDS = (
    demo,
    init,
    ingest,
    report,
    compare,
    changes,
    mark,
    check,
    guardrails,
    patterns,
    hook,
    traces,
    rules,
    sql,
    prune,
)
