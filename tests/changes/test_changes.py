import random
import tomllib
from pathlib import Path

import pytest

from rag_quality.changes.prompt_text import read_prompt
from tests.repository import commit, git
from tests.rows import configure, turn, write
from tests.traffic import CONTRACT, day, traffic

PROMPT = '[prompts.main]\nfile = "src/prompts.ts"\nconstant = "MAIN"\n'


def script(main, other="x"):
    return {"src/prompts.ts": f"// prompts\nexport const OTHER = `{other}`;\nexport const MAIN = {main};\n"}


@pytest.fixture
def changes(cli):
    def listed(*arguments):
        return cli("changes", *arguments, "--format", "json").json["changes"]

    return listed


@pytest.mark.parametrize(
    ("file", "source", "name", "text"),
    [
        ("a.ts", "// const P = 'no'\nconst XP = 'no';\nexport const P: string = `a \\` ; b`;", "P", "a ` ; b"),
        ("a.ts", "const P = 'a\\n' +\n  \"\\ud83d\\udca1\\u{41}\" as const", "P", "a\n💡A"),
        (
            "a.ts",
            "const RULES = 'be kind'; const P = `${RULES}, ${user.name} ${`x${1}`}`.trim()",
            "P",
            "be kind, ${user.name} ${`x${1}`}",
        ),
        ("a.js", "const P = ['a', // why\n 'b'].join('\\n'); const tag = <b>{P}</b>", "P", "a\nb"),
        ("a.mjs", "export const ALL = { search: { system: dedent`a` }, other: 'b' }", "search.system", "a"),
        ("a.ts", "class Agent { static readonly P = 'a' }", "P", "a"),
        ("a.py", "# P = 'no'\nP: str = ('a'\n  'b')\nP += 'c'", "P", "abc"),
        ("a.py", "R = 'kind'\nP = textwrap.dedent(f'''{R} {user}''').strip()", "P", "kind {user}"),
        ("a.py", "class A:\n    P = {'search': '\\n'.join(['a', 'b'])}", "A.P.search", "a\nb"),
        ("a.yaml", "prompts:\n  search: |\n    a\n    b\n", "prompts.search", "a\nb\n"),
        ("a.json", '{"chat": [{"content": "a"}]}', "chat.0.content", "a"),
        ("a.toml", '[search]\nsystem = """a"""', "search.system", "a"),
        ("a.md", "all of it", None, "all of it"),
    ],
)
def test_reading_a_prompt(file, source, name, text):
    assert read_prompt(source, file, name).text == text


def test_a_commit_counts_only_if_that_prompts_text_changed(changes):
    configure(PROMPT)
    commit("before it exists", 1, {"src/prompts.ts": "export const OTHER = 'x';"})
    commit("first", 2, script("'one'"))
    commit("another constant", 3, script("'one'", "y"))
    commit("other quotes", 4, script('"o" + `ne`'))
    commit("does not parse", 5, script("`one"))
    commit("parses again", 6, script("`one`"))
    edit = commit("the edit", 7, script("`two`"), written="2026-10-01T00:00:00Z")
    [found] = changes()
    assert (found["id"], found["at"], found["label"], found["prompt"]) == (
        edit,
        "2026-11-07T00:00:00Z",
        "the edit",
        "main",
    )
    assert found["diff"].endswith("-one\n+two")


def test_a_change_dates_from_its_merge_and_survives_a_rename(changes):
    configure(PROMPT)
    padding = "".join(f"// line {number}\n" for number in range(20))
    commit("first", 1, {"old.ts": padding + "const MAIN = 'one'"})
    commit("before the move", 2, {"old.ts": padding + "const MAIN = 'two'"})
    git("switch", "-c", "side")
    Path("src").mkdir()
    git("mv", "old.ts", "src/prompts.ts")
    commit("move", 3, {})
    commit("draft", 4, {"src/prompts.ts": padding + "const MAIN = 'draft'"})
    commit("final", 5, {"src/prompts.ts": padding + "const MAIN = 'three'"})
    git("switch", "main")
    commit("meanwhile", 6, {"README": "x"})
    git("merge", "--no-ff", "side", "-m", "merge", at="2026-11-09T00:00:00Z")
    commit("rebased with its old date", 8, {"src/prompts.ts": padding + "const MAIN = 'four'"})
    assert [(found["label"], found["at"][8:10], found["diff"].split("\n")[-2:]) for found in changes()] == [
        ("before the move", "02", ["-one", "+two"]),
        ("merge", "09", ["-two", "+three"]),
        ("rebased with its old date", "09", ["-three", "+four"]),
    ]


def test_a_renamed_constant_is_followed(changes):
    configure(PROMPT)
    for number, source in enumerate(("const OLD = 'one'", "const OLD = 'two'", "const MAIN = 'two'"), 1):
        commit(source, number, {"src/prompts.ts": source})
    assert [found["label"] for found in changes()] == ["const OLD = 'two'"]


def test_a_whole_file_and_two_prompts_in_one_commit(changes):
    configure(PROMPT + 'route = "A"\n[prompts.notes]\nfile = "프롬프트 [1].md"\nroute = "B"')
    commit("first", 1, script("'one'") | {"프롬프트 [1].md": "a\nb\n"})
    commit("line endings", 2, {"프롬프트 [1].md": "a\r\nb\r\n"})
    commit("both", 3, script("'two'") | {"프롬프트 [1].md": "a\nc\n"})
    assert [(found["prompt"], found["routes"]) for found in changes()] == [("main, notes", ["A", "B"])]


