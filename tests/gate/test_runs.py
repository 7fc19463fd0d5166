import csv
import io
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from junitparser import JUnitXml

from tests.rows import COMMAND, LOW, configure, plain, turn, write
from tests.runs import events, run
from tests.traffic import CONTRACT, day, traffic

SCORES = "[judge]\ncriteria.facts = { threshold = 7 }\n"


def judged(score):
    return [{"name": "judge", "attributes": {"scores": {"facts": score}}}]


def handing_off(cases, *always, name="hitl"):
    return lambda case: events(*always, *[name] * (case in cases))


@pytest.mark.parametrize(
    ("cases", "before", "after", "code"),
    [
        (600, range(90), range(110), 1),
        (50, (), range(5), 1),  # one chance in 32, one-sided
        (50, (), range(4), 3),
        (50, range(7), range(9), 0),
        (50, range(7), range(2, 10), 0),
        (30, range(4), range(4), 0),
        (15, range(2), range(2), 3),
        (50, range(20), (), 0),
    ],
)
def test_runs_are_compared_case_by_case(against, cases, before, after, code):
    shuffled = run(cases, after, on=1)
    random.Random(1).shuffle(shuffled)
    outcome = against(run(cases, before), shuffled)
    found = outcome.comparison["metrics"]["format_compliance"]
    assert (outcome.code, found["broke"], found["fixed"]) == (
        code,
        len({*after} - {*before}),
        len({*before} - {*after}),
    )
    assert found["delta"] == pytest.approx((len(before) - len(after)) / cases)
    assert found["low"] <= found["delta"] <= found["high"]
    assert (found["low"] >= -0.1) == (code == 0) or code == 1


def test_metrics_that_only_jitter_take_none_of_the_budget(against):
    noise = random.Random(2)
    columns = {name: lambda _: noise.uniform(950, 1050) for name in ("duration_ms", "input_tokens", "cost_usd")}
    assert against(run(50, **columns), run(50, range(5), **columns)).code == 1


def test_a_regression_on_one_route_is_found_though_another_makes_up_for_it(against):
    route = {"route": lambda case: "A" if case < 100 else "B"}
    outcome = against(run(200, range(100, 115), **route), run(200, range(15), **route))
    assert (outcome.code, "got worse on A: 100% → 85.0% (15 broke, 0 fixed)" in outcome.messages) == (1, True)


@pytest.mark.parametrize(
    ("cut", "cases"),
    [
        (lambda rows: rows[:50], {"matched": 50, "only_before": 50, "unfinished": 0}),
        (lambda rows: rows[:3], {"matched": 3, "only_before": 97, "unfinished": 0}),
        (lambda rows: rows[1:], {"matched": 99, "only_before": 1, "unfinished": 0}),
        (lambda rows: [rows[0] | {"status": "running"}, *rows[1:]], {"matched": 99, "only_before": 0, "unfinished": 1}),
    ],
)
def test_a_run_that_was_cut_off_is_not_green(against, cut, cases):
    outcome = against(run(100), cut(run(100)))
    assert (outcome.code, cases.items() <= outcome.comparison["cases"].items()) == (3, True)


def test_new_cases_pass_unless_they_do_badly(against):
    assert against(run(50), run(70, [60])).code == 0
    outcome = against(run(50), run(100, range(50, 100)))
    assert (outcome.code, "format_compliance is clearly worse in the 50 cases" in outcome.messages) == (3, True)
    assert against(run(25), run(200, range(25, 200, 5))).code == 3


@pytest.mark.parametrize(("slower", "code"), [(1, 0), (10, 3)])
def test_so_do_their_amounts(against, slower, code):
    def duration(case):
        return (900 + case) * (slower if case >= 25 else 1)

    assert against(run(25, duration_ms=duration), run(100, duration_ms=duration)).code == code


def repeated(cases, times, **columns):
    return [row for on in range(times) for row in run(cases, on=on, **columns)]


