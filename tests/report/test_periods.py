import json
import subprocess
from datetime import date, timedelta

import pytest

from rag_quality.api import Project
from tests.rows import COMMAND, PROFILE, RESUME, configure, counts, plain, turn, write


@pytest.fixture
def november():
    """A turn at each midnight, UTC, from Sunday the 1st to the 20th."""
    return write([turn(started_at=f"2026-11-{day:02}T00:00:00Z") for day in range(1, 21)])


@pytest.mark.parametrize(
    ("options", "turns"),
    [
        ("", 20),
        ("--since 2026-11-05 --until 2026-11-08", 3),
        ("--since 2026-11-05T09:00+09:00", 16),
        ("--week 2026-W45", 7),
        ("--week last --as-of 2026-11-04", 1),
        ("--last 3d --as-of 2026-11-10T12:00", 3),
        ("--as-of 2026-11-03", 2),
        ("--week 2026-W10", 0),
    ],
)
def test_period_options(report, november, options, turns):
    assert report(november, *options.split())["turns"]["finished"] == turns


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--since yesterday", "not a time"),
        ("--since 0001-01-01", "out of range"),
        ("--last 7", "not a duration"),
        ("--last 99999999w", "100 years"),
        ("--week 2025-W53", "not a week"),
        ("--last 7d --week last", "one way"),
        ("--since 2026-11-05 --until 2026-11-05", "empty"),
        ("--route SERCH", "'SEARCH'"),
        ("--by modle", "'model'"),
    ],
)
def test_a_wrong_option_names_its_cause(cli, november, options, cause):
    assert cli("report", november, *options.split()).fails_with(cause)


def test_an_empty_period_has_no_values(report, november):
    result = report(november, "--week", "2026-W10")
    assert {estimate["value"] for estimate in result["metrics"].values()} == {None}
    assert result["notes"] == ["No turn started in this period."]


def test_as_of_hides_a_later_resume(report):
    times = {"2026-11-01T00:00Z": (PROFILE,), "2026-11-03T00:00Z": (RESUME,)}
    write([turn(), *(turn(*titles, session_id="one", started_at=time) for time, titles in times.items())])
    assert counts(report("traces.jsonl"), "hitl_abandoned") == (0, 1)
    assert counts(report("traces.jsonl", "--as-of", "2026-11-02T12:00"), "hitl_abandoned") == (1, 1)


def test_a_week_with_a_clock_change_has_169_hours(report, november):
    configure('timezone = "America/New_York"')
    period = report(november, "--week", "2026-W44")["period"]
    assert (period["since"], period["until"]) == ("2026-10-26T00:00:00-04:00", "2026-11-02T00:00:00-05:00")


def test_the_hosts_zone_changes_nothing(monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Kiritimati")
    command = [COMMAND, "report", write([turn(started_at="2026-11-02 23:00:00")]), "--by", "day", "--format", "json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (list(result["groups"]), result["newest_turn"]) == (["2026-11-02"], "2026-11-02T23:00:00Z")


@pytest.mark.parametrize(
    "time",
    [
        "2026-11-02 19:00:00+09",
        "2026-11-02 19:00:00.000 +0900",
        "2026-11-02T19:00:00",
        1793613600,
        1793613600000,
        1793613600000000000,
    ],
)
def test_ways_to_write_one_time(report, time):
    configure('[source]\ntimezone = "Asia/Seoul"')
    assert report(write([turn(started_at=time)]))["newest_turn"] == "2026-11-02T10:00:00Z"


def test_python_callers_may_give_dates_and_timedeltas():
    path = write([plain(started_at=f"2026-11-0{number}T10:00Z") for number in range(1, 8)])
    assert Project().report(path, since=date(2026, 11, 3)).turns.finished == 5
    assert Project().report(path, last=timedelta(days=2), as_of=date(2026, 11, 5)).turns.finished == 2
