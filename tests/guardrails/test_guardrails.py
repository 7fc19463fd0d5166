import csv
from pathlib import Path

import numpy
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.inter_rater import cohens_kappa as reference_kappa

from rag_quality.simulator.demo import demo_config
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from rag_quality.stats.agreement import cohens_kappa, corrected_rate
from tests.rows import assert_matches_key, configure, counts, plain, turn, write
from tests.spans import otlp, trace
from tests.traffic import day, marks

JUDGE = "[judge]\npass_score = 6\n"


@pytest.fixture
def guardrails(cli):
    def call(rows, config="", *arguments):
        configure(config)
        return cli("guardrails", write(rows), *arguments, "--format", "json").json

    return call


def call(tool="refund", key=None, **args):
    return "tool_call", {"tool": tool, "args": args, "idempotency_key": key}


def approval(decision="approved", tool="refund"):
    return "approval", {"tool": tool, "decision": decision}


def judged(**scores):
    return "judge", {"scores": scores}


def test_the_simulators_answer_key(cli, tmp_path):
    key = write_traces(tmp_path / "traces.jsonl", Plan(turns=8000, guardrails=True), "standard", lean=True)
    configure(demo_config())
    result = cli("guardrails", "--format", "json").json
    assert_matches_key(result["metrics"], key)
    assert result["guardrails"]["failing_fields"] == {
        "days_left": key.counts["all"]["structured"] - key.counts["all"]["schema_compliance"]
    }
    assert "Cohen&#39;s kappa" in cli("report", "--format", "html", "--no-script").out


@pytest.mark.parametrize(
    ("calls", "idempotent", "unsafe"),
    [
        ([call(a=1, b={"c": 2, "d": 3}), call(b={"d": 3, "c": 2}, a=1)], 0, 1),
        ([call(key="k", a=1), call(key="k", a=1)], 1, 0),
        ([call(key="k", a=1), call(key="other", a=1)], 0, 1),
        ([call(key="k", a=1), call(key="k", a=1), call(a=1)], 0, 1),
        ([call(a=1), call(a=2), call("search", a=1)], 0, 0),
        ([call(to="010-1111-2222"), call(to="010-1111-3333")], 0, 0),
        ([call(to="010-1111-2222"), call(to="010-1111-2222")], 0, 1),
        ([("tool_call", {"tool": "search"})] * 2, 0, 0),
    ],
)
def test_repeats(guardrails, calls, idempotent, unsafe):
    found = counts(
        guardrails([plain(*calls)]),
        "duplicate_tool_call",
        "duplicate_tool_call.idempotent",
        "duplicate_tool_call.unsafe",
    )
    assert found == [(idempotent + unsafe, 1), (idempotent, 1), (unsafe, 1)]


@pytest.mark.parametrize(
    ("events", "unapproved"),
    [
        ([approval(), call()], 0),
        ([approval(), approval(), call(), call()], 0),
        ([approval(), call(), call()], 1),
        ([call(), approval()], 1),
        ([call(), approval(), approval(), call()], 1),
        ([approval("rejected"), call()], 1),
        ([approval(tool="other"), call()], 1),
        ([call("search")], 0),
    ],
)
def test_one_earlier_approval_covers_one_call(guardrails, events, unapproved):
    assert counts(
        guardrails([plain(*events), plain()], '[permissions]\nneeds_approval = ["refund"]'), "unapproved_action"
    ) == (unapproved, 2)


def test_permissions_and_budgets(guardrails):
    config = '[permissions]\nallowed_tools = ["search", "delete"]\nblocked_tools = ["delete"]\n'
    config += 'max_tool_calls = 2\nmax_tokens = 100\nmax_duration = "1s"'
    rows = [
        plain(call("search"), call("search", a=1), input_tokens=100, duration_ms=1000),
        plain(call("delete"), "permission_denied", status="failed"),
    ]
    rows += [
        plain(call("unlisted"), input_tokens=90, output_tokens=11),
        plain(duration_ms=1001),
        plain(call("delete"), status="running"),
    ]
    result = guardrails(rows, config)
    assert counts(result, "permission_violation", "over_budget", "denied_then_failed") == [(2, 4), (2, 4), (1, 1)]
    assert result["metrics"]["budget_use.tokens"]["value"] == 100