@pytest.mark.parametrize("named", [{}, {"case_id": str}])
def test_a_run_that_was_cut_off_among_its_repeats_is_not_green(against, named):
    assert against(repeated(40, 10, **named), repeated(40, 10, **named)[:60]).code == 3
    assert against(repeated(40, 10, **named), repeated(40, 2, **named)).code == 0
    assert against(repeated(20, 25, **named), repeated(10, 25, **named)).code == 3


def talks(steps, times=1, **columns):
    asked = [
        (talk, text) for _ in range(times) for talk in range(30) for text in (f"On {talk}?", "More", "Why?")[:steps]
    ]
    own = {"session_id": lambda at: f"s{asked[at][0]}", "question": lambda at: asked[at][1]}
    return run(len(asked), **own, **{name: lambda at: f"c{asked[at][0]}" for name in columns})


def test_a_case_id_may_name_a_whole_conversation(against):
    outcome = against(talks(3, case_id=True), talks(1, case_id=True))
    assert (outcome.code, outcome.comparison["cases"]["only_before"]) == (3, 60)


def test_a_conversation_may_be_repeated_under_one_session_id(against):
    outcome = against(talks(3, times=3), talks(3))
    assert (outcome.code, outcome.comparison["cases"]["matched"]) == (0, 90)


def test_cases_do_not_escape_a_contract_by_taking_another_route(against):
    moved = run(100, range(70), route=lambda case: "CHAT" if case < 70 else "FAQ")
    assert against(run(100, route="FAQ"), moved, contract=CONTRACT + "applies = \"route = 'FAQ'\"").code == 3


def test_hand_offs_that_are_lost_with_all_other_events_are_no_gain(against):
    logged = handing_off(range(0, 200, 3), "route")
    assert against(run(200, events=logged), run(200, events=lambda case: logged(case) * (case < 20))).code == 3


def test_faults_of_several_kinds_add_up(against):
    def broken():
        return run(100, status=lambda case: "failed" if case < 30 else "aborted" if case < 60 else "ok")

    outcome = against(broken(), broken())
    assert (outcome.code, "failed + aborted counts most turns: 60 of 100" in outcome.messages) == (1, True)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("[ok] Error: OPENAI_API_KEY is not set", 1),
        ("[ok] Sorry, I cannot answer question {}.", 1),
        ("[ok] I'm sorry to hear that! Open setting {}.", 0),
        ("[ok] 상품 {}은 중복으로 신청할 수 없습니다.", 0),
        ("[ok] mocked", 0),
    ],
)
def test_an_apology_in_both_runs_is_told_from_a_polite_answer(against, answer, code):
    assert against(run(50, answer=answer.format), run(50, answer=answer.format)).code == code


def test_so_is_one_that_is_new_on_a_route(against):
    def answering(sorry):
        return run(
            150,
            route=lambda case: "B" if case < 30 else "A",
            answer=lambda case: "[ok] Sorry, not now." if sorry and case < 30 else f"[ok] {case}",
        )

    outcome = against(answering(False), answering(True))
    assert (outcome.code, "30 of the newest 30 questions on B" in outcome.messages) == (1, True)
    assert against(answering(True), answering(True)).code == 0


def test_a_share_may_be_primary(against):
    config = '[compare]\nprimary = ["lang"]\n[metrics.lang]\nshare = "attributes->>\'lang\'"\nbetter = "lower"\n'
    before, after = (run(20, lang=lambda case, count=count: "fr" if case < count else None) for count in (1, 3))
    assert against(before, after, config).code == 3


def test_a_judge_that_fails_every_answer_is_heard_without_being_primary(against):
    assert against(run(50, events=judged(1)), run(50, events=judged(1)), SCORES).code == 1
    assert against(run(50), run(50, events=lambda case: judged(1 + 8 * (case % 2))), SCORES).code == 3


