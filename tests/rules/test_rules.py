import json
from pathlib import Path

import pytest

from rag_quality.rules.contracts import SPACE
from rag_quality.rules.packs import load_pack
from tests.rows import PROFILE, configure, counts, plain, turn, write


def test_a_changed_rule_applies_to_stored_history_without_the_source(cli, report):
    cli("ingest", write([plain("retry", "retry", answer="Sources: a"), plain(answer="none"), plain()]))
    Path("traces.jsonl").unlink()
    configure("""
        [signals]
        retried = "events.has('retry')"
        cited = "answer like '%Sources:%' -- a comment"
        [metrics.citation]
        count = "cited"
        of = "answered"
        [metrics.uncited]
        count = "not cited"
    """)
    result = report()
    assert counts(result, "search_retry", "citation", "uncited") == [(1, 3), (1, 3), (2, 3)]
    assert "total" not in result["metrics"]["search_retry"]  # the pack's total counts another event
    assert result["metrics"]["hitl"]["value"] is None
    configure("""[signals]\nretried = "len(events) = 0" """)
    assert counts(report(), "search_retry") == (2, 3)


def test_an_overridden_signal_reaches_the_metrics_built_on_it(report):
    configure("""[signals]\nhitl_recovery = "(attributes ->> 'handoff')::boolean" """)
    rows = [plain(handoff=True), plain(handoff=True, status="failed"), plain(handoff=False), plain()]
    assert counts(report(write(rows)), "hitl", "hitl_recovery") == [(1, 4), (1, 4)]


def test_each_kind_of_metric(report):
    configure("""
        [metrics.language]
        share = "attributes ->> 'language'"
        [metrics.length]
        mean = "length(answer)"
        [metrics.longest]
        quantile = 0.75
        value = "length(answer)"
    """)
    result = report(write([plain(answer="x" * size, language="ko" if size > 1 else None) for size in (1, 2, 6)]))
    assert counts(result, "language.ko", "language.none") == [(2, 3), (1, 3)]
    assert [result["metrics"][name]["value"] for name in ("length", "longest")] == [3, 4]


def test_grouping_by_a_signal(report):
    configure('[signals]\nlong = "length(question) > 3"')
    groups = report(
        write([turn(PROFILE, question="long one"), turn(question="hi"), turn(question="yo")]), "--by", "long"
    )["groups"]
    assert {name: (found["hitl"]["count"], found["hitl"]["of"]) for name, found in groups.items()} == {
        "true": (1, 1),
        "false": (0, 2),
    }


def test_the_timezone_is_a_rule_too(cli, report):
    cli("ingest", write([turn(started_at="2026-11-02T20:00Z")]))
    configure('timezone = "Asia/Seoul"')
    assert list(report("--by", "day")["groups"]) == ["2026-11-03"]


@pytest.mark.parametrize(
    ("demand", "kept", "broken"),
    [
        ('starts_with = ["A.", "(b)"]', ["\n A. yes", "(b)"], ["Ax", "so A."]),
        ('contains = ["one", "it\'s 100%"]', ["it's 100% one"], ["one"]),
        ("matches = '^\\d+[\\s,]+items'", ["12\u00a0items"], ["a 12 items"]),
        ("never_matches = ['(?i)as an ai', 'TODO']", ["fine"], ["As an AI", "TODO"]),
        ('json_schema = "schema.json"', ['{"n": 1}'], ['{"n": "1"}', "{}", "prose", '{"n": NaN}', "[" * 5000]),
        ('json_schema = { type = "array" }', ["[]"], ["{}"]),
    ],
)
def test_each_kind_of_contract(report, demand, kept, broken):
    Path("schema.json").write_text(
        json.dumps({"type": "object", "required": ["n"], "properties": {"n": {"type": "number"}}})
    )
    configure(f"[contracts.mine]\n{demand}")
    result = report(write([plain(answer=answer) for answer in (*kept, *broken, "", None)]))
    assert counts(result, "format_compliance") == (len(kept), len(kept) + len(broken))
    assert result["contracts"] == [{"name": "mine", "broken": len(broken), "of": len(kept) + len(broken)}]