def test_a_history_that_cannot_be_read_is_never_no_changes(cli, report, monkeypatch, tmp_path):
    configure(PROMPT)
    write(["const MAIN = 'one'"], "src/prompts.ts")
    assert cli("changes").fails_with("not a git repository")
    commit("first", 1, script("'one'"))
    commit("second", 2, script("'two'") | {"rag-quality.toml": PROMPT})
    configure(PROMPT.replace("MAIN", "MIAN"))
    assert cli("changes").fails_with("the nearest is 'MAIN'")
    git("clone", "--depth", "1", f"file://{tmp_path}", "shallow")
    monkeypatch.chdir("shallow")
    write([turn()])
    for command in ("changes", "compare", "check"):
        assert cli(command, "traces.jsonl").fails_with("git fetch --unshallow", "fetch-depth: 0")
    assert "git fetch --unshallow" in report("traces.jsonl")["notes"][0]
    assert cli("check", "--prompts-only").code == 0


def test_mark_adds_to_the_config_and_keeps_the_rest(cli, changes):
    configure('# mine\ntimezone = "Asia/Seoul"\n[signals]\na = "true"')
    label = 'Search "retry" \\ 💡\n[x]'
    assert cli("mark", label, "--at", "2026-11-02T09:00", "--route", "SEARCH").code == 0
    assert "search-retry-x-2" in cli("mark", label).err
    assert Path("rag-quality.toml").read_text().startswith('# mine\ntimezone = "Asia/Seoul"\n[signals]\na = "true"\n')
    first = changes()[0]
    assert (first["id"], first["at"], first["label"], first["route"]) == (
        "search-retry-x",
        "2026-11-02T09:00:00+09:00",
        label,
        "SEARCH",
    )
    assert cli("mark", "x", "--at", "soon").fails_with("not a time")
    assert len(tomllib.loads(Path("rag-quality.toml").read_text())["changes"]) == 2


def test_a_mark_says_when_a_commit_went_live(cli, changes):
    configure(PROMPT)
    commit("first", 1, script("'one'"))
    edit = commit("second", 2, script("'two'"))
    assert cli("mark", "deploy", "--commit", "0123abc").fails_with("changed no prompt")
    cli("mark", "deploy", "--commit", edit, "--at", "2026-11-05")
    assert [(found["id"], found["at"], found["label"]) for found in changes()] == [
        (edit, "2026-11-05T00:00:00Z", "second")
    ]


def labels(found):
    return [(change["label"], change["at"][5:10], change["routes"]) for change in found]


def test_versions_and_a_rollback(changes):
    rows = [
        *traffic(0, 2),
        *(
            row
            for start, name in ((2, "v1"), (5, "v2"), (8, "v1"))
            for row in traffic(start, start + 3, prompt_version=name)
        ),
    ]
    found = changes(write(rows))
    assert labels(found) == [("v1 → v2", "11-06", []), ("v2 → v1 (rollback)", "11-09", [])]


def test_each_route_may_have_versions_and_models_of_its_own(changes):
    rows = traffic(0, 8, route="A", prompt_version="a1", model="small") + traffic(
        0, 4, route="B", prompt_version="b1", model="large"
    )
    rows += traffic(4, 8, route="B", prompt_version="b2", model="large")
    assert labels(changes(write(rows))) == [("b1 → b2", "11-05", ["B"])]


def test_a_model_changes_when_it_takes_over_not_when_it_shares(changes):
    rows = (
        traffic(0, 4, model="old")
        + traffic(4, 8, model="new")
        + traffic(0.05, 8, 10, model="fallback")
        + traffic(6, 7, 20, model="spare")
    )
    assert labels(changes(write(rows))) == [("old → new", "11-05", [])]


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ((0, 0.1, 1, 0), ["v1 vs v2", "v2 → v1 (rollback)"]),
        ((0, 0, 0.99, 0.99), ["v1 → v2"]),
        ((0.5,) * 4, ["v1 vs v2"]),
    ],
)
def test_versions_assigned_by_chance(changes, shares, expected):
    rng, weeks = random.Random(1), [traffic(7 * week, 7 * week + 7, 200) for week in range(4)]
    rows = [
        row | {"prompt_version": "v2" if rng.random() < share else "v1"}
        for week, share in zip(weeks, shares, strict=True)
        for row in week
    ]
    assert [found["label"] for found in changes(write(rows))] == expected


def test_a_rolling_deploy_is_one_change_and_not_an_ab_test(report):
    rows = traffic(0, 4.1, 400, prompt_version="v1") + traffic(4, 8, 400, prompt_version="v2")
    [found] = report(write(rows))["comparisons"]
    assert (found["change"]["label"], found["before"]["turns"], found["after"]["turns"]) == ("v1 → v2", 1600, 1600)


@pytest.mark.parametrize(("start", "per_day"), [(0, 100), (10, 100), (10, 10)])
def test_versions_side_by_side_are_compared_over_the_time_that_they_share(cli, report, start, per_day):
    rows = traffic(0.001, 10, slip=0.5, prompt_version="v9") * bool(start) + traffic(
        start + 0.001, 20, prompt_version="v9"
    )
    write(rows + traffic(start, 20, per_day, slip=0.4, prompt_version="v10"))
    configure(CONTRACT)
    [found] = report("traces.jsonl")["comparisons"]
    compliance = found["metrics"]["format_compliance"]
    assert (found["change"]["label"], compliance["verdict"]) == ("v9 vs v10", "worse")
    assert compliance["before"]["value"] == pytest.approx(0.95, abs=0.003)
    assert found["before"]["since"] >= day(start)[:19]
    turned = cli("compare", "traces.jsonl", "--versions", "v10", "v9", "--format", "json").json["comparisons"][0]
    assert turned["metrics"]["format_compliance"]["verdict"] == "better"
