"""A busy day's stored sums must give what its turns give."""

import duckdb
import pytest

from rag_quality.measure import scope
from rag_quality.store import day_sums
from tests.rows import assert_matches_key, configure, counts, plain, read, write
from tests.traffic import day

CONFIG = 'timezone = "Asia/Seoul"\n[[changes]]\nat = 2026-11-03T13:20:00Z\nlabel = "at noon"\n'
STORE = ".rag-quality/traces.duckdb"


@pytest.fixture(autouse=True)
def every_day_is_busy(monkeypatch):
    monkeypatch.setattr(day_sums, "FEWEST_TURNS", 0)
    monkeypatch.setattr("rag_quality.measure.grouped_sums.MOST_CLUSTERS", 10)


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items() if key not in ("as_of", "sources")}
    if isinstance(value, list):
        return list(map(rounded, value))
    return float(f"{value:.9g}") if isinstance(value, float) else value


@pytest.fixture
def unsummed(report, monkeypatch):
    def call(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(day_sums, "FEWEST_TURNS", 10**9)
            return rounded(report(*arguments))

    return call


def test_a_report_reads_the_sums_and_they_match_the_answer_key(cli, report, simulated):
    cli("ingest", simulated[0])
    with duckdb.connect(STORE) as store:
        store.execute("""update facts set "metric.hitl" = null, "metric.tier" = null where day < '2026-11-20'""")
    assert_matches_key(report()["metrics"], simulated[1])


@pytest.mark.parametrize(
    "options",
    [
        "--by day",
        "--by tier",
        "--by model --route SEARCH",
        "--since 2026-10-20T07:00 --until 2026-11-10T19:30",
        "--as-of 2026-11-12T00:00:30 --by week",
        "--since 2026-11-10T03:00 --until 2026-11-10T09:00",
    ],
)
def test_whole_days_and_parts_of_days_add_up(report, unsummed, simulated, options):
    configure(CONFIG)
    assert rounded(report(simulated[0], *options.split())) == unsummed(simulated[0], *options.split())


def test_sums_follow_new_turns_rewritten_turns_and_rules(cli, report, unsummed, simulated):
    configure(CONFIG)
    rows = read(simulated[0])
    rewritten = [row | {"status": "FAILED", "updated_at": "2026-12-30T00:00:00"} for row in rows[100:1500:7]]
    for name, part in (("even.jsonl", rows[::2]), ("odd.jsonl", rows[1::2]), ("later.jsonl", rewritten)):
        assert cli("ingest", write(part, name)).code == 0
    assert rounded(report()) == unsummed("even.jsonl", "odd.jsonl", "later.jsonl")
    configure(CONFIG + '[metrics.slow]\ncount = "duration_ms > 4000"\n[metrics.kind]\nshare = "status"')
    assert rounded(report()) == unsummed("even.jsonl", "odd.jsonl", "later.jsonl")


def test_sums_outlive_text_but_not_deleted_turns(cli, report, simulated):
    cli("ingest", simulated[0])
    cli("prune", "--before", "2026-11-01T12:00")
    assert_matches_key(report()["metrics"], simulated[1])
    cli("prune", "--before", "2026-11-01T12:00", "--turns")
    left = [row for row in read(simulated[0]) if row["started_at"] >= "2026-11-01T12" and row["status"] != "RUNNING"]
    assert counts(report(), "failed") == (sum(row["status"] == "FAILED" for row in left), len(left))


def test_a_resume_counts_only_once_it_has_happened(cli, report):
    others = [plain(started_at=day(number / 4), session_id=str(number)) for number in range(40)]
    cli("ingest", write([plain("hitl", started_at=day(1), session_id="s"), *others]))
    assert counts(report(), "hitl_abandoned") == (1, 1)
    cli("ingest", write([plain("hitl_resume", started_at=day(8), session_id="s")], "resume.jsonl"))
    assert counts(report(), "hitl_abandoned") == (0, 1)
    assert counts(report("--as-of", day(7)), "hitl_abandoned") == (1, 1)


def test_a_turn_of_the_last_hour_is_not_settled(report):
    rows = [plain(started_at=day(number / 4)) for number in range(20)]
    rows += [plain(started_at=day(at), status="running") for at in (4, 4.99)] + [plain(started_at=day(5.01))]
    assert counts(report(write(rows)), "stalled") == (1, 23)


def test_conversations_are_counted_exactly_however_many(report, simulated, monkeypatch):
    exact = report(simulated[0])
    monkeypatch.setattr(scope, "MOST_COUNTED", 0)
    monkeypatch.setattr(scope, "FEWEST_SAMPLED", 1)
    rough = report(simulated[0])
    assert rough["turns"]["conversations"] == len({row["session_id"] for row in read(simulated[0])})
    assert rough["metrics"]["hitl"] == pytest.approx(exact["metrics"]["hitl"], abs=0.005)
