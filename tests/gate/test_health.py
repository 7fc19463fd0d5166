"""Live traffic that no comparison of two windows finds fault with."""

import os
import random
import re

import pytest

from tests.rows import write
from tests.traffic import BAD, GOOD, day, marks, periods, traffic


def failing(share):
    """Traffic of which that share fails, evenly."""
    return lambda since, until, per_day=100, **columns: [
        row | {"status": "failed"} if int((place + 1) * share) > int(place * share) else row
        for place, row in enumerate(traffic(since, until, per_day, **columns))
    ]


def test_most_turns_have_always_failed(check):
    outcome = check(failing(0.8)(0, 28))
    assert (outcome.code, "failed counts most turns: 1,120 of 1,400" in outcome.messages) == (1, True)
    assert check(failing(0.8)(0, 28), '[gate]\nlimits.failed = "< 90%"').code == 0
    assert check(traffic(0, 28) + failing(1)(0, 28, 10, route="RARE")).code == 1


@pytest.mark.parametrize("on", [20, 30, 45, 120])
def test_a_rise_with_no_known_change_stays_red(check, on):
    outcome = check(failing(0.02)(0, 5) + failing(0.45)(5, on))
    assert (outcome.code, "`--at 2026-11-06`" in outcome.messages) == (1, True)


def test_until_it_is_back_or_accepted(check):
    rows = failing(0.02)(0, 10) + failing(0.45)(10, 50)
    assert check(rows + failing(0.02)(50, 55)).code == 0
    assert check(rows + failing(0.15)(50, 90)).code == 1
    assert check(rows, marks(provider=10)).code == 1
    assert check(rows, 'gate.accept = ["provider"]\n' + marks(provider=10.5)).code == 0
    assert check(rows, 'gate.accept = ["other"]\n' + marks(other=30)).code == 1


@pytest.mark.parametrize("slower", [{"duration_ms": 2000}, {"input_tokens": 2000}, BAD])
def test_so_does_any_other_metric_on_one_route(check, slower):
    usual = {"duration_ms": 1000, "input_tokens": 1000}
    rows = traffic(0, 60, **usual) + traffic(0, 10, 30, route="B", **usual)
    assert check(rows + traffic(10, 60, 30, route="B", **usual | slower)).code == 1


def test_the_end_of_an_outage_is_no_regression(check):
    rows = traffic(0, 20, hitl=0.3) + failing(1)(20, 27) + traffic(27, 70, hitl=0.3)
    assert check(rows).code == 0


def test_a_gain_that_is_lost_again_is_one(check):
    assert check(periods((14, BAD), (14, GOOD), (40, BAD)), marks(fix=14)).code == 1


@pytest.mark.parametrize(
    ("config", "days"), [(marks(edit=7), 21), (marks(edit=7), 40), (marks(edit=7, fix=14, later=24), 35)]
)
def test_the_date_on_which_a_metric_is_back(check, config, days):
    outcome = check(periods((7, GOOD), (7, BAD), (days - 14, GOOD)), config)
    assert (outcome.code, re.findall(r"back at (\S+) since ([\d-]+)", outcome.messages)[0][1]) == (0, day(14)[:10])


@pytest.mark.parametrize("per_day", [24, 100, 1000])
@pytest.mark.parametrize("fault", [{"status": "failed"}, {"status": "running"}, {"answer": ""}, {"answer": "oops"}])
def test_the_last_six_hours_all_went_wrong(check, per_day, fault):
    rows = failing(0.02)(0, 27.75, per_day, hitl=0)
    last = traffic(27.75, 28, max(per_day, 40), hitl=0)
    assert check(rows + [row | fault for row in last]).code == 1


def test_one_user_who_retries_is_no_outage(check):
    retries = traffic(27.99, 28, 800, status="failed", session_id="one")
    assert check(failing(0.02)(0, 27.99) + retries).code == 0


@pytest.mark.parametrize(
    "spoil", [lambda row: "{oops", lambda row: row | {"status": "?"}, lambda row: row | {"started_at": "x"}]
)
def test_rejects_are_judged_by_the_recent_rows(check, spoil):
    assert check([*traffic(0, 59.75), *map(spoil, traffic(59.75, 60))], on=60).fails_with("rejected")
    assert check([*traffic(0, 10), *map(spoil, traffic(10, 12)), *traffic(12, 60)], on=60).code == 0


def test_a_file_with_no_usable_row_is_dated_by_itself(cli):
    arguments = (
        "check",
        write(traffic(0, 28), "logs/a.jsonl"),
        write(["{oops"] * 50, "logs/b.jsonl"),
        "--as-of",
        day(28),
    )
    assert cli(*arguments).fails_with("rejected")
    os.utime("logs/b.jsonl", (0, 10**9))
    assert cli(*arguments).code == 0