def test_a_source_is_not_checked_against_itself(cli):
    configure(CONTRACT)
    write(run(50), "runs/main.jsonl")
    Path("link.jsonl").symlink_to("runs/main.jsonl")
    for name in ("runs/main.jsonl", "./runs/../runs/main.jsonl", "link.jsonl", "runs"):
        assert cli("check", name, "--baseline", "runs/main.jsonl").fails_with("compared with itself")
    assert cli("check", shutil.copy("link.jsonl", "copy.jsonl"), "--baseline", "runs").fails_with("is a copy")


@pytest.mark.parametrize("fault", [{"status": "failed"}, {"status": "aborted"}, {"answer": " "}, {"answer": "oops"}])
def test_an_agent_that_is_broken_in_both_runs_is_red(against, fault):
    def broken(rows):
        return rows[:4] + [row | fault for row in rows[4:]]

    assert against(broken(run(60)), broken(run(60))).code == 1


def test_a_limit_says_what_level_of_failures_is_acceptable(against):
    def broken():
        return run(100, status=lambda case: "failed" if case < 55 else "ok")

    assert against(broken(), broken(), '[gate]\nlimits.failed = "< 60%"').code == 0


def test_a_few_new_failures_keep_the_gate_open(against):
    assert against(run(30), run(30, status=lambda case: "failed" if case < 4 else "ok")).code == 3


@pytest.mark.parametrize("share_questions", [True, False])
def test_a_baseline_that_failed_entirely_is_called_unusable(against, share_questions):
    failed = run(100, status="failed", answer=None, input_tokens=0, events=events("route"))
    failed = failed if share_questions else [row | {"question": None} for row in failed]
    sound = {"input_tokens": 900, "events": handing_off(range(90, 100), "route")}
    outcome = against(failed, run(100, range(10), **sound))
    assert (outcome.code, "The baseline is unusable: 100 of its 100" in outcome.messages) == (0, True)
    assert "worse" not in {found["verdict"] for found in outcome.comparison["metrics"].values()}
    assert against(failed, run(100, range(50), **sound)).code == 3


def test_failures_in_the_baseline_do_not_make_its_tokens_look_low(against):
    flaky = run(100, status=lambda case: "failed" if case < 40 else "ok", input_tokens=lambda case: 900 * (case >= 40))
    assert against(flaky, run(100, input_tokens=900)).code == 0


@pytest.mark.parametrize(
    ("lacking", "badly"),
    [({"answer": None}, {"answer": "oops"}), ({"events": []}, {"events": events("route", "hitl")})],
)
def test_what_the_baseline_cannot_show_is_judged_in_the_run_alone(against, lacking, badly):
    def with_bad(count):
        return [row | badly if case < count else row for case, row in enumerate(run(100))]

    assert against(run(100, **lacking), with_bad(40)).code == 3
    outcome = against(run(100, **lacking), with_bad(5))
    assert (outcome.code, "judged alone: 5 of 100" in outcome.messages) == (0, True)


def test_a_baseline_without_events_is_read_under_the_runs_pack(against):
    rows = [turn(*[LOW] * (case < 30), question=f"q{case}") for case in range(60)]
    silent = [row | {"events": [], "id": f"b{case}"} for case, row in enumerate(rows)]
    assert against(silent, rows, contract="").code == 3
    assert against(rows, silent, contract="").code == 3


def test_a_contract_that_applies_to_no_turn_is_an_error(against):
    rows = run(50, route="SEARCH"), run(50, route="SEARCH")
    outcome = against(*rows, """[contracts.cites]\napplies = "route = 'SERACH'"\ncontains = "x" """)
    assert outcome.fails_with("cites applies to no turn", "the nearest is 'SEARCH'")
    assert against(*rows, '[contracts.off]\napplies = "false"').code == 0


@pytest.mark.parametrize("lost", [50, 15])
def test_a_mean_that_rose_because_scores_went_missing(against, lost):
    def scores(case):
        return judged(3 if case < 50 else 9)

    outcome = against(
        run(100, events=scores), run(100, events=lambda case: scores(case) if case >= lost else []), SCORES
    )
    assert (outcome.code, f"judge_score has a value for {100 - lost} of 100" in outcome.messages) == (3, True)
    assert outcome.comparison["metrics"]["judge_score"]["verdict"] != "better"