def test_a_packs_contract_can_be_switched_off(report):
    configure('[contracts.verdict_tag]\napplies = "false"')
    assert counts(report(write([turn(route_type="ELIGIBILITY")])), "format_compliance") == (0, 0)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            '[signals]\nmine = "answr like 1"',
            "signals.mine: no signal or field is named 'answr'; the nearest is 'answer'",
        ),
        ('[signals]\nmine = "answer like"', "signals.mine: syntax error"),
        ('[signals]\nfirst = "answer like"\nsecond = "route like"', "signals.first: syntax error"),
        ('[signals]\nmine = "events.hass(1)"', "signals.mine: Catalog Error"),
        ('[signals]\nmine = "answer::int > 1"', "signals.mine: Conversion Error"),
        ('[signals]\nmine = "count(answer) > 1"', "signals.mine: Binder Error"),
        ('[signals]\nmine = "true), (false"', "signals.mine: a rule is one SQL expression"),
        ('[signals]\nmine = "(select max(id) from turns) = id"', "signals.mine: a rule sees one turn"),
        ('[signals]\nresumed = "mine"\nmine = "resumed"', "depends on itself"),
        ('[signals]\nmine = "unnest(events).name"', "signals.mine: unnest"),
        ('[signals]\nroute = "1"', "signals.route: that name is a field"),
        ('[signals]\nretried = "answer"', "signals.retried, as used by"),
        ('[metrics.mine]\ncount = "duration_ms"', "metrics.mine.count: must be true or false"),
        ('[metrics.mine]\nmean = "answer"', "metrics.mine.mean: must be a number"),
        ('[metrics.mine]\ncount = "true"\nmean = "1"', "metrics.mine: give exactly one"),
        ('[metrics.mine]\ncount = "true"\nbetter = "more"', "metrics.mine.better"),
        ("[contracts.mine]\nmatches = '(?<=a)b'", "contracts.mine: "),
        ('[contracts.mine]\napplies = "route"\ncontains = "a"', "contracts.mine.applies: must be true or false"),
        ("[contracts.mine]", "contracts.mine: give at least one"),
        ('[contracts.mine]\njson_schema = { type = "thing" }', "contracts.mine.json_schema"),
        ('[contracts.mine]\njson_schema = { "$ref" = "http://127.0.0.1:9/a.json" }', "contracts.mine.json_schema"),
        ('[source]\ntabel = "x"', "unknown key 'source.tabel'; the nearest is 'table'"),
        ('[source.columns]\nquestoin = "x"', "the nearest is 'question'"),
        ('[source.columns]\nduration_ms = "nosuch(x)"', "source.columns.duration_ms"),
        ('timezone = "Asia/Seul"', "the nearest is 'Asia/Seoul'"),
        ('pack = "welfare"', "use welfare-ai or standard"),
        ("pack = ", "line 1"),
    ],
)
def test_a_mistake_gives_one_line_that_names_it(cli, config, message):
    configure(config + "\n")
    outcome = cli("report", write([turn()]))
    assert outcome.fails_with(message)
    assert outcome.err[outcome.err.index("Error") :].count("\n") == 1


@pytest.mark.parametrize("name", ["traces.jsonl", "traces.csv"])
def test_columns_are_mapped_by_name_or_expression(cli, name):
    write([{"ts": "2026-11-02 10:00", "query": "hi", "Latency Total": 1.5, "first": None, "second": "007"}])
    Path("traces.csv").write_text("ts,query,Latency Total,first,second\n2026-11-02 10:00,hi,1.5,,007\n")
    configure("""
        [source.columns]
        started_at = "ts"
        question = "query"
        duration_ms = '"Latency Total" * 1000'
        answer = "coalesce(first, second)"
    """)
    assert cli("sql", "select question, duration_ms, answer from turns", name, "--format", "json").json["rows"] == [
        ["hi", 1500, "007"]
    ]


def test_paths_are_relative_to_a_config_found_above(report, monkeypatch):
    write([turn()], "app [v2]/logs/a.jsonl")
    Path("app [v2]/rag-quality.toml").write_text('[source]\npath = "logs/*.jsonl"')
    monkeypatch.chdir("app [v2]/logs")
    assert report()["turns"]["finished"] == 1
    assert Path("../.rag-quality/traces.duckdb").exists()


def test_rules_lists_matches_and_unread_events(cli):
    result = cli("rules", write([turn(PROFILE, "새 이벤트"), turn("새 이벤트", "새 이벤트")]), "--format", "json").json
    assert {signal["name"]: signal["matches"] for signal in result["signals"]}["hitl_profile"] == 1
    assert result["unread_events"] == {"새 이벤트": 2}


def test_the_pack_means_by_white_space_what_contracts_do():
    pack = load_pack("welfare-ai")
    assert f"[{SPACE}]" in pack.signals["verdict"]
    assert f"[{SPACE}]" in pack.contracts["search_summary"].applies
