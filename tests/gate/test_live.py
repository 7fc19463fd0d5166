import json
from pathlib import Path

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from tests.rows import configure, plain, write
from tests.traffic import BAD, CONTRACT, GOOD, day, marks, periods, traffic

PROMPTS = """
[prompts.search]
file = "prompts.ts"
constant = "SEARCH"
must_contain = ["[ok]", "Summary"]
must_not_contain = ["${"]
"""


def test_prompt_contracts_need_no_traces_and_name_the_line(cli):
    configure(PROMPTS)
    Path("prompts.ts").write_text("const OTHER = `Summary ${x}`;\nconst SEARCH = `[ok]\nSummary`;\n")
    assert cli("check", "--prompts-only").code == 0
    Path("prompts.ts").write_text("const OTHER = `Summary ${x}`;\nconst SEARCH = `[ok]\n${name}`; // Summary\n")
    outcome = cli("check", "--prompts-only", "--format", "json")
    assert (outcome.code, outcome.json["gate"]["outcome"]) == (1, "fail")
    assert [found["message"] for found in outcome.json["gate"]["checks"]] == [
        "prompts.ts:2: the prompt search lacks 'Summary'.",
        "prompts.ts:3: the prompt search must not contain '${'.",
    ]
    assert cli("check", "--prompts-only", "--report-only").code == 0
    Path("prompts.ts").write_text("const RENAMED = 'x';")
    assert cli("check", "--prompts-only", "--report-only").fails_with("prompts.search", "no constant or key 'SEARCH'")
    configure("")
    assert cli("check", "--prompts-only").fails_with("nothing to check")


@pytest.mark.parametrize(
    ("slip", "limit", "code"), [(0.1, ">= 90%", 0), (0.11, ">= 90%", 1), (0.1, "> 0.9", 1), (0.43, ">=57%", 0)]
)
def test_a_limit_is_on_the_observed_value(check, slip, limit, code):
    assert check(traffic(0, 1, hitl=0, slip=slip), f'[gate]\nlimits.format_compliance = "{limit}"').code == code


def test_limits_by_route_on_any_metric_over_the_latest_window_only(check):
    rows = (
        traffic(0, 2, 20, hitl=0.9, duration_ms=9000)
        + traffic(20, 21, duration_ms=900)
        + traffic(20, 21, route="B", hitl=0.3)
    )
    config = """
        [metrics.mine]
        count = "answer = 'oops'"
        [gate]
        limits = { hitl = "<= 20%", mine = "< 10%", latency_p95 = "< 1s", tier.regex = ">= 100%" }
        routes.B.limits = { hitl = "<= 20%" }
    """
    found = {
        (found["metric"], found["route"]): found["status"]
        for found in check(rows, config).json["gate"]["checks"]
        if found["kind"] == "limit"
    }
    assert found == {(name, None): "pass" for name in ("hitl", "mine", "latency_p95", "tier.regex")} | {
        ("hitl", "B"): "fail"
    }