@pytest.mark.parametrize("days", [1, 3, 14, 25])
def test_traffic_that_is_down(check, days):
    rows = traffic(0, 28, 200) + traffic(28, 28 + days, 10)
    outcome = check(rows)
    assert (outcome.code, "Traffic is down" in outcome.messages) == (1, True)
    assert "Traffic is down" not in check(rows, 'gate.accept = ["sunset"]\n' + marks(sunset=28)).messages


@pytest.mark.parametrize("days", [1, 5, 25])
def test_a_route_that_has_gone_silent(check, days):
    outcome = check(traffic(0, 28 + days) + traffic(0, 28, 50, route="BILLING"))
    assert (outcome.code, "Traffic is down on BILLING: 0 turns" in outcome.messages) == (1, True)


@pytest.mark.parametrize("days", [34, 35])
def test_a_quiet_weekend_is_not(check, days):
    rows = [row for start in range(days) for row in traffic(start, start + 1, 5 if start % 7 > 4 else 200)]
    assert check(rows).code == 0


@pytest.mark.parametrize("since", [0, 10, 27.7])
def test_every_answer_is_the_same_apology(check, since):
    rows = [row | {"answer": f"It is {place}."} for place, row in enumerate(traffic(0, since))]
    rows += [row | {"answer": "Sorry, try again later."} for row in traffic(since, 28)]
    assert check(rows, contract="").code == 1


def test_a_contract_that_applies_to_no_turn(check):
    assert check(traffic(0, 28), """[contracts.cites]\napplies = "route = 'SERACH'"\ncontains = "x" """).code == 2


def test_scores_that_went_missing(check):
    config = """[metrics.score]\nmean = "(attributes ->> 'score')::double"\nbetter = "higher"\n""" + marks(edit=14)
    rows = [row | {"score": place % 2} for place, row in enumerate(traffic(0, 28))]
    thinned = rows[:1400] + [row | {"score": row["score"] or None} for row in rows[1400:]]
    assert (check(rows, config).code, check(thinned, config).code) == (0, 3)


def test_naming_a_primary_metric_hides_no_harm_that_is_found_without(check):
    noise, codes = random.Random(1), set()
    for per_day in (8, 10, 12, 14):
        rows = [
            row
            | {"duration_ms": noise.uniform(900, 1100) * (2 if place % 5 == 0 and row["started_at"] >= day(14) else 1)}
            for place, row in enumerate(traffic(0, 28, per_day, hitl=0, events=[]))
        ]
        plain, named = (
            check(rows, config + marks(edit=14), contract="").code for config in ("", 'compare.primary = ["failed"]\n')
        )
        codes.add((plain, named))
    assert (1, 1) in codes
    assert (1, 0) not in codes


def test_an_agent_that_logs_no_hand_offs_waits_for_none(check):
    outcome = check(
        traffic(0, 14.1, hitl=0, duration_ms=900), marks(edit=14) + '[gate]\nlimits.failed = "< 5%"', contract=""
    )
    assert (outcome.code, outcome.json["primary"]) == (0, [])
    assert "Nothing in these traces measures answer quality" in outcome.messages


def test_removing_every_format_slip_is_green(check):
    before = [
        row | {"events": row["events"] + [{"name": "format_warning"}] * (row["answer"] == "oops")}
        for row in traffic(0, 14)
    ]
    assert check(before + traffic(14, 28, slip=0), marks(edit=14)).code == 0


@pytest.mark.parametrize("columns", [{"session_id": "default"}, {"id": "None"}])
def test_failures_under_a_constant_session_or_id_are_red(check, columns):
    assert check(traffic(0, 14, 50, **columns) + failing(3 / 7)(14, 28, 50, **columns), marks(edit=14)).code == 1


def test_one_bad_turn_early_in_the_day_is_no_shift(check):
    assert check(traffic(0, 40, 300) + failing(1)(40, 40.01), on=40.02).code == 0


def test_scores_that_went_missing_long_ago_still_count(check):
    config = '[compare]\nprimary = ["faith"]\n'
    config += '[metrics.faith]\nmean = "(attributes->>\'faith\')::double"\nbetter = "higher"\n'
    rows = traffic(0, 30, faith=0.8) + traffic(30, 60)
    outcome = check(rows, config)
    assert (outcome.code, "faith has a value for 0 of" in outcome.messages) == (3, True)
    assert check(rows, 'gate.accept = ["off"]\n' + config + marks(off=30)).code == 0
