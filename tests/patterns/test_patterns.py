import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from rag_quality.patterns.grouping import embeddings
from rag_quality.patterns.grouping.clustering import average_linkage
from tests.conftest import needs
from tests.questions import ago, b_cubed, write_questions
from tests.rows import COMMAND, configure, plain, write
from tests.web_server import serving

WORDING = 'patterns.model = "none"\n'
PASSWORD = ["How do I reset my password?", "how do i reset my password", "reset my password please"]
REFUND = ["I want a refund", "Can I get a refund?", "refund for my order", "I want a refund now"]
ONE_OFFS = ["Where do penguins live", "Translate good morning into Finnish", "Who painted the Mona Lisa"]


@pytest.fixture
def patterns(cli):
    configure(WORDING)

    def call(*arguments):
        outcome = cli("patterns", *arguments, "--format", "json")
        assert outcome.code == 0, outcome.err
        return outcome.json

    return call


def groups(found):
    return sorted(sorted(map(int, pattern["turn_ids"])) for pattern in found["patterns"])


def support_desk():
    asked = [plain("route", id=text, question=text, started_at=ago(hours=2)) for text in REFUND + ONE_OFFS]
    return write(
        [
            *asked,
            plain("hitl", id="p1", question=PASSWORD[0], session_id="s", started_at=ago(days=6.5)),
            plain("route", id="p2", question=PASSWORD[1], session_id="s", started_at=ago(hours=3), status="failed"),
            plain("route", id="p3", question=PASSWORD[2], started_at=ago(hours=2)),
            plain("hitl", id="too old", question=PASSWORD[2], started_at=ago(days=8)),
        ]
    )


def test_patterns_rank_by_turns_that_went_badly_and_leave_one_offs(patterns):
    password, refund = patterns(support_desk())["patterns"]
    assert (password["turn_ids"], password["conversations"]) == (["p1", "p2", "p3"], 2)
    assert (password["hitl_rate"], password["failure_rate"]) == pytest.approx((1 / 3, 1 / 3))
    assert password["trend"] == [1, 0, 0, 0, 0, 0, 2]
    assert password["label"] == PASSWORD[0] and PASSWORD[0] in password["prompt"]
    assert (refund["count"], refund["went_badly"], set(refund["turn_ids"])) == (4, 0, set(REFUND))


def test_where_narrows_and_a_wrong_signal_is_named(patterns, cli):
    source = support_desk()
    assert [found["count"] for found in patterns(source, "--where", "answered")["patterns"]] == [4]
    assert patterns(source, "--where", "hitl")["patterns"] == []
    assert cli("patterns", source, "--where", "hilt").fails_with("hilt", "hitl")


def test_a_source_without_events_has_no_hand_off_rate(patterns):
    assert patterns(write_questions(PASSWORD))["patterns"][0]["hitl_rate"] is None


@pytest.mark.parametrize("texts", [["???"] * 3, ["same"] * 3 + ["other"], ["\x1b[31m <b>|x</b>"] * 3 + ["", "🙂"]])
def test_odd_questions(patterns, cli, texts):
    assert groups(patterns(write_questions(texts))) == [[0, 1, 2]]
    assert "\x1b" not in cli("patterns", "traces.jsonl").out


def test_an_empty_period_says_where_the_turns_are(patterns):
    assert "2026-11-02" in patterns(write([plain(question="a")]), "--as-of", "2026-12-01")["notes"][0]


def test_without_the_extra_it_groups_by_wording_and_says_so(cli, monkeypatch):
    monkeypatch.setattr(embeddings, "is_installed", lambda: False)
    found = cli("patterns", write_questions(PASSWORD + ONE_OFFS), "--format", "json").json
    assert groups(found) == [[0, 1, 2]] and ".[patterns]" in found["notes"][0]


def test_the_core_never_imports_the_extra():
    configure(WORDING)
    write_questions(PASSWORD)
    code = "from rag_quality.api import *; import sys; Project().patterns('traces.jsonl'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "scipy" in modules and not {"torch", "sentence_transformers"} & set(modules)


