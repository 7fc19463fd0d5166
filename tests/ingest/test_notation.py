"""Dates and numbers as spreadsheets write them."""

import pytest

from tests.rows import configure, counts, write


def sheet(header, *lines):
    return write([f"question;{header}", *(f"q{number};{line}" for number, line in enumerate(lines))], "sheet.csv")


def column(cli, name, source):
    assert cli("ingest", source).code == 0
    return [
        own[0] for own in cli("sql", f"select {name} from turns order by question", "--format", "json").json["rows"]
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["5 Nov 2026"], "2026-11-05T00:00"),
        (["Nov 5, 2026 2:30 PM"], "2026-11-05T14:30"),
        (["05.11.2026 14:30"], "2026-11-05T14:30"),
        (["46331,5"], "2026-11-05T12:00"),
        (["2026. 11. 5. 오후 2:30:00"], "2026-11-05T14:30"),
        (["05/11/2026", "13/11/2026"], "2026-11-05T00:00"),
        (["05/11/2026", *["05/12/2026"] * 300, "05/13/2026"], "2026-05-11T00:00"),
    ],
)
def test_dates(cli, written, meant):
    assert column(cli, "started_at", sheet("timestamp", *written))[0].startswith(meant)


def test_day_or_month_first_is_asked_for(cli):
    source = sheet("timestamp", "05/11/2026", "06/11/2026")
    assert cli("report", source).fails_with("day_first")
    configure("[source]\nday_first = false")
    assert column(cli, "started_at", source)[0].startswith("2026-05-11")


@pytest.mark.parametrize(
    ("cells", "meant"),
    [(["1,125", "0,5"], [1.125, 0.5]), (["1,125", "2,000.5"], [1125, 2000.5]), (["1.125", "0.5"], [1.125, 0.5])],
)
def test_the_decimal_mark_is_settled_for_the_whole_column(cli, cells, meant):
    assert column(cli, "cost_usd", sheet("timestamp;cost_usd", *(f"2026-11-05;{cell}" for cell in cells))) == meant


def test_or_is_asked_for(cli):
    source = sheet("timestamp;cost_usd", "2026-11-05;1,125")
    assert cli("report", source).fails_with("decimal_mark")
    configure('[source]\ndecimal_mark = ","')
    assert column(cli, "cost_usd", source) == [1.125]


def test_a_bad_cost_or_token_cell_keeps_its_turn(report):
    lines = ["2026-11-05;ok;0.5;100", "2026-11-05;failed;#REF!;lots", "2026-11-05;ok;-;300"]
    result = report(sheet("timestamp;status;cost_usd;input_tokens", *lines))
    assert (counts(result, "failed"), result["metrics"]["tokens"]["value"]) == ((1, 3), 200)
