import pytest

from tests.rows import AFTER_ANSWER, LOW, PROFILE, RESUME, RETRY, WEAK, configure, counts, plain, turn, write


def test_the_first_published_report(cli, report):
    rows = [turn() for _ in range(5)] + [turn(RESUME, tier="hitl_resume"), turn(PROFILE, tier="regex_default")]
    rows += [turn(LOW, tier="llm_fallback") for _ in range(8)] + [turn(tier="regex_default") for _ in range(11)]
    result = report(write(rows))
    assert counts(result, "tier.regex", "tier.hitl_resume", "hitl_profile", "hitl_recovery", "resume_success") == [
        (5, 26), (1, 26), (1, 26), (8, 26), (1, 1),
    ]  # fmt: skip
    assert counts(result, "budget_exhausted", "search_retry", "correction") == [(0, 26), (0, 26), (0, 17)]
    shown = {
        line.split()[0]: line.split()[3]
        for line in cli("report", "traces.jsonl").out.splitlines()
        if len(line.split()) > 3
    }
    assert [shown[name] for name in ("tier.regex", "hitl_profile", "hitl_recovery", "resume_success")] == [
        "19.2%",
        "3.8%",
        "30.8%",
        "100%",
    ]


def test_a_rate_counts_turns_and_shows_the_total_beside_it(report):
    retried = report(write([turn(LOW, RETRY, LOW, RETRY, LOW, RETRY) for _ in range(7)]))["metrics"]["search_retry"]
    assert (retried["count"], retried["of"], retried["total"], retried["value"]) == (7, 7, 21, 1)


def test_turns_of_one_conversation_are_one_conversation(report):
    assert report(write([turn(session_id="one") for _ in range(10)]))["turns"]["conversations"] == 1


def test_quantiles_are_exact_and_interpolated(report):
    rows = [turn(duration_ms=ms) for ms in (1, 1, 1, 1, 1000)] + [turn(duration_ms=5000, status="FAILED")]
    metrics = report(write(rows))["metrics"]
    assert metrics["latency_p50"]["value"] == 1
    assert metrics["latency_p95"]["value"] == pytest.approx(800.2)
    assert metrics["latency_p95"]["high"] is None


def test_independent_turns_get_the_wilson_interval(cli):
    write([turn(route_type="ELIGIBILITY", answer="[가능]" if place < 17 else "글쎄요") for place in range(20)])
    line = next(line for line in cli("report", "traces.jsonl").out.splitlines() if "format_compliance" in line)
    assert line.split()[1:5] == ["17", "20", "85.0%", "64.0–94.8%"]


def test_turns_that_agree_within_conversations_get_a_wider_interval(report):
    rows = [turn(*[PROFILE] * (talk < 3), session_id=f"talk-{talk}") for talk in range(20) for _ in range(10)]
    hitl = report(write(rows))["metrics"]["hitl"]
    assert (hitl["low"], hitl["high"]) == pytest.approx((0.052, 0.360), abs=0.001)  # Wilson's, for 3 of 20


@pytest.mark.parametrize(
    ("titles", "status", "hand_off", "recovered", "answered"),
    [
        ((LOW,), "SUCCESS", 1, (0, 0), 0),
        ((LOW, RETRY), "SUCCESS", 0, (1, 1), 1),
        ((LOW, RETRY, LOW), "SUCCESS", 1, (0, 1), 0),
        ((LOW, RETRY, LOW, RETRY), "SUCCESS", 0, (1, 1), 1),
        ((RESUME, LOW), "SUCCESS", 0, (0, 0), 1),
        ((LOW, RETRY, AFTER_ANSWER), "SUCCESS", 1, (1, 1), 1),
        ((WEAK,), "SUCCESS", 1, (0, 0), 0),
        ((LOW,), "FAILED", 0, (0, 0), 0),
        ((PROFILE, WEAK), "FAILED", 0, (0, 0), 0),
        ((LOW, RETRY), "FAILED", 0, (0, 1), 0),
    ],
)
def test_what_a_sequence_of_events_means(report, titles, status, hand_off, recovered, answered):
    result = report(write([turn(*titles, status=status)]))
    assert counts(result, "hitl", "hitl_recovery", "hitl_profile") == [(hand_off, 1), (hand_off, 1), (0, 1)]
    assert counts(result, "retry_recovered", "correction") == [recovered, (0, answered)]


def test_the_hand_off_that_logs_no_event(report):
    asked = "신청 방법을 정리할 근거가 부족해, 분야를 골라 주세요."
    result = report(write([turn(route_type="APPLICATION_ASSIST", answer=asked), turn(answer=asked)]))
    assert counts(result, "hitl_recovery", "format_compliance") == [(1, 2), (0, 0)]


def test_running_turns_enter_no_rate_and_stall_after_an_hour(report):
    times = ("2026-11-02T08:59:59Z", "2026-11-02T09:00:00Z")
    result = report(write([turn(), *(turn(PROFILE, status="RUNNING", started_at=time) for time in times)]))
    assert counts(result, "hitl", "tier.regex", "stalled") == [(0, 1), (1, 1), (1, 3)]


