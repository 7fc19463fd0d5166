import random
from pathlib import Path

import pytest
import scipy.stats

from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.rows import configure, write
from tests.runs import run
from tests.traffic import CONTRACT, day


@pytest.fixture
def compare(cli):
    def call(baseline, rows, config="", *arguments):
        configure(f"{config}\n{CONTRACT}")
        files = write(rows, "run.jsonl"), "--baseline", write(baseline, "main.jsonl")
        return cli("compare", *files, "--format", "json", *arguments).json["comparisons"][0]

    return call


def moved(comparison):
    found = comparison["metrics"]["format_compliance"]
    return comparison["cases"]["matched"], found["broke"], found["fixed"]


@pytest.mark.parametrize("name", ["case_id", "testCaseId", "example_id", "Test ID", "question_id"])
def test_a_case_id_outranks_the_question(compare, name):
    found = compare(run(40, **{name: str}), run(40, range(6), question="reworded", **{name: str}))
    assert (moved(found), found["cases"]["matched_by"]) == ((40, 6, 0), "case_id")


def test_a_case_id_can_be_mapped(compare):
    before, after = (run(40, broken, question=None, ticket=str) for broken in ((), range(6)))
    assert moved(compare(before, after, 'source.columns.case_id = "ticket"')) == (40, 6, 0)


def test_one_that_differs_in_each_run_is_passed_over(compare):
    found = compare(run(40, case_id=str), run(40, range(6), case_id=lambda case: f"x{case}"))
    assert (moved(found), found["cases"]["matched_by"]) == ((40, 6, 0), "question")


def test_questions_match_though_they_are_masked_or_spaced_otherwise(compare):
    before = run(40, question=lambda case: f"Mail user{case}@example.com  now")
    after = run(40, range(6), question=lambda case: f" mail user{case}@example.com now\n")
    assert moved(compare(before, after)) == (40, 6, 0)


def test_a_follow_up_is_another_case_in_each_conversation_and_place(compare):
    def conversations(broken, tag):
        return run(
            60,
            broken,
            session_id=lambda case: f"{tag}{case // 3}",
            question=lambda case: "And?" if case % 3 else str(case),
        )

    assert moved(compare(conversations([1], "a"), conversations([2, 4], "b"))) == (60, 2, 1)


