import json
import stat
import subprocess
import time
from pathlib import Path

import pytest

from tests.questions import ago
from tests.rows import COMMAND, configure, read, write

NOW = int(time.time()) - 60
LINES = {
    "hook": lambda n, text: {"ts": ago(minutes=n), "session_id": "s", "prompt": text, "cwd": "/app"},
    "hook with ids": lambda n, text: {
        "timestamp": ago(minutes=n),
        "session_id": "s",
        "prompt": text,
        "uuid": f"u{n}",
        "kind": "prompt",
    },
    "claude": lambda n, text: {"display": text, "pastedContents": {}, "timestamp": (NOW - n) * 1000, "project": "/app"},
    "codex": lambda n, text: {"session_id": "s", "ts": NOW - n, "text": text},
    "older codex": lambda n, text: {"conversation_id": "s", "ts": NOW - n, "text": text},
}


@pytest.mark.parametrize("shape", LINES)
def test_each_log_is_recognised_and_short_inputs_are_left_out(cli, report, shape):
    configure('patterns.model = "none"')
    typed = ["open a PR"] * 3 + ["yes", "continue", ""] * 3 + ["/pr"] * 3
    source = write([LINES[shape](n, text) for n, text in enumerate(typed)])
    summary = report(source)
    assert (summary["pack"], summary["turns"]["finished"], summary["turns"]["rejected"]) == ("prompt-log", 6, 0)
    assert summary["metrics"]["command./pr"]["count"] == 3 and summary["metrics"]["hitl"]["value"] is None
    found = cli("patterns", source, "--format", "json").json["patterns"]
    assert [(pattern["label"], pattern["count"]) for pattern in found] == [("open a PR", 3)]


def test_sessions_that_only_newer_lines_have(report):
    lines = [LINES["claude"](n, "open a PR") | ({"sessionId": "s"} if n >= 300 else {}) for n in range(310)]
    assert report(write(lines))["turns"]["conversations"] == 301


def test_a_log_of_model_calls_is_no_prompt_log(report):
    summary = report(write([{"ts": ago(days=1), "session_id": "s", "prompt": "hi", "response": "hello"}]))
    assert (summary["pack"], summary["turns"]["finished"]) == ("standard", 1)


def test_commands_that_are_followed_up(cli):
    configure('patterns.model = "none"')
    conversations = [
        ["/commit", "also update the changelog"],
        ["/commit -m x", "no, use the other branch"],
        ["/commit", "push it to origin"],
        ["/commit", "push it to origin"],
        ["/commit", "explain the parser module"],
        ["/review"],
        ["also, what is a monad"],
        ["/usr/bin/env is missing"],
    ]
    rows = [
        {"ts": ago(minutes=100 - 5 * number - step), "session_id": f"s{number}", "prompt": text}
        for number, typed in enumerate(conversations)
        for step, text in enumerate(typed)
    ]
    rows.append({"ts": ago(minutes=1), "session_id": "s5", "prompt": "also, much later"})
    commit, review = cli("patterns", write(rows), "--format", "json").json["commands"]
    assert (commit["command"], commit["uses"], commit["corrected"], commit["extended"]) == ("/commit", 5, 1, 3)
    assert commit["follow_ups"][0] == {"text": "push it to origin", "count": 2}
    assert (review["uses"], review["follow_ups"]) == (1, [])
    shown = cli("patterns", "traces.jsonl").out
    assert "missing a step" in shown and "changelog" in shown and "/review" not in shown


def hook(event, *arguments):
    typed = event if isinstance(event, bytes) else json.dumps(event).encode()
    done = subprocess.run([COMMAND, "hook", *arguments], input=typed, capture_output=True)
    assert done.returncode == 0 and b"Traceback" not in done.stderr
    return done.stdout.decode()


@pytest.fixture(autouse=True)
def outside_a_coding_agent(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


def test_the_hook_logs_masked_prompts_for_the_owner_alone(report):
    assert hook({"session_id": "s", "prompt": "메일은 kim@example.com 으로\n보내줘"}) == ""
    log = Path(".rag-quality/prompts.jsonl")
    assert stat.S_IMODE(log.stat().st_mode) == 0o600 and "prompts.jsonl" in log.with_name(".gitignore").read_text()
    assert read(log)[0]["prompt"].endswith("@masked.invalid 으로\n보내줘") and "kim" not in log.read_text()
    assert report(log, "--last", "5m")["turns"]["finished"] == 1


def test_the_hook_remarks_on_the_third_time_in_one_conversation():
    typed = [("a", "run the tests"), ("b", "run the tests"), ("a", "fix the parser"), ("a", "Run tests again!")]
    typed += [("a", "please run the tests"), ("a", "run the tests"), *[("a", "yes")] * 3]
    said = [hook({"session_id": session, "prompt": text}, "log.jsonl") for session, text in typed]
    assert [place for place, remark in enumerate(said) if remark] == [4]
    assert json.loads(said[4]).keys() == {"systemMessage"}


@pytest.mark.parametrize("event", [b"", b"\xff{", b"[]", b'{"prompt": 3}', b'{"prompt": null}', b"[" * 100_000])
def test_the_hook_never_blocks_on_bad_input(event):
    assert hook(event) == ""


@pytest.mark.parametrize("arguments", [["--wrong"], ["."], ["file/log.jsonl"], ["a", "b"]])
def test_the_hook_never_blocks_on_a_bad_log(arguments):
    Path("file").touch()
    assert hook({"prompt": "run the tests"}, *arguments) == ""


def test_the_hook_gives_up_on_input_that_never_ends():
    with subprocess.Popen([COMMAND, "hook"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.wait(60) == 0


def test_the_hook_starts_a_new_line_after_a_torn_one():
    Path("log.jsonl").write_text('{"timestamp": "20')
    hook({"prompt": "run the tests"}, "log.jsonl")
    assert json.loads(Path("log.jsonl").read_text().splitlines()[1])["prompt"] == "run the tests"