def test_answers_that_slip_out_from_under_their_contract(against):
    contract = """[contracts.cites]\napplies = "answer like '[ok]%'"\ncontains = "topic" """
    assert against(run(100), run(100, range(40)), contract=contract).code == 3


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (None, "I'm sorry, something went wrong.", 1),
        ("Sorry, I can't help with that.", "Sorry, I can't help with that.", 1),
        ("죄송합니다. 잠시 후 다시 시도해 주세요.", "죄송합니다. 잠시 후 다시 시도해 주세요.", 1),
        (None, "Please ask our staff.", 1),
        ("A mocked answer.", "A mocked answer.", 0),
    ],
)
def test_the_same_answer_to_every_question(against, before, after, code):
    rows = run(50, **{"answer": before} if before else {}), run(50, answer=after)
    assert against(*rows, contract="").code == code
    assert against(*rows, 'gate.accept = ["same-answer"]', contract="").code == 0


@pytest.mark.parametrize("primary", ["", 'compare.primary = ["failed"]'])
@pytest.mark.parametrize(("cases", "slow", "codes"), [(200, 20, {1}), (30, 3, {1, 3})])
def test_a_doubled_tail_of_latency_never_passes(against, primary, cases, slow, codes):
    noise = random.Random(3)
    before = run(cases, duration_ms=lambda _: noise.uniform(900, 1100))
    after = run(cases, duration_ms=lambda case: noise.uniform(900, 1100) * (2.2 if case < slow else 1))
    assert against(before, after, primary).code in codes


@pytest.mark.parametrize(("before", "after", "code"), [(3, 6, 0), (300, 600, 1), (3, 60, 1)])
def test_the_default_tolerance_has_a_floor(against, before, after, code):
    assert against(run(50, duration_ms=before), run(50, duration_ms=after)).code == code
    assert (
        against(run(50, duration_ms=before), run(50, duration_ms=after), 'gate.tolerance.latency_p50 = "20%"').code == 1
    )


@pytest.mark.parametrize("always", [("route",), ()])
@pytest.mark.parametrize("name", ["hitl", "format_warning"])
@pytest.mark.parametrize("question", [{}, {"question": None}])
def test_removing_every_hand_off_or_slip_is_green(against, always, name, question):
    before = run(200, range(40), events=handing_off(range(40), *always, name=name), **question)
    outcome = against(before, run(200, events=events(*always), **question))
    improved = "hitl" if name == "hitl" else "format_compliance"
    assert (outcome.code, outcome.comparison["metrics"][improved]["verdict"]) == (0, "better")


@pytest.mark.parametrize("after", [handing_off(range(20), "route", name="handoff"), []])
def test_a_renamed_event_or_lost_logging_is_not(against, after):
    assert against(run(100, events=handing_off(range(20), "route")), run(100, events=after)).code == 3


def test_nor_is_a_renamed_column(against):
    config = """signals.hitl_recovery = "(attributes ->> 'escalated') = 'true'" """
    before = run(100, escalated=lambda case: case < 20)
    assert against(before, run(100, handed_off=lambda case: case < 20), config).code == 3
    assert against(before, run(100, escalated=False), config).code == 0


def test_green_says_what_was_looked_at(against):
    plain = against(run(30), run(30), contract="")
    assert (plain.code, plain.json["primary"]) == (0, [])
    assert "Nothing in these traces measures answer quality" in plain.messages
    assert "30 matched" in plain.messages
    under_contract = against(run(30), run(30)).messages
    assert "format_compliance" in under_contract.partition("No regression in")[2]
    assert "answer quality" not in under_contract
    assert against(run(10), run(10), contract="").code == 3


def test_a_named_primary_metric_must_be_there(against):
    assert against(run(30), run(30), 'compare.primary = ["cost"]').fails_with("cannot show cost")


