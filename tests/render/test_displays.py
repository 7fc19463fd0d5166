"""A built-in metric's entry says how it is shown."""

import re

import pytest
from msgspec.structs import replace

from rag_quality.config.loading import parse_toml
from rag_quality.results.metric_names import family
from rag_quality.rules import assembly, guardrails
from rag_quality.rules.packs import Pack, load_pack
from tests.rows import configure, turn, write
from tests.traffic import CONTRACT, marks, traffic

SLOW = """
[metrics.slow]
count = "duration_ms > 500"
display.label = { en = "Slow turns", ko = "느린 턴 비율" }
display.meaning = { en = "Turns over half a second.", ko = "0.5초를 넘긴 턴의 비율." }
"""


@pytest.fixture
def add_entry(monkeypatch):
    """As if the text stood at the end of that pack's file."""

    def call(pack_name, text):
        pack = load_pack(pack_name)
        longer = replace(pack, metrics=pack.metrics | parse_toml(text, Pack).metrics)
        for module in (assembly, guardrails):
            monkeypatch.setattr(module, "load_pack", lambda name: longer if name == pack_name else load_pack(name))

    return call


@pytest.fixture
def traces():
    return write([turn(duration_ms=900), turn(route_type="ELIGIBILITY")])


def sections(markdown):
    """The ids of the metrics under each section's title."""
    parts = re.split(r"(?m)^\| \*\*(.+?)\*\*.*\n", markdown)[1:]
    return {
        title: re.findall(r"(?m)^\| (\S+)", rows.partition("\n\n")[0])
        for title, rows in zip(parts[::2], parts[1::2], strict=True)
    }


def test_one_entry_gives_a_metric_its_section_words_tile_and_column(cli, add_entry, traces):
    places = """
        display.section = "failures"
        display.tile = 0
        display.column = { place = 0, heading = { en = "sluggish", ko = "느림" } }
    """
    add_entry("common", SLOW + places)
    text = cli("report", traces, "--format", "markdown").out
    assert sections(text)["Failures"] == ["failed", "aborted", "stalled", "slow"]
    assert "| turns | sluggish | hitl |" in text
    english, korean = (
        cli("report", traces, "--format", "html", "--no-script", "--lang", language).out for language in ("en", "ko")
    )
    assert re.search(r'card tile[^>]*>\s*<p class="context">Slow turns<', english)
    assert '<th scope="row">Slow turns<' in english.partition("<h3>Failures</h3><table")[2].partition("</table>")[0]
    assert "Turns over half a second." in english
    assert all(words in korean for words in ("느린 턴 비율", "0.5초를 넘긴 턴의 비율.", "느림"))


def test_one_entry_gives_a_metric_its_place_among_the_guardrails(cli, add_entry, traces):
    add_entry("guardrails", SLOW + 'display.guardrails = { section = "retrieval", place = 3 }')
    assert sections(cli("guardrails", traces, "--format", "markdown").out)["Retrieval"] == ["slow"]
    assert "| slow " not in cli("report", traces, "--format", "markdown").out


def test_a_users_metric_takes_the_place_of_its_namesake_but_not_its_words(cli, traces):
    configure('[metrics.aborted]\ncount = "duration_ms > 500"\n[metrics.slow]\ncount = "duration_ms > 500"')
    found = sections(cli("report", traces, "--format", "markdown").out)
    assert (found["Failures"], found["Your metrics"]) == (["failed", "aborted", "stalled"], ["slow"])
    assert "Aborted turns" not in cli("report", traces, "--format", "html", "--no-script").out


@pytest.mark.parametrize("name", ["common", "guardrails"])
def test_every_shared_metric_has_words_and_a_place(name):
    pack = load_pack(name)
    for metric in pack.metrics:
        display = pack.displays[family(metric)]
        assert display.label, metric
        assert display.meaning, metric
        assert display.guardrails or display.section != "yours", metric


def test_what_only_the_layout_needs_stays_out_of_the_data(cli):
    configure(marks(edit=8) + CONTRACT)
    traces = write(traffic(1, 8) + traffic(8, 15, slip=0.3))
    arguments = ("check", traces, "--as-of", "2026-11-16", "--format")
    result = cli(*arguments, "json").json
    assert "displays" not in result
    keys = list(result["gate"]["checks"][0])
    assert "finding" not in keys
    assert cli(*arguments, "csv").out.partition("\n")[0].split(",") == keys
