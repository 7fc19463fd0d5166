from pathlib import Path

import numpy
import pytest
import scipy.stats
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks.calibration import EXPERIMENTS
from rag_quality.simulator.prompt_history import write_prompt_history
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from rag_quality.stats.differences import matched, rate_difference
from rag_quality.stats.samples import Sample, Sums
from rag_quality.stats.stratified import StratifiedMean
from tests.rows import configure, write
from tests.traffic import CONTRACT, day, marks, traffic


@pytest.fixture
def compare(cli):
    def call(rows, config, *arguments):
        configure(config + CONTRACT)
        return cli("compare", write(rows), *arguments, "--format", "json").json["comparisons"][0]

    return call


def test_the_story(report, tmp_path):
    plan = Plan(seed=3)
    key = write_traces(tmp_path / "traces.jsonl", plan, lean=True)
    write_prompt_history(tmp_path / "app", plan)
    entry = '[prompts.{0}]\nfile = "app/src/prompts.ts"\nconstant = "{1}_SYSTEM_PROMPT"\nroute = "{1}"\n'
    configure("".join(entry.format(route.lower(), route) for route in ("SEARCH", "ELIGIBILITY")))
    found = report("traces.jsonl")["comparisons"]
    told = [
        ("ELIGIBILITY", "format_compliance", "better"),
        ("SEARCH", "hitl_recovery", "better"),
        ("SEARCH", "format_compliance", "worse"),
    ]
    assert len(found) == 3
    for place, (comparison, (route, metric, verdict)) in enumerate(zip(found, told, strict=True)):
        assert (comparison["change"]["route"], comparison["metrics"][metric]["verdict"]) == (route, verdict)
        for side, release in zip(("before", "after"), plan.releases[place:], strict=False):
            expected = {
                name: pair
                for name, pair in key.metrics(f"{release.name}/{route}").items()
                if not name.startswith("route.")
            }
            figures = {name: comparison["metrics"][name][side] for name in expected}
            assert {name: (figure["count"], figure["of"]) for name, figure in figures.items()} == expected
    assert found[1]["metrics"]["latency_p50"]["verdict"] == "worse"
    assert "'답변 형식 경고'" in found[0]["notes"][0]
    assert found[2]["findings"][0]["contract"] == "search_summary"


def test_each_side_stops_at_the_window_or_a_change_to_the_same_traffic(compare):
    rows = traffic(0, 40, 10) + traffic(0, 40, 10, route="OTHER")
    config = '[compare]\nsettle = "1d"\n' + marks(first=(5, "SEARCH"), elsewhere=(12, "OTHER"), second=(15, "SEARCH"))
    found = compare(rows, config, "--change", "second")
    assert (found["before"]["since"][:10], found["before"]["turns"]) == (day(6)[:10], 90)
    assert (found["after"]["since"][:10], found["after"]["turns"]) == (day(16)[:10], 140)
    assert compare(rows, config, "--change", "first")["after"]["turns"] == 90
    assert compare(rows, config, "--as-of", day(18))["after"]["turns"] == 20
    assert compare(rows, "", "--at", day(20))["before"]["turns"] == 280


def test_changes_too_close_together_are_judged_as_one(compare):
    found = compare(traffic(0, 7) + traffic(7, 14, slip=0.3), marks(one=7, two=7.01), "--change", "two")
    assert [member["id"] for member in found["change"]["together"]] == ["one", "two"]
    assert "judged as one" in found["notes"][0]
    assert found["metrics"]["format_compliance"]["verdict"] == "worse"


def test_a_model_change_beside_a_prompt_change_cannot_be_told_from_it(compare):
    found = compare(traffic(0, 7.02, model="old") + traffic(7.02, 14, model="new"), marks(prompt=7))
    assert "cannot be told apart" in " ".join(found["notes"])


def test_a_shift_in_the_mix_is_a_finding_and_not_a_regression(compare):
    def period(since, until, hard):
        return traffic(since, until, 400 - hard, route="EASY", slip=0.02) + traffic(
            since, until, hard, route="HARD", slip=0.4
        )

    found = compare(period(0, 7, 40) + period(7, 14, 200), marks(router=7))
    compliance = found["metrics"]["format_compliance"]
    assert compliance["raw_delta"] == pytest.approx(-0.4 * 0.38, abs=0.003)
    assert (compliance["verdict"], compliance["delta"]) == ("no_change", pytest.approx(0, abs=0.003))
    assert found["metrics"]["route.HARD"]["verdict"] == "changed"
    assert "HARD 10.0% → 50.0%" in found["notes"][0]


def test_latency_is_adjusted_for_the_mix_too(compare):
    rng, rows = numpy.random.default_rng(1), []
    for since, slow in ((0, 60), (7, 240)):
        for route, per_day, scale in (("QUICK", 300 - slow, 1000), ("SLOW", slow, 4000)):
            rows += [
                row | {"duration_ms": scale * rng.lognormal(0, 0.4)}
                for row in traffic(since, since + 7, per_day, route=route)
            ]
    for latency in (compare(rows, marks(router=7))["metrics"][name] for name in ("latency_p50", "latency_p95")):
        assert latency["raw_delta"] > 1500
        assert latency["low"] < 0 < latency["high"]


