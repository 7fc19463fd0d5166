"""What other programs rely on in the hook. Its masking and remarks are tested with the prompt logs."""

import json
import subprocess
import sys
from pathlib import Path

AS_ON_WINDOWS = "import signal; del signal.alarm, signal.SIGALRM; from rag_quality.__main__ import main; main()"
HOOK = [sys.executable, "-c", AS_ON_WINDOWS, "hook", "log.jsonl"]


def test_each_line_starts_with_the_events_name():
    for prompt in ("run the tests", "open a PR"):
        subprocess.run(HOOK, input=json.dumps({"prompt": prompt}).encode(), check=True)
    lines = Path("log.jsonl").read_text().splitlines()
    assert [line.startswith('{"hook_event_name": "UserPromptSubmit", ') for line in lines] == [True, True]


def test_it_gives_up_without_an_alarm_signal():
    with subprocess.Popen(HOOK, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
        assert b"not logged: it took over" in process.stderr.read()
