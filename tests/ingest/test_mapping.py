"""Which column gives each field, and what kind of file it is."""

import re
from pathlib import Path

import pytest

from tests.rows import configure, counts, write
from tests.traffic import day


def rows_of(count=4, **columns):
    return [{"timestamp": day(number)} | columns for number in range(count)]


def values(result, *names):
    return [result["metrics"][name]["value"] for name in names]


def test_usual_names_are_found_in_nested_objects(report, cli):
    rows = rows_of(
        request={"messages": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Refund?"}]},
        response={
            "choices": [{"message": {"content": "In 30 days"}}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        },
        metrics={"latency_seconds": 2.5},
        retrieval={"latency_ms": 7},
    )
    assert values(report(write(rows)), "latency_p50", "tokens") == [2500, 110]
    cli("ingest", "traces.jsonl")
    assert "Refund?,In 30 days" in cli("sql", "select question, answer from turns", "--format", "csv").out


@pytest.mark.parametrize(("column", "value"), [("latency", 1500), ("latency", 1.5), ("timing", {"duration": 1.5})])
def test_the_suggested_line_of_config_works_as_printed(cli, report, column, value):
    said = " ".join(cli("report", write(rows_of(question="q", **{column: value}))).out.split())
    [line] = re.findall(r"duration_ms = (?:'[^']*'|\"[^\"]*\")", said)
    configure(f"[source.columns]\n{line}")
    assert values(report("traces.jsonl"), "latency_p50") == [1500]


@pytest.mark.parametrize("setting", ["latncy", "timing.latncy", "latncy * 1000"])
def test_a_mapping_that_matches_no_row_is_an_error(cli, setting):
    configure(f'[source.columns]\nduration_ms = "{setting}"')
    assert cli("report", write(rows_of(latency=3, timing={"latency": 3}))).fails_with("duration_ms", "latncy")


def test_a_guess_at_a_prompt_log_drops_and_erases_nothing(cli):
    rows = [{"session_id": "s", "timestamp": f"2020-01-0{number + 1}T10:00:00Z", "prompt": "hi"} for number in range(3)]
    cli("ingest", write(rows, "chat.jsonl"))
    assert cli("sql", "select question from turns", "--format", "csv").out.split() == ["question", "hi", "hi", "hi"]


def test_a_csv_that_gained_columns_keeps_its_rows(report):
    old = [f"{day(number)},q{number},ok" for number in range(4)]
    new = [f"{day(number)},q{number},failed,{number}00" for number in range(4, 7)]
    header = "timestamp,question,status"
    assert counts(report(write([header, *old, *new], "log.csv")), "failed") == (3, 7)
    result = report(write([header, *old, f"{header},latency_ms", *new], "log.csv"))
    assert (values(result, "latency_p50"), result["rows"]["turns"], result["rows"]["skipped"]) == ([None], 7, 1)


def test_a_stray_comma_is_not_a_new_column(report):
    lines = [f"{day(number)},q{number}{', please' * (number in (2, 5))},ok" for number in range(8)]
    assert report(write(["timestamp,question,status", *lines], "log.csv"))["rows"]["rejected"] == 2


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"input_tokens": 200, "output_tokens": 50, "cache_read_input_tokens": 9750}, 10_000),
        ({"input_tokens": 200, "output_tokens": 50, "total_tokens": 10_000}, 10_000),
        ({"input_tokens": 900, "output_tokens": 100, "cache_read_input_tokens": 800, "total_tokens": 1000}, 1000),
        ({"input_tokens": 0, "output_tokens": 0}, None),
    ],
)
def test_a_stated_total_settles_the_tokens(report, usage, tokens):
    assert values(report(write(rows_of(answer="a", usage=usage))), "tokens") == [tokens]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"\x28\xb5\x2f\xfd\x00\x58", "zstd"),
        (b'{"data": [{"traceID": "1", "spans": [{"spanID": "2", "operationName": "chat"}]}]}', "Jaeger"),
        (b'{"evalId": "e", "results": {"prompts": [], "results": []}}', "promptfoo"),
    ],
)
def test_a_format_that_is_not_read_is_named(cli, content, name):
    Path("export.json").write_bytes(content)
    assert cli("report", "export.json").fails_with(name, "does not read")