def test_one_conversation_that_breaks_is_one_piece_of_evidence(compare):
    columns = {"session_id": lambda case: case // 8}
    found = compare(run(160, **columns), run(160, range(8), **columns))
    assert (moved(found), found["findings"]) == ((160, 8, 0), [])


@pytest.mark.parametrize("sessions", [1, 4, 8])
def test_sessions_of_a_harness_do_not_keep_cases_apart(compare, sessions):
    def in_any_order(rows, seed):
        random.Random(seed).shuffle(rows)
        return [
            row | {"session_id": place % sessions, "started_at": day(place / 1000)} for place, row in enumerate(rows)
        ]

    found = compare(in_any_order(run(48), 1), in_any_order(run(48, range(7)), 2))
    assert (moved(found), found["metrics"]["format_compliance"]["verdict"]) == ((48, 7, 0), "worse")


@pytest.mark.parametrize("shared", [{}, {"id": str}, {"id": str, "started_at": day(0)}])
def test_repeats_are_averaged(compare, shared):
    def repeated(*broken):
        return [row for number, own in enumerate(broken) for row in run(40, own, on=number, **shared)]

    found = compare(repeated((), (), ()), repeated([0, 1], [0], [0]))
    compliance = found["metrics"]["format_compliance"]
    assert (moved(found), compliance["after"]["of"]) == ((40, 2, 0), 120)
    assert (compliance["delta"], compliance["verdict"] != "worse") == (pytest.approx(-(1 + 1 / 3) / 40), True)


def test_a_case_weighs_the_same_however_often_it_was_repeated(compare):
    found = compare(run(40), run(40, [0]) + [run(1, [0])[0] for _ in range(60)])["metrics"]["format_compliance"]
    assert (found["after"]["value"], found["delta"], found["verdict"]) == (39 / 40, -1 / 40, "no_change")


def test_a_table_without_times_is_a_test_run(cli, report):
    configure(CONTRACT)
    for name, broken in (("main.csv", ()), ("run.csv", range(6))):
        rows = [f"{case},Q{case},{'no' if case in broken else '[ok]'}" for case in range(30)] * 2
        write(["id,user_input,response", *rows], name)
    assert "6 broke, 0 fixed" in cli("check", "run.csv", "--baseline", "main.csv").out
    assert report("run.csv")["turns"]["finished"] == 60
    assert cli("report", "run.csv", "--last", "7d").fails_with("no time column")
    assert cli("ingest", "run.csv").fails_with("no started_at column")
    assert cli("report", "run.csv", write(run(3))).fails_with("run.csv has no started_at column")


def test_a_log_whose_time_has_an_unusual_name_is_not(cli):
    assert cli("check", write([{"when": day(0), "question": "Why?"}])).fails_with('started_at = "when"')


def test_sets_that_share_few_questions_are_compared_unpaired(compare, cli):
    found = compare(
        run(300),
        run(300, range(90), question=lambda case: f"Other {case}" if case > 9 else f"What about topic {case}?"),
    )
    assert (moved(found), found["metrics"]["format_compliance"]["verdict"]) == ((10, None, None), "worse")
    assert "compared unpaired" in found["notes"][0]
    assert cli("traces", "format_compliance", "run.jsonl", "--baseline", "main.jsonl").fails_with("unpaired")


@pytest.mark.parametrize("turns", [300, 3000])
def test_so_are_two_samples_of_traffic(cli, turns):
    for seed in (1, 2):
        write_traces(Path(f"{seed}.jsonl"), Plan(turns=turns, scenario="steady", seed=seed), lean=True)
    found = cli("compare", "1.jsonl", "--baseline", "2.jsonl", "--format", "json").json["comparisons"][0]
    assert found["cases"]["matched_by"] is None


def test_a_mean_gets_the_paired_t_interval(compare):
    noise = random.Random(1)
    before = [noise.uniform(500, 5000) // 1 for _ in range(40)]
    after = [tokens + noise.gauss(60, 50) // 1 for tokens in before]
    found = compare(*(run(40, input_tokens=own.__getitem__) for own in (before, after)))["metrics"]["tokens"]
    expected = scipy.stats.ttest_rel(after, before).confidence_interval()
    assert (found["verdict"], (found["low"], found["high"])) == ("worse", pytest.approx(expected))


def test_a_case_that_changed_its_route_is_still_compared(compare):
    after = run(80, range(8), route=lambda case: "A" if 8 <= case < 40 else "B")
    assert moved(compare(run(80, route=lambda case: "A" if case < 40 else "B"), after, "", "--route", "A")) == (
        40,
        8,
        0,
    )


@pytest.mark.parametrize("words", ["format_compliance", "format_compliance --not", "contract.tagged", "slipped"])
def test_traces_lists_the_cases_that_broke(cli, words):
    configure("""signals.slipped = "answer like 'oops%'"\n""" + CONTRACT)
    before, after = run(30, [1, 2]), run(30, [2, 7, 9])
    files = write(after, "run.jsonl"), "--baseline", write(before, "main.jsonl")
    found = cli("traces", *words.split(), *files, "--format", "json").json
    assert (found["broke"], found["fixed"]) == (2, 1)
    assert [(case["id"], case["question"], case["answer_before"], case["answer_after"]) for case in found["cases"]] == [
        (after[case]["id"], after[case]["question"], before[case]["answer"], after[case]["answer"]) for case in (7, 9)
    ]
    assert cli("traces", "slippd", *files).fails_with("the nearest is 'slipped'")