def test_a_criterion_can_be_primary(against):
    config = 'compare.primary = ["judge_fails.facts"]\n' + SCORES
    before = run(50, events=judged(9))
    assert against(before, run(50, events=judged(8)), config + '[gate]\ntolerance.judge_score = "2"').code == 0
    outcome = against(before, run(50, events=lambda case: judged(2 if case < 8 else 9)), config)
    assert (outcome.code, "judge_fails.facts got worse" in outcome.messages) == (1, True)


def test_a_share_with_a_direction(against, check):
    config = """[metrics.fault]\nshare = "attributes ->> 'fault'"\nbetter = "lower" """
    faulty = run(100, fault=lambda case: "tone" if case < 30 else None)
    outcome = against(run(100), faulty, config)
    assert (outcome.code, "fault.tone got worse: 0% → 30.0%" in outcome.messages) == (1, True)
    assert against(faulty, run(100), config).code == 0
    live = traffic(0, 14) + traffic(14, 28, 50) + traffic(14, 28, 50, fault="tone")
    assert (check(live, config).code, check(live, config, "-o", "gate.html").code) == (1, 1)


@pytest.mark.parametrize("question", [{}, {"question": None}])
def test_a_constant_session_is_no_conversation(against, question):
    columns = {"session_id": "test"} | question
    failing = run(700, status=lambda case: "failed" if case < 300 else "ok", **columns)
    assert against(run(700, **columns), failing).code == 1


@pytest.fixture
def six_broke():
    configure(CONTRACT)
    return write(run(50, range(10, 16)), "my run.jsonl"), "--baseline", write(run(50), "main.jsonl")


@pytest.mark.parametrize("command", ["check", "compare"])
@pytest.mark.parametrize("form", ["terminal", "json", "markdown", "csv", "html", "junit"])
def test_examples_list_the_cases_in_every_format(cli, six_broke, command, form):
    if (command, form) == ("compare", "junit"):
        assert cli(command, *six_broke, "--format", form).fails_with("for `check`")
        return
    bare, shown = (cli(command, *six_broke, "--format", form, *more).out for more in ([], ["--examples"]))
    assert "topic 1" not in bare
    for text in ("What about topic 15?", "] topic 15", "oops topic 15", "contract.tagged"):
        assert text in shown
    assert "6 broke, 0 fixed" in shown or (command == "compare" and form in ("json", "csv"))
    if form == "csv":
        assert len({len(row) for row in csv.reader(io.StringIO(shown))}) == 1
    if form == "junit":
        assert JUnitXml.fromstring(shown.encode()).failures == 1


@pytest.mark.parametrize("command", ["check", "compare"])
def test_the_suggested_command_runs_as_printed(cli, six_broke, command):
    Path("rag-quality.toml").rename("other.toml")
    [line] = [line for line in cli(command, *six_broke, "--config", "other.toml").out.splitlines() if "traces " in line]
    listed = subprocess.run([COMMAND, *shlex.split(line)[1:]], capture_output=True, text=True, check=True).stdout
    assert listed.startswith("format_compliance: 6 broke, 0 fixed")
    assert listed.count("oops topic") == 6


def test_so_does_one_on_live_traffic(check, cli):
    outcome = check(traffic(0, 14) + traffic(14, 40, slip=0.3))
    words = shlex.split(outcome.json["gate"]["checks"][0]["command"])[1:]
    assert "format_compliance got worse" in cli(*words, "--as-of", day(40)).out


def test_a_renamed_event_is_no_cure_though_the_metric_counts_another_too(cli):
    configure("""metrics.trouble = { count = "events.has('tool_error') or events.has('timeout')", better = "lower" }""")

    def run(name, error):
        events = ([error], ["timeout"], [], [])
        return write(
            [plain("route", *events[case % 4], question=f"Q{case}", answer=f"A{case}") for case in range(200)], name
        )

    assert cli("check", run("after.jsonl", "tool.error"), "--baseline", run("before.jsonl", "tool_error")).code == 3