def test_a_regression_that_the_pooled_figure_hides_is_named(compare):
    rows = traffic(0, 7, slip=0.2) + traffic(7, 14, slip=0.05) + traffic(0, 7, route="SMALL", slip=0.05)
    after = traffic(7, 14, route="SMALL", slip=0.2)
    found = compare(rows + after, marks(edit=7))
    assert found["metrics"]["format_compliance"]["verdict"] == "no_change"
    assert found["routes"]["SMALL"]["format_compliance"]["verdict"] == "worse"
    worst = found["findings"][0]
    assert (worst["verdict"], worst["route"], worst["contract"], len(worst["examples"])) == (
        "worse",
        "SMALL",
        "tagged",
        3,
    )
    assert set(worst["examples"]) <= {row["id"] for row in after if row["answer"] == "oops"}


def test_too_few_says_how_many_more_and_that_many_settle_it(compare):
    waiting = compare(traffic(0, 14.3), marks(edit=14))["metrics"]["hitl_recovery"]
    assert (waiting["verdict"], waiting["needed"]["days"]) == (
        "too_few",
        pytest.approx(waiting["needed"]["turns"] / 100, abs=0.11),
    )
    settled = compare(traffic(0, 14.3 + waiting["needed"]["days"]), marks(edit=14))["metrics"]["hitl_recovery"]
    assert settled["verdict"] == "no_change"
    assert 0.05 < settled["could_miss"] == settled["high"] <= 0.1


def test_a_renamed_event_is_never_better(compare):
    found = compare(traffic(0, 7, hitl=0.3) + traffic(7, 14, hitl=0.3, event="handoff"), marks(edit=7))
    assert {found["metrics"][name]["verdict"] for name in ("hitl", "hitl_recovery")} == {"too_few"}
    assert found["vanished_events"] == ["hitl"]
    assert "may have been renamed" in found["notes"][0]


def test_a_baseline_has_no_days_to_compare(cli, compare):
    write(traffic(0, 0.01, 30_000), "main.jsonl")
    found = compare(traffic(3, 3.01, 30_000, slip=0.2), "", "--baseline", "main.jsonl")
    assert (found["before"]["turns"], found["metrics"]["format_compliance"]["verdict"], len(found["notes"])) == (
        300,
        "worse",
        1,
    )
    assert "compared unpaired" in found["notes"][0]
    assert sorted(path.name for path in Path().iterdir()) == ["main.jsonl", "rag-quality.toml", "traces.jsonl"]
    assert (
        "format_compliance,,257,270"
        in cli("compare", "traces.jsonl", "--baseline", "main.jsonl", "--format", "csv").out
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "no change has traces"),
        ("--change x", "no change has the id"),
        ("--versions a b", "prompt_version 'a'"),
        ("--at 2026-11-01 --change x", "only one of"),
    ],
)
def test_nothing_to_compare(cli, options, cause):
    assert cli("compare", write(traffic(0, 1)), *options.split()).fails_with(cause)


def independent(count, size, by_day=None):
    return Sample(Sums(range(size), [1] * count + [0] * (size - count), [1] * size), by_day=by_day)


@pytest.mark.parametrize(("before", "after"), [((56, 70), (48, 80)), ((0, 20), (5, 30)), ((9, 10), (10, 10))])
def test_for_independent_turns_the_interval_is_newcombes(before, after):
    found = rate_difference(StratifiedMean.of(independent(*before)), StratifiedMean.of(independent(*after)), 0.01)
    assert (found.low, found.high) == pytest.approx(
        confint_proportions_2indep(*after, *before, method="newcomb", alpha=0.01)
    )


def test_when_days_differ_it_is_the_pooled_t_interval_over_days():
    daily = [[50, 150, 80, 120, 100, 60], [200, 90, 110, 170, 130, 140]]
    before, after = (
        StratifiedMean.of(independent(sum(counts), 6000, Sums(range(6), counts, [1000] * 6))) for counts in daily
    )
    found = rate_difference(before, after, 0.05)
    expected = scipy.stats.ttest_ind(numpy.array(daily[1]) / 1000, numpy.array(daily[0]) / 1000).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_the_adjusted_difference_is_the_mantel_haenszel_one():
    before, after = matched(
        {"a": independent(10, 100), "b": independent(30, 50)}, {"a": independent(5, 25), "b": independent(100, 200)}
    )
    assert after.value - before.value == pytest.approx((20 * 0.1 + 40 * -0.1) / 60)


@pytest.mark.parametrize(
    ("label", "runs"),
    [("300 turns a side, day spread 0.2", 30), ("Only the mix", 12), ("10%, day spread", 12), ("slip to 17%", 3)],
)
def test_a_quick_calibration(label, runs):
    experiment = next(found for found in EXPERIMENTS if label in found.label)
    assert experiment.is_met(sum(experiment.trial(plan)[0] for plan in experiment.plans(runs)), runs)
