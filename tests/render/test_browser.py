"""The pages in a real Chromium."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from rag_quality.simulator.demo import demo_config
from rag_quality.simulator.prompt_history import write_prompt_history
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.conftest import needs
from tests.repository import commit
from tests.rows import configure, read, write
from tests.traffic import CONTRACT, traffic

AXE = Path(__file__).parents[2] / "build/node_modules/axe-core/axe.min.js"
HOSTILE = '</script><a href="http://x.test">a</a><img src=x onerror=alert(1)>' + "아주긴이름" * 20 + "W" * 80


@pytest.fixture(scope="module")
def browser():
    program = needs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page, and checks afterwards that it logged no error and asked for nothing."""
    complaints = []

    def call(name, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 720}, **options)
        address = Path(name).absolute().as_uri()
        page.on(
            "console", lambda message: message.type in ("error", "warning", "trace") and complaints.append(message.text)
        )
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: complaints.append(dialog.message) or dialog.dismiss())
        page.route(lambda url: url != address, lambda route: complaints.append(route.request.url) or route.abort())
        page.goto(address)
        return page

    yield call
    for context in browser.contexts:
        context.close()
    assert complaints == []


def busy(tmp_path):
    plan = Plan(turns=12_000)
    write_prompt_history(tmp_path, plan)
    write_traces(tmp_path / "traces.jsonl", plan, "standard", lean=True)
    configure(demo_config())
    return "--week", "2026-W47", "--examples"


def quiet(tmp_path):
    write_traces(tmp_path / "traces.jsonl", Plan(turns=26, days=5))
    return "traces.jsonl", "--week", "2026-W41", "--lang", "ko"


def empty(_):
    return write(traffic(0, 7)), "--week", "2026-W47"


def hostile(_):
    commit("first", 1, {"prompt.txt": "a"})
    commit(HOSTILE, 8, {"prompt.txt": HOSTILE})
    configure(
        f'[prompts.a]\nfile = "prompt.txt"\n[metrics.own]\ncount = "true"\nlabel = {json.dumps(HOSTILE)}\n{CONTRACT}'
    )
    write(traffic(0, 7, route=HOSTILE) + traffic(7, 14, slip=0.4, route=HOSTILE) + traffic(0, 14))
    return (
        write(row | {"events": [{"name": "route", "attributes": {"tier": HOSTILE}}]} for row in read("traces.jsonl")),
    )


@pytest.mark.parametrize("week", [busy, quiet, empty, hostile])
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_a_page_draws_fits_and_is_accessible(cli, visit, tmp_path, week, width, scheme):
    assert cli("report", *week(tmp_path), "-o", "page.html").code == 0
    page = visit("page.html", width, color_scheme=scheme)
    assert page.locator(".chart").count() == page.locator(".chart:has(.main-svg)").count() > 0
    assert page.locator(".chart .scatterlayer .point").count() > 0
    assert page.evaluate(
        "[...document.querySelectorAll('.chart')].every(chart => chart._context.showSendToCloud === false)"
    )
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("a:not([href='#gate']), img, .modebar-btn").count() == 0
    page.evaluate(needs("axe-core", AXE.exists() and AXE).read_text())
    violations = page.evaluate("axe.run()")["violations"]
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


def test_the_first_screen_says_what_happened_even_without_javascript(cli, visit, tmp_path):
    cli("report", *busy(tmp_path), "-o", "page.html")
    page = visit("page.html", java_script_enabled=False)
    for text in (
        "Gate: failed",
        "Format compliance got worse on SEARCH",
        "Shorten the search prompt",
        "Look at next",
        "was ",
    ):
        box = page.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] < 720, text
    assert page.get_by_role("rowheader", name="slow_answer").first.is_visible()
    assert not page.locator(".chart").first.is_visible()
