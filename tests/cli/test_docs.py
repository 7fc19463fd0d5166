"""The manual's examples, run in the demo's folder."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from rag_quality.cli.commands import COMMANDS
from rag_quality.cli.main import run
from rag_quality.config.loading import parse_toml
from rag_quality.config.model import Config
from rag_quality.patterns.grouping import embeddings

ROOT = Path(__file__).parents[2]
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def blocks(language, text):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "demo"
    assert run(["demo", str(folder)]) == 0
    return folder


@pytest.mark.parametrize("page", sorted(page for page, text in PAGES.items() if blocks("(?:console|python)", text)))
def test_examples_run(page, demo, cli, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, "demo"))
    monkeypatch.setattr(embeddings, "is_installed", lambda: False)  # as after a plain install
    for line in "".join(blocks("console", PAGES[page])).splitlines():
        arguments = shlex.split(line.removeprefix("$ rag-quality "), comments=True)
        outcome = cli(*arguments)
        assert outcome.code == 0 or (arguments[0], outcome.code) == ("check", 1), f"{line}\n{outcome.err}"
    for code in blocks("python", PAGES[page]):
        exec(code, {})


@pytest.mark.parametrize("text", [block for page in sorted(PAGES) for block in blocks("toml", PAGES[page])])
def test_configs_are_valid(text):
    assert isinstance(parse_toml(text, Config), Config)


def test_each_command_is_in_the_manual():
    assert set(re.findall(r"(?m)^\| `(\w+)", PAGES["docs/commands.md"])) >= {command.__name__ for command in COMMANDS}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
