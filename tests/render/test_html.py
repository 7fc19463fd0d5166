import json
import re
import string
from pathlib import Path

import pytest

from rag_quality.api import Project
from rag_quality.cli import output
from rag_quality.messages import catalogue
from tests.rows import LOW, PROFILE, RESUME, RETRY, configure, turn, write
from tests.traffic import CONTRACT, marks, traffic
from tests.web_server import serving


@pytest.fixture
def page(cli):
    def call(*arguments, command="report"):
        return cli(command, *arguments, "--format", "html").out

    return call


def figures(text):
    return json.loads(re.search(r'id="figures">(.*?)</script>', text)[1])


@pytest.fixture
def regression():
    """Week 46 starts on day 8, with a change that makes answers slip."""
    configure(marks(edit=8) + CONTRACT)
    return write(traffic(1, 8) + traffic(8, 15, slip=0.3))


def test_the_same_input_gives_the_same_file_and_no_text_unless_asked(page):
    secret = {
        "question": "PRIVATE-QUESTION 010-1234-5678 kim@example.com",
        "answer": "PRIVATE-ANSWER",
        "user_id": "PRIVATE-USER",
    }
    write([turn(PROFILE, **secret), turn(started_at="PRIVATE-MISREAD")])
    assert "PRIVATE-" not in page("traces.jsonl")
    with_examples = page("traces.jsonl", "--examples")
    assert "PRIVATE-QUESTION [number] [email]" in with_examples
    assert "PRIVATE-USER" not in with_examples
    assert with_examples == page("traces.jsonl", "--examples")


def test_its_size_does_not_grow_with_the_turns(page):
    small, large = (len(page(write(traffic(0, 14, per_day)), "--no-script")) for per_day in (50, 1000))
    assert large < 1.05 * small < 100_000
    assert "<script" not in page("traces.jsonl", "--no-script")


def test_a_day_without_data_is_a_gap_and_a_partial_day_is_marked(page):
    line = figures(page(write(traffic(0, 2) + traffic(3, 4.5))))[0]["data"][-1]
    assert line["y"] == [0.1, 0.1, None, 0.1, 0.1]
    assert ["partial" in text for text in line["text"]] == [False, False, False, False, True]


def test_the_loop_follows_each_turn(page):
    early = {"started_at": "2026-11-02T01:00Z"}
    rows = [
        turn(LOW, RETRY),
        turn(LOW, RETRY, LOW, session_id="back", **early),
        turn(RESUME, session_id="back"),
        turn(LOW, **early),
        turn(PROFILE),
    ]
    sankey = next(
        figure["data"][0] for figure in figures(page(write(rows))) if figure["data"][0].get("type") == "sankey"
    )
    names, links = [label.partition("<")[0] for label in sankey["node"]["label"]], sankey["link"]
    assert {
        (names[source], names[target]): turns
        for source, target, turns in zip(links["source"], links["target"], links["value"], strict=True)
    } == {
        ("Profile missing", "Handed off"): 1,
        ("Low confidence", "Retry"): 2,
        ("Low confidence", "Handed off"): 1,
        ("Retry", "Recovered"): 1,
        ("Retry", "Handed off"): 1,
        ("Handed off", "Resumed"): 1,
        ("Handed off", "Abandoned"): 1,
        ("Handed off", "Not yet known"): 1,
    }


def test_a_figure_is_coloured_only_where_the_difference_is_real(page, regression):
    text = page(regression, "--week", "2026-W46", "--no-script")
    assert re.findall(r'card tile (\w+)">\s*<p class="context">([^<]*)', text)[:2] == [
        ("worse", "Format compliance"),
        ("no_change", "Recovery hand-offs"),
    ]
    assert "Gate: failed" in text


def test_a_regression_from_an_earlier_week_is_still_told(page):
    configure(marks(edit=8) + CONTRACT)
    text = page(write(traffic(1, 8) + traffic(8, 29, slip=0.3)), "--week", "2026-W48", "--no-script")
    assert "This keeps the gate red: edit" in text


