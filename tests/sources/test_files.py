import csv
import gzip
import json
import subprocess
from pathlib import Path

import duckdb
import pytest

from rag_quality.sources import formats
from tests.rows import COMMAND, PROFILE, assert_matches_key, counts, read, turn, write


def as_csv(rows, name="traces.csv", encoding="utf-8", before="", **dialect):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        file.write(before)
        writer = csv.writer(file, **dialect)
        writer.writerow(rows[0])
        for row in rows:
            writer.writerow(
                json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell for cell in row.values()
            )
    return name


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def as_parquet(path):
    duckdb.execute(f"copy (from read_json('{path}', sample_size = -1)) to 'traces.parquet'")
    return "traces.parquet"


def in_pieces(path):
    rows = read(path)
    write(rows[:700], "logs/2026/a.jsonl")
    as_csv(rows[700:1200], "logs/b.csv")
    saved("logs/c.jsonl.1.gz", gzip.compress(Path(write(rows[1100:], "rest")).read_bytes()))
    saved("logs/notes.md", "not traces")
    saved("logs/empty.jsonl", "")
    return "logs"


FORMS = {
    "array": lambda path: saved("traces.json", json.dumps(read(path))),
    "pretty array": lambda path: saved("traces.json", json.dumps(read(path), indent=1, ensure_ascii=False)),
    "concatenated": lambda path: saved("traces.jsonl", "".join(json.dumps(row, indent=2) for row in read(path))),
    "gzip": lambda path: saved("traces.jsonl.gz", gzip.compress(path.read_bytes(), 1)),
    "bom and crlf": lambda path: saved("traces.jsonl", b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n")),
    "utf-16": lambda path: saved("traces.jsonl", path.read_text().encode("utf-16")),
    "events as text": lambda path: write(row | {"events": json.dumps(row["events"])} for row in read(path)),
    "payloads as text": lambda path: write(
        row | {"events": [event | {"payload": json.dumps(event["payload"] or {})} for event in row["events"]]}
        for row in read(path)
    ),
    "csv": lambda path: as_csv(read(path)),
    "semicolons under a title": lambda path: as_csv(
        read(path), encoding="utf-8-sig", before="Traces;;\n\n", delimiter=";"
    ),
    "carriage returns": lambda path: as_csv(read(path), lineterminator="\r", quoting=csv.QUOTE_ALL),
    "parquet": as_parquet,
    "folder": in_pieces,
    "glob": lambda path: in_pieces(path) + "/**/[abc].*",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counts(report, simulated, form, monkeypatch):
    monkeypatch.setattr(formats, "BATCH_BYTES", 100_003)  # so that rows straddle many blocks
    result = report(FORMS[form](simulated[0]))
    assert_matches_key(result["metrics"], simulated[1])
    assert result["turns"]["rejected"] == 0


def test_csv_as_psql_writes_it(report, postgres, simulated):
    postgres.load(simulated[0])
    postgres.psql("\\copy rag_traces to 'traces.csv' csv header")
    assert_matches_key(report("traces.csv")["metrics"], simulated[1])


def test_korean_excel(report):
    rows = [turn(PROFILE), turn(route_type="ELIGIBILITY", answer="[가능] 받을 수 있습니다")]
    assert counts(report(as_csv(rows, encoding="cp949")), "hitl", "format_compliance") == [(1, 2), (1, 1)]


@pytest.mark.parametrize("form", ["gzip", "csv", "parquet"])
def test_standard_input(simulated, form):
    piped = Path(FORMS[form](simulated[0])).read_bytes()
    done = subprocess.run([COMMAND, "report", "-", "--format", "json"], input=piped, capture_output=True, check=True)
    assert_matches_key(json.loads(done.stdout)["metrics"], simulated[1])


def test_a_key_that_first_appears_far_into_the_file_is_kept(cli):
    write([*(turn() for _ in range(500)), turn(model="late", tenant="acme")])
    found = cli(
        "sql",
        "select model, attributes ->> 'tenant' from turns where model is not null",
        "traces.jsonl",
        "--format",
        "json",
    )
    assert found.json["rows"] == [["late", "acme"]]


BAD_LINES = {
    "broken JSON": '{"id": "x", "started_at": ',
    "not a JSON object": "[1, 2]",
    "started_at is missing": turn(started_at=None),
    "'last Tuesday' is not a time": turn(started_at="last Tuesday"),
    "'9999-12-31T00:00:00Z' is not in the years": turn(started_at="9999-12-31T00:00:00Z"),
    "updated_at 'infinity'": turn(updated_at="infinity"),
    "unknown status 'MAYBE'": turn(status="MAYBE"),
    "events is not a JSON array": turn(events={"title": "x"}),
    "duration_ms 'slow'": turn(duration_ms="slow"),
    "longer than the limit of 16 MB": turn(answer="x" * 17 * 2**20),
    "nested deeper than the limit": json.dumps(turn())[:-1] + ', "extra": ' + '{"a":' * 200_000 + "1" + "}" * 200_001,
}


@pytest.mark.parametrize("cause", BAD_LINES)
def test_a_bad_line_costs_that_line_only(cli, cause):
    outcome = cli("report", write([turn(), "", turn(), BAD_LINES[cause], turn()]), "--format", "json")
    assert (outcome.json["turns"]["finished"], outcome.json["turns"]["rejected"]) == (3, 1)
    assert "traces.jsonl:4: " in outcome.err
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("delimiter", "cell", "latency", "rejected"),
    [
        (",", "1,234", 1234, 0),
        (",", "1.234", 1.234, 0),
        (";", "12,5", 12.5, 0),
        (",", "NaN", None, 0),
    ],
)
def test_numbers_as_spreadsheets_write_them(report, delimiter, cell, latency, rejected):
    result = report(as_csv([turn(duration_ms=cell), turn(duration_ms=None)], delimiter=delimiter))
    assert (result["metrics"]["latency_p50"]["value"], result["turns"]["rejected"]) == (latency, rejected)


def test_brackets_in_text_are_not_nesting(report):
    assert report(write([turn(answer='\\"' + "[{" * 9000)]))["turns"]["rejected"] == 0


def test_a_line_that_is_not_text(report):
    good = Path(write([turn()])).read_bytes()
    result = report(saved("traces.jsonl", good + b'{"answer": "\xff"}\n' + Path(write([turn()])).read_bytes()))
    assert [(reject["line"], reject["cause"]) for reject in result["rejects"]] == [
        (2, "holds bytes that are not valid text")
    ]
    assert result["turns"]["finished"] == 2


@pytest.mark.parametrize(
    ("save", "line"),
    [(write, 3), (as_csv, 6), (lambda rows: saved("a.json", "[\n" + ",\n".join(map(json.dumps, rows)) + "]"), 4)],
)
def test_a_cut_off_last_row(report, save, line):
    path = Path(save([turn(answer="two\nlines") for _ in range(3)]))
    path.write_bytes(path.read_bytes()[:-90])
    result = report(path)
    assert result["turns"]["finished"] == 2
    assert [(reject["line"], reject["cause"]) for reject in result["rejects"]] == [(line, "cut off before its end")]


def test_bad_csv_rows_are_found_by_their_line_in_the_file(report):
    text = b'id,started_at,answer\na,2026-11-02,"one\ntwo"\nshort,\xff\n\n'
    text += b'b,never,x\nc,2026-11-02,\xff\n,,\nd,2026-11-02,5" disk\n'
    result = report(saved("traces.csv", text))
    assert result["turns"]["finished"] == 2
    assert [reject["line"] for reject in result["rejects"]] == [4, 6, 7]


def test_bad_elements_of_an_array(report):
    good = [json.dumps(turn()) for _ in range(3)]
    result = report(saved("a.json", f'[{good[0]},\n{{"id": oops}},\n{good[1]}, 42,\n{good[2]}]'))
    assert (result["turns"]["finished"], result["turns"]["rejected"]) == (3, 2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", "", "no usable row"),
        ("a.jsonl", "oops\n", "a.jsonl:1: broken JSON"),
        ("a.json", "[]", "no usable row"),
        ("a.csv", "id,started_at\n", "no usable row"),
        ("a.csv", "id,when\n1,2\n", "no started_at column"),
        ("a.csv", "id,started_at,ID\n", "two columns"),
        ("a.parquet", b"PAR1 and no more", "cannot read"),
        ("a.jsonl.gz", gzip.compress(json.dumps(turn()).encode())[:-20], "cut off"),
        ("a.json", '[{"id": "1},\n{"id": "2", "started_at": "2026-01-01"}]', "a.json:1: broken JSON"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0", "not JSON, CSV or Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_nothing_usable(cli, name, content, cause):
    assert cli("report", saved(name, content)).fails_with(cause)


def test_a_source_that_is_not_there(cli):
    Path("empty").mkdir()
    assert cli("report", "missing.jsonl").fails_with("no such file or folder: missing.jsonl")
    assert cli("report", "empty").fails_with("no .jsonl")
    assert cli("report", "").fails_with("empty string")
    assert cli("report").fails_with("there is no store")