def test_a_hand_off_is_abandoned_unless_the_next_turn_resumes_it(cli, report):
    def at(minute, *titles, talk):
        return turn(*titles, session_id=talk, started_at=f"2026-11-02T05:{minute:02}:00Z")

    hand_offs = [at(0, PROFILE, talk=talk) for talk in ("resumed", "left", "moved on", None)]
    cli("ingest", write([*hand_offs, turn(PROFILE)]))
    assert counts(report(), "hitl_abandoned") == (3, 3)
    cli(
        "ingest",
        write([at(1, RESUME, talk="resumed"), at(1, talk="moved on"), at(2, RESUME, talk="moved on")], "next.jsonl"),
    )
    assert counts(report(), "hitl_abandoned") == (2, 3)
    assert counts(report("--until", "2026-11-02T05:00:30"), "hitl_abandoned") == (2, 3)
    cli("ingest", write([turn(session_id="resumed", started_at="2026-11-02T05:00:30Z")], "late.jsonl"))
    assert counts(report(), "hitl_abandoned") == (3, 3)


@pytest.mark.parametrize(
    ("route", "answer", "expected"),
    [
        ("ELIGIBILITY", "\n\t\u3000\u00a0\ufeff[불확실] 네", (1, 1)),
        ("ELIGIBILITY", "결과: [가능]", (0, 1)),
        ("ELIGIBILITY", "", (0, 0)),
        ("SEARCH", "📋\u00a0[월세] 💡\u3000**핵심 요약**", (1, 1)),
        ("SEARCH", "📋 [월세]", (0, 1)),
        ("SEARCH", "찾지 못했습니다", (0, 0)),
        ("APPLICATION_ASSIST", "신청방법 … 바로\n할 일", (1, 1)),
        ("APPLICATION_ASSIST", "신청 순서", (0, 1)),
        ("POST_APPLICATION", "아무 말", (0, 0)),
    ],
)
def test_compliance_comes_from_the_answer_text(report, route, answer, expected):
    rows = [turn("답변 형식 경고", route_type=route, answer=answer), turn(route_type="POST_APPLICATION")]
    assert counts(report(write(rows)), "format_compliance") == expected


def test_verdict_tags_and_tiers(report):
    answers = ("[가능] 네", " [가능]", "[어려움]", "글쎄 [불확실]")
    result = report(
        write(
            [*(turn(route_type="ELIGIBILITY", answer=answer) for answer in answers), turn(tier=None, route_type=None)]
        )
    )
    assert counts(result, "verdict.가능", "verdict.어려움", "verdict.none") == [(2, 4), (1, 4), (1, 4)]
    assert counts(result, "tier.unknown", "route.unknown") == [(1, 5), (1, 5)]


def test_tokens_and_cost_are_means_over_the_turns_that_report_them(report):
    rows = [plain(input_tokens=100, output_tokens=20, cost_usd=0.5), plain(input_tokens=60, cost_usd=0), plain()]
    metrics = report(write(rows))["metrics"]
    assert [(metrics[name]["value"], metrics[name]["of"]) for name in ("tokens", "cost")] == [(90, 2), (0.25, 2)]


def test_without_a_status_an_error_makes_a_failure(report):
    assert counts(report(write([plain(error="boom"), plain(error=""), plain(error=False), plain()])), "failed") == (
        1,
        4,
    )


def test_what_the_source_cannot_show_has_no_value_and_a_reason(report):
    result = report(write([plain("something_else")]))
    for name in ("hitl", "search_retry", "correction", "format_compliance", "resume_success", "latency_p50"):
        assert result["metrics"][name]["value"] is None
    assert "no event is one that the standard pack knows" in " ".join(result["notes"])
    assert not any(name.startswith("tier.") for name in result["metrics"])
    without_text = report(write([turn(answer=None, route_type="ELIGIBILITY")]))
    assert without_text["metrics"]["format_compliance"]["missing"] == "the turns have no answer text"
    assert counts(without_text, "hitl") == (0, 1)


@pytest.mark.parametrize(
    ("zone", "week", "day"), [("UTC", "2026-W16", "2026-04-19"), ("Asia/Seoul", "2026-W17", "2026-04-20")]
)
def test_days_and_weeks_follow_the_configured_zone(report, zone, week, day):
    configure(f'timezone = "{zone}"')
    write([turn(started_at="2026-04-19T17:00Z")])
    assert list(report("traces.jsonl", "--by", "week")["groups"]) == [week]
    assert list(report("traces.jsonl", "--by", "day")["groups"]) == [day]
    assert report("traces.jsonl", "--week", week)["turns"]["finished"] == 1
    assert report("traces.jsonl", "--since", "2026-04-20")["turns"]["finished"] == (zone != "UTC")