@pytest.mark.parametrize("command", ["compare", "check"])
def test_compare_and_check_have_a_page_too(page, regression, command):
    assert "Format compliance got worse on SEARCH" in page(regression, "--as-of", "2026-11-16", command=command)


def test_a_folder_keeps_a_page_a_week_and_an_index(cli, regression):
    for week in ("2026-W46", "2026-W45", "2026-W46"):
        assert cli("report", regression, "--week", week, "-o", "weekly/", "--no-script").code == 0
    assert sorted(path.name for path in Path("weekly").iterdir()) == ["2026-W45.html", "2026-W46.html", "index.html"]
    index = Path("weekly/index.html").read_text()
    assert re.findall('href="(2.*?)"', index) == ["2026-W46.html", "2026-W45.html"]
    assert "Format compliance got worse" in index
    Path("index.html").write_text("someone's home page")
    assert cli("report", regression, "-o", ".").fails_with("left alone")
    assert Path("index.html").read_text() == "someone's home page"


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_korean(cli, regression, form):
    text = cli("report", regression, "--lang", "ko", "--format", form, "--no-script").out
    assert "악화" in text
    assert not re.search("got worse|finished turns|interval", text.partition("</style>")[2] or text)


def test_every_message_has_both_languages_with_the_same_blanks():
    for key, entry in catalogue().items():
        english, korean = (
            {name for _, name, _, _ in string.Formatter().parse(entry[language])} for language in ("en", "ko")
        )
        assert english - {None} == korean - {None}, key


def test_notify_retries_and_keeps_text_as_text(cli, monkeypatch):
    configure(marks(edit=8) + CONTRACT)
    route = {"route": "<!channel> <http://x.test|a>"}
    write(traffic(1, 8, **route) + traffic(8, 15, slip=0.3, **route))
    replies = iter([(503, ""), (429, ""), (200, "ok")])
    with serving(lambda _: next(replies)) as (url, posts):
        monkeypatch.setenv("RAG_QUALITY_WEBHOOK_URL", url)
        assert cli("report", "traces.jsonl", "--notify").code == 0
    assert len(posts) == 3
    assert "Format compliance got worse on &lt;!channel&gt;" in posts[-1]["body"]["text"]


@pytest.mark.parametrize(
    ("reply", "tries", "cause"), [((404, "no_service"), 1, "404"), (None, 4, "no answer within 0.05 s")]
)
def test_a_webhook_that_fails_is_an_error_without_its_address(cli, monkeypatch, reply, tries, cause):
    assert cli("report", write([turn()]), "--notify").fails_with("RAG_QUALITY_WEBHOOK_URL")
    monkeypatch.setattr(output, "WEBHOOK_SECONDS", 0.05 if reply is None else 5)
    with serving(lambda _: reply) as (url, posts):
        monkeypatch.setenv("RAG_QUALITY_WEBHOOK_URL", f"{url}/SECRET")
        outcome = cli("report", "traces.jsonl", "--notify", "-o", "kept.html")
    assert outcome.fails_with(cause)
    assert (len(posts), "SECRET" in outcome.err, Path("kept.html").exists()) == (tries, False, True)


def test_each_weekly_page_has_the_gate_that_its_week_alone_would_have():
    configure(marks(bad=8, fix=16, later=30) + CONTRACT + "[compare]\nwindow = '7d'")
    rows = traffic(0, 8) + traffic(8, 16, slip=0.3) + traffic(16, 43)
    (project := Project()).ingest(write(rows))
    together = [week.details.gate for week in project.weekly()]
    alone = [project.report(week=f"2026-W{week}", details="page").details.gate for week in range(44, 51)]
    assert together == alone
    assert {"fail", "pass"} <= {gate.outcome for gate in together}
