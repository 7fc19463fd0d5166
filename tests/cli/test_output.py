import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from rag_quality import __version__
from rag_quality.api import Project
from rag_quality.results.numbers import percent
from tests.rows import COMMAND, LOW, PROFILE, RETRY, turn, write

HOSTILE = "=1+1 [red]x[/red] \x1b[2J\x9b1m | <b>*a*</b> [a](http://x.test) :smile:\n# www.x.test \u202e"


def test_the_report_fits_80_columns_with_korean_and_long_names(cli, simulated):
    extra = write([turn(route_type="아주 긴 한국어 라우트 이름" * 6, tier="x" * 120)])
    outcome = cli("report", simulated[0], extra, "--by", "route")
    assert max(map(cell_len, outcome.out.splitlines())) <= 80
    assert "\x1b" not in outcome.out
    for part in ("95% interval", "search_summary", "The newest turn is", "By route", "▄"):
        assert part in outcome.out


@pytest.mark.parametrize(
    ("rate", "text"),
    [(0, "0%"), (1, "100%"), (0.99996, ">99.9%"), (0.00004, "<0.1%"), (0.9994, "99.9%"), (0.5, "50.0%")],
)
def test_an_imperfect_rate_never_reads_as_perfect(rate, text):
    assert percent(rate) == text


@pytest.fixture
def hostile():
    return write([turn(PROFILE, HOSTILE, id="one", route_type=HOSTILE, question=HOSTILE), turn(), turn(status=HOSTILE)])


@pytest.mark.parametrize(
    "command", ["report --by route", "traces hitl", "traces --id one", "rules", "sql from/**/turns"]
)
def test_text_from_traces_stays_text(cli, hostile, command):
    shown = cli(*command.split(), hostile)
    assert "[red]" in shown.out
    assert not set(shown.out + shown.err) & set("\x1b\x9b\u202e")
    page = MarkdownIt("commonmark").enable("table").render(cli(*command.split(), hostile, "--format", "markdown").out)
    assert "| &lt;b&gt;*a*&lt;/b&gt; [a](http://x.test)" in page
    cells = [
        cell for row in csv.reader(io.StringIO(cli(*command.split(), hostile, "--format", "csv").out)) for cell in row
    ]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_one_run_writes_several_formats(cli):
    outcome = cli("report", write([turn(PROFILE), turn()]), "-o", "out/a.json", "-o", "a.csv", "-o", "a.md")
    assert json.loads(Path("out/a.json").read_text())["metrics"]["hitl"]["value"] == 0.5
    assert (
        next(row for row in csv.DictReader(Path("a.csv").read_text().splitlines()) if row["metric"] == "hitl")["of"]
        == "2"
    )
    assert "| hitl | 1 | 2 | 50.0% |" in Path("a.md").read_text()
    assert outcome.out.startswith("RAG quality")
    assert cli("report", "traces.jsonl", "-o", "a.docx").fails_with("cannot tell the format")
    assert cli("report", "traces.jsonl", "-o", "a.md/b.json").fails_with("cannot write")


def test_the_turns_behind_a_number(cli):
    rows = [
        turn(LOW, RETRY, id="saved", duration_ms=900),
        turn(LOW, RETRY, LOW, id="asked"),
        turn(id="plain", tier="llm_fallback", duration_ms=5),
    ]
    cli("ingest", write(rows))

    def ids(*arguments):
        return [found["id"] for found in cli("traces", *arguments, "--format", "json").json["turns"]]

    assert [ids("hitl"), ids("retry_recovered", "--not"), ids("tier.llm_fallback")] == [["asked"], ["asked"], ["plain"]]
    assert ids("latency_p95", "--limit", 2) == ["saved", "asked"]
    assert cli("traces", "hitl_recover").fails_with("the nearest is 'hitl_recovery'")
    timeline = cli("traces", "--id", "sav", "--format", "json").json
    assert [event["name"] for event in timeline["events"]][1:] == [LOW, RETRY]
    assert (timeline["signals"]["retry_recovered"], timeline["signals"]["hitl"]) == (True, False)
    assert cli("traces", "--id", "nobody").fails_with("no turn has the id")


def test_python_gives_the_same_results_and_polars_frames(report, simulated):
    project, options = Project(), {"by": "tier", "as_of": "2026-12-01"}
    result = project.report(simulated[0], **options)
    assert result.to_dict() == report(simulated[0], "--by", "tier", "--as-of", "2026-12-01")
    overall = result.to_polars().filter(metric="hitl").row(0, named=True)
    assert (overall["count"], overall["of"]) == simulated[1].metrics()["hitl"]
    assert project.sql("select count(*) as turns from turns", simulated[0]).to_dicts() == [{"turns": 2000}]


def test_version_and_completion(monkeypatch):
    assert (
        subprocess.run([COMMAND, "--version"], capture_output=True, text=True).stdout == f"rag-quality {__version__}\n"
    )
    for name, value in {
        "_RAG_QUALITY_COMPLETE": "complete_bash",
        "COMP_WORDS": "rag-quality rep",
        "COMP_CWORD": "1",
    }.items():
        monkeypatch.setenv(name, value)
    assert subprocess.run([COMMAND], capture_output=True, text=True).stdout.split() == ["report"]


def test_help_imports_nothing_heavy():
    script = "import sys; from rag_quality.cli.main import run; run(['--help']); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "typer" in loaded
    assert not loaded & {"duckdb", "polars", "pyarrow", "sqlalchemy", "numpy"}


def test_the_demo_runs_twice_and_spares_other_folders(cli):
    first = cli("demo")
    assert (first.code, "Try next" in first.err, "format_compliance" in first.out) == (0, True, True)
    assert not any("가" <= character <= "힣" for character in first.out)
    assert cli("demo").code == 0
    assert cli("demo", ".").fails_with("not an empty folder")


def test_a_long_query_result_says_that_it_is_cut_short(cli, simulated):
    assert "first 1,000 of 2,000 rows" in cli("sql", "select id from turns", simulated[0]).out
    assert len(cli("sql", "select id from turns", simulated[0], "--format", "csv").out.splitlines()) == 2001