@pytest.mark.parametrize(
    ("parts", "config", "code"),
    [
        pytest.param([(7, GOOD), (7, GOOD)], marks(edit=7), 0, id="harmless"),
        pytest.param([(7, GOOD), (7, BAD)], marks(edit=7), 1, id="regression"),
        pytest.param([(7, GOOD), (45, BAD)], marks(edit=7), 1, id="long after"),
        pytest.param([(7, GOOD), (21, BAD)], marks(edit=7, later=14), 1, id="a later edit"),
        pytest.param([(7, GOOD), (7.1, BAD)], marks(edit=7, later=14), 1, id="a later edit with few turns"),
        pytest.param([(7, GOOD), (8, {"slip": 0.13})], marks(edit=7, later=8.1), 1, id="an edit soon after"),
        pytest.param([(7, GOOD), (7, BAD), (14, {"slip": 0.15})], marks(edit=7, fix=14), 1, id="half mended"),
        pytest.param([(7, GOOD), (7, BAD), (7, GOOD)], marks(edit=7, fix=14), 0, id="mended"),
        pytest.param([(7, GOOD), (7, BAD), (30, GOOD)], marks(edit=7), 0, id="mended with no mark"),
        pytest.param([(7, GOOD), (7, BAD), (7.1, GOOD)], marks(edit=7, fix=14, later=21), 3, id="mended, then edited"),
        pytest.param([(7, GOOD), (7, BAD)], '[gate]\naccept = ["edit"]\n' + marks(edit=7), 0, id="accepted"),
        pytest.param(
            [(7, GOOD), (20, BAD)], '[gate]\naccept = ["edit"]\n' + marks(edit=7), 0, id="accepted a while ago"
        ),
        pytest.param(
            [(7, GOOD), (21, BAD)], '[gate]\naccept = ["later"]\n' + marks(edit=7, later=14), 1, id="another accepted"
        ),
        pytest.param(
            [(9, GOOD), (9, BAD)], '[gate]\naccept = ["later"]\n' + marks(edit=7, later=9), 0, id="the culprit accepted"
        ),
        pytest.param(
            [(7, GOOD), (7, BAD), (7, GOOD), (7, BAD)],
            '[gate]\naccept = ["again"]\n' + marks(edit=7, fix=14, again=21),
            0,
            id="a relapse accepted",
        ),
        pytest.param(
            [(7, GOOD), (7, BAD)], '[gate]\ntolerance.format_compliance = "26pt"\n' + marks(edit=7), 0, id="tolerated"
        ),
        pytest.param([(14, GOOD), (14, BAD)], "", 1, id="no known change"),
        pytest.param([(14, GOOD), (14, BAD)], marks(edit=(25, "OTHER")), 1, id="a change to other traffic"),
        pytest.param([(26, GOOD), (2, {"status": "failed"})], "", 1, id="an outage in the last days"),
        pytest.param([(25, GOOD), (3, {"slip": 1})], marks(edit=14), 1, id="a collapse late in the window"),
        pytest.param([(20, GOOD), (8, {"status": "running"})], "", 2, id="nothing finishes"),
        pytest.param([(7, GOOD), (7, BAD | {"route": "RENAMED"})], marks(edit=7), 1, id="on a renamed route"),
        pytest.param([(20, GOOD), (18, BAD)], marks(typo=33), 1, id="an edit after a drift"),
        pytest.param([(7, GOOD), (7, BAD)], marks(edit=(7, "search")), 2, id="a misspelt route"),
        pytest.param([(28, GOOD)], marks(old=-5, soon=40), 0, id="changes outside the traces"),
    ],
)
def test_regressions(check, parts, config, code):
    outcome = check(periods(*parts), config)
    assert outcome.code == code, outcome.messages


@pytest.mark.parametrize(("after", "code"), [(1150, 0), (1250, 1)])
def test_latency_has_a_tolerance_of_a_fifth(check, after, code):
    assert check(periods((7, {"duration_ms": 1000}), (7, {"duration_ms": after})), marks(edit=7)).code == code


def test_turns_that_fail_before_they_get_a_route_are_not_adjusted_away(check):
    unrouted = traffic(0, 7, 1, route=None, status="failed") + traffic(7, 14, 30, route=None, status="failed")
    assert check(traffic(0, 14) + unrouted, marks(edit=7)).code == 1


def test_a_change_on_a_rare_route_does_not_join_others_under_one_acceptance(check):
    rows = periods((11, GOOD), (9, BAD)) + traffic(0, 20, 1, route="RARE")
    assert check(rows, '[gate]\naccept = ["one"]\n' + marks(one=7, two=11, rare=(12, "RARE"))).code == 1


def test_a_short_period_does_not_hide_the_before_side(check):
    assert check(periods((14, GOOD), (9, BAD)), marks(edit=14), "--last", "7d").code == 1


def test_a_bad_canary_is_red_until_it_is_withdrawn(check):
    canary = traffic(7, 14, 30, slip=0.4, prompt_version="v2")
    assert check(traffic(0, 14.2, prompt_version="v1") + canary).code == 1
    assert check(traffic(0, 18, prompt_version="v1") + canary).code == 0


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('[gate]\nlimits.format_complaince = ">= 90%"', "the nearest is 'format_compliance'"),
        ('[gate]\ntolerance.hilt = "1pt"', "the nearest is 'hitl'"),
        ('[compare]\nprimary = ["hilt"]', "the nearest is 'hitl'"),
        ('[gate]\nlimits.tier.regxe = "<= 10%"', "the nearest is 'regex'"),
        ('[gate]\nlimits.cost = "<= $0.01"', "cannot show cost"),
        ('[gate]\nlimits.verdict.none = "<= 5%"', "no signal 'verdict'"),
        ('[gate]\nlimits.hitl = "<= 20"', "a rate is from 0% to 100%"),
        ('[gate]\nlimits.hitl = "20%"', "not a limit"),
        ('[gate]\nmax_age = "1m"', "stale"),
    ],
)
def test_a_gate_that_could_not_look_is_an_error(check, config, cause):
    outcome = check(traffic(0, 28, 10), config, "--report-only")
    assert outcome.fails_with(cause)
    assert outcome.json["gate"]["outcome"] == "error"