def test_the_embedding_models_group_by_meaning_and_a_second_run_reuses_the_work():
    needs("the patterns extra", find_spec("sentence_transformers"))
    pull_request = ["open a PR", "commit, push and make a pull request", "open a pull request", "create a PR for this"]
    korean = ["카드를 잃어버렸어요", "카드 분실 신고하려고요", "카드가 없어졌어요", "I lost my card"]
    source = write_questions([*pull_request, *korean, *ONE_OFFS, "환불 받고 싶어요", "배송이 아직 안 왔어요"])
    first, second = (
        subprocess.run([COMMAND, "patterns", source, "--format", "json"], capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert groups(json.loads(first.stdout)) == groups(json.loads(second.stdout)) == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert "Embedding" in first.stderr and not second.stderr
    assert b"pull request" not in Path(".rag-quality/traces.duckdb.cache").read_bytes()


def test_a_folder_that_is_no_model(cli):
    needs("the patterns extra", find_spec("sentence_transformers"))
    Path("model").mkdir()
    configure('patterns.model = "model"')
    assert cli("patterns", write_questions(PASSWORD)).fails_with("cannot load the embedding model")


@pytest.mark.parametrize("seed", range(5))
def test_average_linkage_agrees_with_scipy(seed):
    distances = numpy.random.default_rng(seed).random(40 * 39 // 2)
    expected = hierarchy.fcluster(hierarchy.linkage(distances, "average"), 0.4, "distance")
    found = average_linkage(sparse.csr_array(1 - squareform(distances)), numpy.ones(40), 0.6)
    assert ((found[:, None] == found) == (expected[:, None] == expected)).all()


def test_average_linkage_ends_when_all_tie():
    assert set(average_linkage(sparse.csr_array(numpy.ones((9, 9))), numpy.ones(9), 0.5)) == {0}


def test_b_cubed_by_hand():
    # Precision (2/3 + 2/3 + 1/3 + 1) / 4 and recall (1 + 1 + 1/2 + 1/2) / 4.
    assert b_cubed(list("aabb"), [["0", "1", "2"]]) == pytest.approx(2 * (2 / 3) * (3 / 4) / (2 / 3 + 3 / 4))


def test_each_pattern_is_sent_once_and_a_failed_post_is_sent_again(patterns, cli, monkeypatch):
    statuses = [400]
    with serving(lambda _: (statuses.pop() if statuses else 200, "ok")) as (url, posts):
        monkeypatch.setenv("RAG_QUALITY_WEBHOOK_URL", url)
        assert cli("patterns", write_questions(PASSWORD), "--notify").fails_with("400")
        patterns("traces.jsonl", "--notify")
        patterns("traces.jsonl", "--notify")
        patterns(write_questions(["reset my password now"] * 5 + PASSWORD[2:] + REFUND), "--notify")
    said = [("password" in post["body"]["text"], "refund" in post["body"]["text"]) for post in posts]
    assert said == [(True, False), (True, False), (False, True)]


def test_decisions_hold_for_new_wordings_and_savings_are_counted(patterns, cli):
    configure("# mine\n" + WORDING)
    typed = [(text, 10) for text in PASSWORD + REFUND]
    typed += [("/reset", 2), ("/reset bob", 2), ("/reset", 20), ("please reset my password", 1)]
    typed += [(text, 1) for text in ("I want a full refund", "I want a refund today", "I want a refund quickly")]
    source = write([{"ts": ago(days=days), "session_id": "s", "prompt": text} for text, days in typed])
    then = (source, "--as-of", ago(days=9))
    refund, password = (found["id"] for found in patterns(*then)["patterns"])
    assert cli("patterns", *then, "--adopt", "nothing").fails_with("no pattern has the id")
    assert cli("patterns", *then, "--adopt", password, "--command", "reset").code == 0
    assert cli("patterns", *then, "--dismiss", refund).code == 0
    assert Path("rag-quality.toml").read_text().startswith("# mine\n")
    found = patterns(source)
    assert [(own["saved"], own["repeats"], own["is_estimate"]) for own in found["adopted"]] == [(2, 1, False)]
    assert [(own["status"], own["is_new"]) for own in found["patterns"]] == [("dismissed", False)]
    assert "refund" not in cli("patterns", source).out


def test_without_a_command_the_saving_is_the_drop_from_the_earlier_pace(patterns):
    decision = f'at = {ago(days=30)}\nquestion = "{PASSWORD[0]}"\nstatus = "adopted"\nper_week = 10'
    configure(f"{WORDING}[[patterns.decisions]]\n{decision}")
    assert [(own["saved"], own["is_estimate"]) for own in patterns(write_questions(PASSWORD))["adopted"]] == [(7, True)]


def completion(content):
    return 200, json.dumps({"object": "chat.completion", "choices": [{"message": {"content": content}}]})


def by_length(body):
    """A model that puts long questions together, which no wording would."""
    questions = json.loads(body["messages"][1]["content"].split("\n")[0])["questions"]
    return completion(
        json.dumps({"groups": [{"label": "Long", "questions": [int(n) for n, text in questions.items() if text[25:]]}]})
    )


def with_model(url, more=""):
    configure(f'[patterns.llm]\nurl = "{url}/v1"\nmodel = "small"\n{more}')


def test_a_language_model_groups_and_names_masked_text_once(patterns, monkeypatch):
    source = write_questions(["write to kim@example.com about the invoice", PASSWORD[0], ONE_OFFS[1], "short one"])
    monkeypatch.setenv("KEY", "secret")
    with serving(by_length) as (url, posts):
        with_model(url, 'batch = 2\napi_key_env = "KEY"')
        subprocess.run([COMMAND, "ingest", source], check=True, capture_output=True)
        assert not posts
        found, again = patterns(), patterns()
    assert groups(found) == groups(again) == [[0, 1, 2]] and found["patterns"][0]["label"] == "Long"
    assert [(post["path"], post["headers"]["Authorization"]) for post in posts] == [
        ("/v1/chat/completions", "Bearer secret")
    ] * 2
    assert "kim@" not in json.dumps(posts) and '"known_groups": ["Long"]' in posts[1]["body"]["messages"][1]["content"]


def test_calls_are_bounded(patterns):
    with serving(by_length) as (url, posts):
        with_model(url, "batch = 2\nmax_calls = 3")
        found = patterns(write_questions(PASSWORD + REFUND + ONE_OFFS))
    assert len(posts) == 1 and "max_calls" in found["notes"][0]
    assert groups(found) == [[0, 1, 2], [3, 4, 5, 6]]


def test_a_rate_limit_and_an_invalid_reply_are_retried(patterns):
    trouble = [completion("Sure!"), (429, "slow down")]
    with serving(lambda body: trouble.pop() if trouble else by_length(body)) as (url, posts):
        with_model(url)
        assert patterns(write_questions([PASSWORD[0]] * 3 + ONE_OFFS[:1]))["patterns"][0]["label"] == "Long"
    assert len(posts) == 3


@pytest.mark.parametrize(
    ("reply", "cause", "calls"),
    [
        (completion('{"groups": [{"label": "a", "questions": [9]}]}'), "no question 9", 3),
        (completion('{"groups": [{"label": "a", "questions": [1]}, {"label": "b", "questions": [1]}]}'), "two", 3),
        (completion('{"groups": [{"questions": [1]}]}'), "label", 3),
        (completion(None), "not a chat completion", 3),
        ((200, "<html>"), "not a chat completion", 3),
        ((429, "quota"), "429", 4),
        ((401, "wrong key"), "401", 1),
        (None, "no answer within 0.1 s", 4),
    ],
)
def test_a_model_that_keeps_failing_gives_a_clear_error(cli, reply, cause, calls):
    with serving(lambda _: reply) as (url, posts):
        with_model(url, 'timeout = "100ms"' if reply is None else "")
        assert cli("patterns", write_questions(PASSWORD)).fails_with("language model", cause)
    assert len(posts) == calls


def format_of(body):
    return body.get("response_format", {}).get("type")


@pytest.mark.parametrize(
    ("refusal", "refused", "formats"),
    [
        ((400, "This type is unavailable now"), ["json_schema"], ["json_schema", "json_object", "json_object"]),
        ((422, "extra field"), ["json_schema", "json_object"], ["json_schema", "json_object", None, None]),
        ((500, "response_format.type is invalid"), ["json_schema"], ["json_schema"] * 4 + ["json_object"] * 2),
    ],
)
def test_a_format_that_is_refused_gives_way_to_a_plainer_one(patterns, refusal, refused, formats):
    with serving(lambda body: refusal if format_of(body) in refused else by_length(body)) as (url, posts):
        with_model(url, "batch = 2\nmax_calls = 4")
        found = patterns(write_questions([PASSWORD[0]] * 3 + ONE_OFFS[:2]))
    assert found["patterns"][0]["label"] == "Long"
    assert [format_of(post["body"]) for post in posts] == formats


def test_a_reply_may_think_aloud_first(patterns):
    reply = '<think>As {label}…</think>```json\n{"groups": [{"label": "Passwords", "questions": [1]}]}\n```'
    with serving(lambda _: completion(reply)) as (url, _):
        with_model(url)
        assert patterns(write_questions([PASSWORD[0]] * 3 + ONE_OFFS[:1]))["patterns"][0]["label"] == "Passwords"


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_the_query_of_the_models_url_is_kept_and_not_shown(cli, path):
    query = "api-version=2026-01-01&key=s3cret"
    with serving(lambda _: (400, f"cannot POST /v1/chat/completions?{query}")) as (url, posts):
        configure(f'[patterns.llm]\nurl = "{url}{path}?{query}"\nmodel = "small"')
        outcome = cli("patterns", write_questions(PASSWORD))
    assert outcome.fails_with("400", "cannot POST") and "s3cret" not in outcome.err
    assert [post["path"] for post in posts] == [f"/v1/chat/completions?{query}"] * 3