def test_without_tool_calls_or_settings_there_is_no_value(guardrails):
    metrics = guardrails([plain("route")], '[permissions]\nblocked_tools = ["delete"]\nmax_tokens = 5')["metrics"]
    assert [
        metrics[name]["value"] for name in ("permission_violation", "over_budget", "unapproved_action", "judge_pass")
    ] == [None] * 4


def test_retries_saved_used_up_and_their_time(guardrails):
    def timed(*names, **columns):
        events = [
            {"name": name, "at": f"2026-11-02T10:00:0{second}Z", "attributes": {"reason": "validation"}}
            for second, name in enumerate(names, 1)
        ]
        return plain(duration_ms=9000, **columns) | {"events": events}

    result = guardrails(
        [
            timed("model_failure", "model_retry", "done"),
            timed("model_failure", "model_retry", "model_failure", "model_retry", "model_failure", status="failed"),
            plain(),
        ]
    )
    assert counts(result, "model_failure.validation", "model_retry_saved", "model_retry_exhausted") == [
        (2, 3),
        (1, 2),
        (1, 2),
    ]
    assert (result["metrics"]["model_failure"]["total"], result["metrics"]["model_retry_time"]["value"]) == (4, 3000)


def test_a_score_exactly_at_the_pass_mark_passes_and_evaluators_are_averaged(guardrails):
    limits = zip("abcd", (7, 6, 5, 8), (0.3, 0.3, 0.2, 0.2), strict=True)
    config = "[judge]\npass_score = 6.5\n" + "".join(
        f"criteria.{name} = {{ threshold = {least}, weight = {weight} }}\n" for name, least, weight in limits
    )
    rows = [
        plain(judged(a=7, b=6, c=5, d=8)),
        plain(judged(a=6, b=6, c=5, d=8), judged(a=8, b=6, c=5, d=8)),
        plain(judged(a=10, b=10, c=10, d=7.9)),
        plain(judged(a=10)),
        plain(),
    ]
    result = guardrails(rows, config)
    assert counts(result, "judge_pass", "judge_fails.d", "judge_fails.a") == [(2, 4), (2, 4), (0, 4)]
    assert result["metrics"]["judge_spread"]["value"] == 0.5


def test_spans_and_welfare_events_count_too(guardrails):
    request = otlp(*trace(0))
    score = {
        "evaluations.0.evaluation.name": {"stringValue": "facts"},
        "evaluations.0.evaluation.score": {"doubleValue": 7.0},
    }
    request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"] += [
        {"key": key, "value": value} for key, value in score.items()
    ]
    assert counts(
        guardrails([request], JUDGE + '[permissions]\nblocked_tools = ["search"]'), "judge_pass", "permission_violation"
    ) == [(1, 1), (1, 1)]
    searches = [[], [{"score": 0.2}, {"score": 0.6}]]
    rows = [turn(*[("LLM 도구 선택", {"toolName": "a", "args": {}})] * 2) for _ in searches]
    for row, hits in zip(rows, searches, strict=True):
        row["events"].append({"type": "vector_search", "title": "검색", "payload": {"hits": hits}})
    result = guardrails(rows)
    assert (counts(result, "empty_retrieval", "duplicate_tool_call"), result["metrics"]["top_score"]["value"]) == (
        [(1, 2), (2, 2)],
        0.6,
    )


def test_the_judge_against_a_file_of_labels_agrees_with_scikit_learn(cli, guardrails):
    rng = numpy.random.default_rng(1)
    good = rng.random(400) < 0.7
    passed = rng.random(400) < numpy.where(good, 0.9, 0.3)
    rows = [plain(judged(facts=9 if verdict else 1), id=f"-{number}") for number, verdict in enumerate(passed)]
    configure(JUDGE)
    samples = [
        cli("guardrails", write(order), "--sample", 120, "--seed", seed).out
        for order, seed in ((rows, 0), (rows[::-1], 0), (rows, 1))
    ]
    assert samples[0] == samples[1] != samples[2]
    chosen = [row["id"] for row in csv.DictReader(samples[0].splitlines())]
    numbers = [int(turn_id.removeprefix("'-")) for turn_id in chosen]
    Path("labels.csv").write_text(
        "ID;Verdict\n"
        + "".join(
            f"{name};{'PASS' if good[number] else 'fail'}\n" for name, number in zip(chosen, numbers, strict=True)
        ),
        encoding="utf-16",
    )
    audit = guardrails(rows, JUDGE, "--labels", "labels.csv")["guardrails"]["judge"]
    assert [audit[name] for name in ("true_blocks", "false_passes", "false_blocks", "true_passes")] == confusion_matrix(
        good[numbers], passed[numbers]
    ).ravel().tolist()
    assert audit["kappa"]["value"] == pytest.approx(cohen_kappa_score(good[numbers], passed[numbers]))
    assert audit["corrected_pass_rate"]["low"] < good.mean() < audit["corrected_pass_rate"]["high"]
    assert not set(chosen) & set(
        cli("guardrails", "traces.jsonl", "--sample", 300, "--labels", "labels.csv").out.replace("\n", ",").split(",")
    )
    assert cli("guardrails", "traces.jsonl", "--sample", 5, "-o", "labels.csv").fails_with("left alone")
    Path("labels.csv").write_text("id,verdict\na,maybe\n")
    assert cli("guardrails", "traces.jsonl", "--labels", "labels.csv").fails_with("labels.csv:2", "maybe")