def test_unusable_traces_are_an_error(cli, check):
    limit = '[gate]\nlimits.hitl = "<= 20%"'
    assert check([*traffic(0, 0.99), "oops"], limit).code == 0
    assert check([*traffic(0, 0.98), "oops"], limit).fails_with("1 of 99 rows", "broken JSON")
    assert check(traffic(0, 1), limit, on=5).fails_with("stale", "4 days")
    assert check([row | {"events": []} for row in traffic(0, 1)], limit).fails_with("cannot show hitl")
    assert cli("check", write([])).fails_with("no usable row")
    assert cli("check", write([*traffic(-300, -299), plain(started_at="2099-01-01")])).fails_with("stale")


def test_too_few_turns_is_exit_3_with_how_many_more(check):
    filling = traffic(0, 14.2)
    outcome = check(filling, marks(edit=14))
    assert (outcome.code, outcome.json["gate"]["outcome"]) == (3, "inconclusive")
    assert outcome.json["gate"]["checks"][0]["needed_turns"] > 0
    assert check(filling, marks(edit=14), "--allow-inconclusive").code == 0
    assert check(filling, '[gate]\nlimits.hitl = "< 5%"\n' + marks(edit=14), "--allow-inconclusive").code == 1
    few = check(traffic(0, 0.2), '[gate]\nlimits.hitl = "< 50%"')
    assert (few.code, "needs 10 more" in few.messages) == (3, True)
    assert check(traffic(0, 3)).code == 3
    assert "is it misspelt" in check(traffic(0, 3), '[gate]\nroutes.SERCH.limits.hitl = "< 50%"').messages


def test_a_window_that_closed_too_small_is_only_skipped(check):
    outcome = check(traffic(0, 30, 3), '[gate]\nlimits.hitl = "< 50%"\n' + marks(edit=10))
    assert outcome.code == 0
    assert "skipped: Too few turns for hitl_recovery, format_compliance" in outcome.messages


def test_a_vanished_event_is_exit_3_until_it_is_back(check):
    renamed = {"event": "handoff"}
    assert check(periods((7, {}), (7, renamed)), marks(edit=7)).code == 3
    assert check(periods((7, {}), (40, renamed)), marks(edit=7)).code == 3
    assert check(periods((7, {}), (14, renamed), (30, {})), marks(edit=7)).code == 0


def test_against_a_baseline_age_does_not_matter(cli):
    configure(CONTRACT)
    write(traffic(-400, -399, 400), "main.jsonl")
    codes = [
        cli("check", write(rows), "--baseline", "main.jsonl").code
        for rows in (traffic(-300, -299, 400), traffic(-300, -299, 400, **BAD), traffic(-300, -299, 20))
    ]
    assert codes == [0, 1, 3]
    write([*traffic(0, 0.1), "oops"], "main.jsonl")
    assert cli("check", "traces.jsonl", "--baseline", "main.jsonl").fails_with("main.jsonl were rejected")


HOSTILE = "a & <x> | \x01\x1b[31m ]]> %0A\n::error::forged ##[error]forged"


@pytest.fixture
def hostile_failure():
    configure(f"[[changes]]\nat = {day(7)}\nlabel = {json.dumps(HOSTILE)}\n" + CONTRACT)
    return "check", write(periods((7, {"route": HOSTILE}), (7, BAD | {"route": HOSTILE}))), "--as-of", day(14)


def test_a_failed_run_writes_every_format(cli, hostile_failure):
    outcome = cli(*hostile_failure, "-o", "junit.xml", "-o", "gate.md", "-o", "gate.json")
    assert (outcome.code, outcome.out.startswith("Gate: failed")) == (1, True)
    [suite] = JUnitXml.fromfile("junit.xml")
    [failed] = [case for case in suite if case.is_failure]
    assert (suite.failures, "a & <x> |" in failed.name, "format_compliance got worse" in failed.result[0].message) == (
        1,
        True,
        True,
    )
    page = MarkdownIt("commonmark").enable("table").render(Path("gate.md").read_text())
    assert "<x>" not in page
    assert "format_compliance got worse" in page.partition("</tr>\n<tr>")[0]
    assert json.loads(Path("gate.json").read_text())["comparisons"][0]["change"]["label"] == HOSTILE


