"""Submodules, and settings of the user's that change what git prints."""

import tomllib
from contextlib import chdir
from pathlib import Path

import pytest

from tests.repository import commit, git
from tests.rows import configure, turn, write

SETTINGS = {
    "color.ui": "always",
    "color.grep": "always",
    "color.diff": "always",
    "grep.fullName": "true",
    "grep.lineNumber": "true",
    "grep.patternType": "perl",
    "diff.relative": "true",
    "diff.renames": "false",
    "diff.ignoreSubmodules": "all",
    "submodule.recurse": "true",
    "log.showRoot": "false",
    "log.decorate": "full",
    "format.pretty": "oneline",
    "i18n.logOutputEncoding": "UTF-16",
}


@pytest.fixture(params=["as installed", "customised"], autouse=True)
def users_git(request, monkeypatch):
    if request.param == "customised":
        monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").absolute()))
        for name, value in SETTINGS.items():
            git("config", "--file", "gitconfig", name, value)


@pytest.fixture
def changes(cli):
    def listed():
        found = cli("changes", "--format", "json").json["changes"]
        return sorted((int(change["at"][8:10]), change["label"]) for change in found)

    return listed


def add_submodule(folder, files):
    Path(folder).mkdir(parents=True)
    with chdir(folder):
        commit("first", 1, files)
    commit("start", 1, {})
    git("submodule", "add", f"./{folder}", folder)
    commit("add the submodule", 2, {})


def bump(folder, subject, day):
    git("add", folder)
    return commit(subject, day, {})


def prompts_that_init_finds(cli):
    assert cli("init", write([turn()])).code == 0
    return {prompt["file"] for prompt in tomllib.loads(Path("rag-quality.toml").read_text())["prompts"].values()}


def test_init_finds_prompts_below_its_folder_and_in_submodules(cli):
    add_submodule("app/prompts", {"search.txt": "Answer from the passages alone."})
    add_submodule("app/shared", {"agent.py": "PROMPT = 'Say which tool is needed.'", "notes.txt": "nothing"})
    commit("agent", 3, {"app/에이전트.py": "SYSTEM_PROMPT = 'Be brief, and cite a source.'"})
    with chdir("app"):
        assert prompts_that_init_finds(cli) == {"에이전트.py", "prompts/search.txt", "shared/agent.py"}


def test_a_prompt_is_followed_from_another_folder_on_a_branch_named_like_a_file(changes):
    commit("first", 1, {"old/a.txt": "one", "new/main": ""})
    commit("second", 2, {"old/a.txt": "two"})
    git("mv", "old/a.txt", "new/a.txt")
    commit("moved", 3, {})
    configure('compare.branch = "main"\n[prompts.main]\nfile = "new/a.txt"')
    assert changes() == [(2, "second")]


def test_a_prompt_in_a_submodule_goes_live_at_the_bump(changes):
    add_submodule("lib", {"texts/a.txt": "one"})
    with chdir("lib"):
        commit("draft", 3, {"texts/a.txt": "draft"})
        second = commit("second", 4, {"texts/a.txt": "two"})
    bump("lib", "ship the second", 10)
    with chdir("lib"):
        git("mv", "texts/a.txt", "texts/b.txt")
        commit("renamed", 11, {})
    bump("lib", "the same text", 12)
    with chdir("lib"):
        third = commit("third", 13, {"texts/b.txt": "three"})
    bump("lib", "ship the third", 14)
    git("-C", "lib", "checkout", f"{second}")
    bump("lib", "roll back", 15)
    git("-C", "lib", "checkout", third)
    bump("lib", "ship it again", 16)
    with chdir("lib"):
        commit("not shipped", 17, {"texts/b.txt": "four"})
    git("branch", "production")
    configure('compare.branch = "production"\n[prompts.main]\nfile = "lib/texts/b.txt"')
    assert changes() == [(10, "ship the second"), (14, "ship the third"), (15, "roll back"), (16, "ship it again")]


def test_nested_submodules_count_up_to_the_repository_of_the_config(changes):
    add_submodule("lib", {"README": ""})
    with chdir("lib"):
        add_submodule("texts", {"a.txt": "one"})
    bump("lib", "first use", 3)
    with chdir("lib/texts"):
        commit("second", 4, {"a.txt": "two"})
    with chdir("lib"):
        bump("texts", "inner bump", 5)
        configure('[prompts.main]\nfile = "texts/a.txt"')
        assert changes() == [(5, "inner bump")]
    bump("lib", "outer bump", 6)
    configure('[prompts.main]\nfile = "lib/texts/a.txt"')
    assert changes() == [(6, "outer bump")]


def test_a_pinned_commit_that_is_missing_is_never_no_changes(cli):
    add_submodule("lib", {"a.txt": "one"})
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    commit("pin a commit that was not fetched", 3, {})
    configure('[prompts.main]\nfile = "lib/a.txt"')
    assert cli("changes").fails_with("submodule lacks a commit")
