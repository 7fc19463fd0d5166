"""Every row ends somewhere, and where it stands in its file changes nothing."""

import json
import random
import shutil
from pathlib import Path

import pytest

from tests.rows import configure, counts, write
from tests.traffic import day

NONE = dict.fromkeys(("read", "turns", "copies", "attached", "unmatched", "skipped", "rejected"), 0)


def row(number, **columns):
    return {"id": f"t{number}", "started_at": day(number / 1000), "question": f"q{number}", "answer": "a"} | columns


def messy(seed):
    """Lines, and what should become of them."""
    chance, lines, fates = random.Random(seed), [], dict(NONE)
    for number in range(chance.randint(20, 400)):
        own = row(number, id=chance.choice([f"t{number}"] * 8 + ["None", None]))
        made = chance.choices(
            [
                {"turns": [own]},
                {"turns": [own], "copies": [own]},
                {"turns": [own | {"id": f"t{number}"}], "copies": [own | {"id": f"t{number}", "status": "running"}]},
                {"rejected": [own | {"started_at": "soon"}]},
                {"rejected": [json.dumps(own)[:-9]]},
                {"skipped": ["INFO the server started"]},
            ],
            [20, 2, 2, 1, 1, 1],
        )[0]
        for fate, rows in made.items():
            lines += rows
            fates[fate] += len(rows)
    chance.shuffle(lines)
    return [row(500), *lines], fates | {"read": len(lines) + 1, "turns": fates["turns"] + 1}


@pytest.mark.parametrize("seed", range(8))
def test_the_counts_add_up(report, seed):
    lines, fates = messy(seed)
    assert report(write(lines))["rows"] == fates


@pytest.mark.parametrize("seed", range(3))
def test_so_they_do_in_a_log_that_is_read_as_it_grows(cli, report, seed):
    lines, fates = messy(seed)
    for size in (len(lines) // 3, len(lines) // 2, len(lines), len(lines)):
        cli("ingest", write(lines[:size]))
    assert report()["rows"] == fates


ODD = [
    {"error": "timeout"},
    {"latency_ms": 4000},
    {"usage": {"prompt_tokens": 70, "completion_tokens": 30}},
    {"metadata": {"route": "RARE", "model": "m2"}},
    {"events": ["hitl"]},
    {"events": [{"type": "retry"}]},
    {"conversation_id": "c1", "cost_usd": 0.5},
    {"success": False},
]


@pytest.mark.parametrize("seed", range(8))
def test_moving_a_row_to_the_end_changes_no_figure(report, seed):
    chance = random.Random(seed)
    rows = [row(number) for number in range(260)]
    rows[0] |= ODD[seed] | chance.choice(ODD)
    first, last = (report(write(own)) for own in (rows, [*rows[1:], rows[0]]))
    assert first["metrics"] != report(write([row(0), *rows[1:]]))["metrics"]
    assert (first["metrics"], first["rows"]) == (last["metrics"], last["rows"])


def test_a_user_id_that_comes_late_is_not_stored_in_clear(cli):
    rows = [row(number) for number in range(300)] + [row(300, user_id="kim-4711"), row(301, user={"id": "lee-4712"})]
    assert cli("ingest", write(rows)).code == 0
    stored = cli("sql", "select user_id, attributes from turns where id in ('t300', 't301')", "--format", "json")
    hashes, attributes = zip(*stored.json["rows"], strict=True)
    assert (all(hashes), "-471" in f"{hashes}{attributes}") == (True, False)


@pytest.mark.parametrize("ids", [lambda _: "None", lambda number: str(number % 5), lambda number: 0])
def test_ids_that_repeat_lose_nothing(report, cli, ids):
    rows = [row(number, id=ids(number), status="failed" if number < 4 else "ok") for number in range(10)]
    assert counts(report(write(rows)), "failed") == (4, 10)
    assert "Ids repeat" in cli("report", "traces.jsonl").out


def test_a_field_that_was_not_logged_yet_is_unknown(report):
    rows = [row(number, answer="" if number == 9 else "a") for number in range(10)]
    for own in rows[:3]:
        del own["answer"]
    assert counts(report(write(rows)), "empty_answer") == (1, 7)


def test_rotating_or_deleting_a_log_neither_multiplies_nor_strands_its_rejects(report):
    configure('[source]\npath = "logs"')
    write([row(1), "{broken", row(2)], "logs/app.jsonl")
    assert report()["rows"]["rejected"] == 1
    shutil.move("logs/app.jsonl", "logs/app.1.jsonl")
    write([row(3)], "logs/app.jsonl")
    assert {"turns": 3, "rejected": 1}.items() <= report()["rows"].items()
    Path("logs/app.1.jsonl").unlink()
    assert {"turns": 3, "rejected": 0}.items() <= report()["rows"].items()


def test_a_source_that_was_just_truncated_does_not_stop_a_report(report):
    configure('[source]\npath = "traces.jsonl"')
    write([row(1), row(2)])
    report()
    write([])
    assert report()["rows"]["turns"] == 2


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ({"retrieval": {"error": None}, "result": {"hits": 1}}, {"result": {"error": "timeout"}}),
        ({"usage": {"prompt_tokens": 9, "completion_tokens": 1}}, {"usage": {"input_tokens": 90, "output_tokens": 9}}),
    ],
)
def test_nor_does_moving_one_whose_nested_keys_differ(report, early, late):
    rows = [row(number, **early) for number in range(260)]
    first, last = (report(write(own))["metrics"] for own in ([row(300, **late), *rows], [*rows, row(300, **late)]))
    assert first == last
    assert (last["failed"]["count"], last["tokens"]["of"]) in ((1, 0), (0, 261))


@pytest.mark.parametrize(
    "named",
    [
        {"metadata": {"user_id": "jkim", "plan": "gold"}},
        {"metadata": {"user": {"id": "jkim", "plan": "gold"}}},
        {"metadata": {"user_id": "jkim", "plan": "gold"}, "request": {"user_id": "jkim"}},
    ],
)
def test_nor_is_a_nested_user_id_kept(cli, named):
    rows = [row(number, user_id="u1") for number in range(260)] + [row(300, **named)]
    stored = cli("sql", "select attributes from turns where id = 't300'", write(rows), "--format", "json").out
    assert ("gold" in stored, "jkim" in stored) == (True, False)


def test_turns_of_different_users_are_never_one(report):
    rows = [row(1, id="-", user_id=f"u{number}", error="timeout" if number < 2 else None) for number in range(6)]
    assert counts(report(write(rows)), "failed") == (2, 6)


def test_a_later_score_leaves_what_was_known_of_its_turn(cli):
    rows = [row(number, id="t1" if number < 2 else f"t{number}", cost_usd="free") for number in range(3)]
    scores = write([{"trace_id": f"t{number}", "name": "stars", "score": 4} for number in (1, 2)], "scores.jsonl")
    said = " ".join(cli("report", write(rows), scores).out.split())
    assert ("Ids repeat: 2 turns" in said, "cost_usd is unknown in 3 turns" in said) == (True, True)


def test_scores_survive_a_second_reading_of_their_turns(report):
    rows = [row(number) for number in range(260)] + [row(300, error="timeout")]
    scores = write([{"trace_id": "t1", "name": "stars", "score": 4}], "scores.jsonl")
    result = report(scores, write(rows))
    assert (counts(result, "failed"), result["metrics"]["score.stars"]["value"]) == ((1, 261), 4)