def test_an_error_replaces_the_files_of_an_earlier_run(cli):
    Path("junit.xml").write_text("green")
    configure("nonsense = 1")
    assert cli("check", "-o", "junit.xml").fails_with("unknown key")
    assert JUnitXml.fromfile("junit.xml").errors == 1


def test_github_gets_annotations_and_a_summary_that_traces_cannot_forge(cli, hostile_failure, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("earlier step\n")
    outcome = cli(*hostile_failure)
    [command] = [line for line in (outcome.out + outcome.err).splitlines() if line.strip().startswith("::")]
    assert command.startswith("::error title=")
    assert "%250A" in command
    assert "##[" not in outcome.out
    assert Path("summary.md").read_text().startswith("earlier step\n# Gate: failed")
    assert cli(*hostile_failure, "--format", "json").json["gate"]["outcome"] == "fail"


@pytest.mark.parametrize(("answer", "fifths"), [("", 2), (" \n", 2), ("", 5)])
def test_empty_answers_are_a_regression_though_no_contract_applies_to_them(cli, answer, fifths):
    configure(CONTRACT)
    rows = traffic(0, 5)
    silent = [row | {"answer": answer} if place % 5 < fifths else row for place, row in enumerate(rows)]
    outcome = cli("check", write(silent, "silent.jsonl"), "--baseline", write(rows))
    assert (outcome.code, "empty_answer" in outcome.out) == (1, True)
    assert cli("check", "traces.jsonl", "--baseline", "silent.jsonl").code == 0


def test_a_run_that_lacks_a_route_of_the_baseline_is_not_green(cli):
    configure(CONTRACT)
    search = traffic(0, 5)
    stray = traffic(0, 0.01, route="REPAIR")
    outcome = cli(
        "check", write(search + stray), "--baseline", write(search + traffic(0, 3, route="REPAIR"), "main.jsonl")
    )
    assert (outcome.code, "300 turns on REPAIR" in outcome.out) == (3, True)


def test_a_route_that_the_baseline_lacks_is_named_as_the_cause(cli):
    run, baseline = write(traffic(0, 3) + traffic(0, 3, route="NEW")), write(traffic(0, 3), "main.jsonl")
    outcome = cli("check", run, "--baseline", baseline, "--route", "NEW")
    assert (outcome.code, "the baseline has no finished turn on the route NEW" in outcome.out) == (2, True)


def test_editing_a_contract_after_text_is_erased_does_not_turn_the_gate_green(cli):
    def check(config):
        configure(config)
        return cli("check", "--as-of", day(20))

    config = marks(edit=10) + CONTRACT
    configure(config)
    cli("ingest", write(traffic(0, 10) + traffic(10, 20, slip=0.3)))
    cli("prune", "--before", day(12))
    assert check(config).code == 1
    edited = config.replace('"[ok]"', '"[ok"')
    assert (check(edited).code, "format_compliance cannot be judged" in check(edited).out) == (3, True)
    assert check('gate.accept = ["edit"]\n' + edited).code == 0


def test_nor_does_it_clear_a_drift(cli):
    configure(CONTRACT)
    cli("ingest", write(traffic(0, 14) + traffic(14, 28, slip=0.3)))
    cli("prune", "--before", day(21))
    assert cli("check", "--as-of", day(28)).code == 1
    configure(CONTRACT.replace('"[ok]"', '"[ok"'))
    assert cli("check", "--as-of", day(28)).code == 3


def test_an_accepted_change_that_is_unknown_is_pointed_out(check):
    assert "No known change has the id deadbee" in check(traffic(0, 28), 'gate.accept = ["deadbee"]').messages


@pytest.mark.parametrize("command", ["report", "compare", "check"])
def test_a_misspelt_route_of_a_change_is_an_error_everywhere(cli, command):
    configure(marks(edit=(5, "SERACH")))
    assert cli(command, write(traffic(0, 10)), "--as-of", day(10)).fails_with("nearest is 'SEARCH'")


def test_mark_refuses_a_misspelt_route_but_not_a_new_one(cli):
    assert cli("mark", "first", "--route", "SEARCH").code == 0
    cli("ingest", write(traffic(0, 1)))
    assert cli("mark", "slip", "--route", "search").fails_with("nearest is 'SEARCH'")
    assert [cli("mark", "new", "--route", route).code for route in ("SEARCH2", "BILLING")] == [0, 0]
    assert "slip" not in Path("rag-quality.toml").read_text()