def test_kappas_interval_agrees_with_statsmodels():
    expected = reference_kappa([[60, 9], [14, 25]])
    assert cohens_kappa((60, 9, 14, 25)) == pytest.approx((expected.kappa, expected.kappa_low, expected.kappa_upp))
    assert cohens_kappa((5, 0, 0, 0)) is None
    assert cohens_kappa((5, 0, 0, 5))[1] < 0.7


def test_the_corrected_rates_interval_covers_the_truth():
    rng, covered = numpy.random.default_rng(3), 0
    for _ in range(2000):
        true_passes, false_passes = rng.binomial(70, 0.9), rng.binomial(30, 0.25)
        _, low, high = corrected_rate(
            (true_passes, false_passes, 70 - true_passes, 30 - false_passes),
            rng.binomial(2000, 0.7 * 0.9 + 0.3 * 0.25),
            2000,
        )
        covered += low <= 0.7 <= high
    assert 0.93 < covered / 2000 < 0.98


def judge_traffic(fails, turns=400, label=None):
    return [
        plain(
            judged(facts=1 if fails(place) else 9),
            *[("human_label", {"passed": label})] * (label is not None),
            started_at=day(place / 30),
        )
        for place in range(turns)
    ]


@pytest.mark.parametrize(
    ("rows", "state", "evidence"),
    [
        (judge_traffic(lambda place: place % 10 == 9), "holds", "caught 40 turns, 40 of which"),
        (judge_traffic(lambda place: False), "may_widen", "below 1.0%"),
        (judge_traffic(lambda place: False, 50), "too_few", "50 turns"),
        (judge_traffic(lambda place: place % 2), "too_tight", "50.0%"),
        (judge_traffic(lambda place: place % 20 == 19, label=True), "too_tight", "passed 20 of the 20"),
        (judge_traffic(lambda place: place < 200 and place % 10 == 9), "silent", "200 turns since"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_advice_comes_with_its_evidence(guardrails, rows, state, evidence):
    [layer] = guardrails(rows, JUDGE)["guardrails"]["layers"]
    assert (layer["name"], layer["state"]) == ("judge", state)
    assert evidence in layer["advice"]


def test_a_guardrails_figure_is_compared_and_gated(cli):
    failure = ("model_failure", {"reason": "timeout"})
    write(
        plain("route", *[failure] * (place % (50 if place < 700 else 4) == 0), started_at=day(place / 100))
        for place in range(1400)
    )
    configure('[gate]\nlimits."model_failure.timeout" = "< 5%"\n' + marks(edit=7))
    checks = cli("check", "traces.jsonl", "--as-of", day(14), "--format", "json").json["gate"]["checks"]
    assert {
        check["kind"] for check in checks if (check["metric"], check["status"]) == ("model_failure.timeout", "fail")
    } == {"limit", "regression"}
    assert (
        len(cli("traces", "model_failure.timeout", "traces.jsonl", "--limit", 0, "--format", "json").json["turns"])
        == 14 + 175
    )


def test_labels_saved_with_decomposed_letters_find_their_turn(cli):
    configure(JUDGE)
    write(["id,verdict", "\u1110\u1165\u11ab,pass"], "labels.csv")
    found = cli("guardrails", write([plain(judged(facts=9), id="턴")]), "--labels", "labels.csv", "--format", "json")
    assert found.json["metrics"]["judge_agreement"]["of"] == 1
