"""A coding agent's UserPromptSubmit hook. It imports little, as the person waits for it."""

import json
import os
import re
import sys
import threading
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

from rag_quality.ingest.privacy.masking import Masker
from rag_quality.ingest.privacy.prompt_log import DEFAULT_LOG, PROMPT_LOG_TEXT, erase_prompts
from rag_quality.store.files import prepare_folder, secret_key, touch_private

EVENT = "UserPromptSubmit"
LONGEST_PROMPT = 20_000
RECENT_BYTES = 512 * 1024  # of the log, in which to look for repeats
PATIENCE_SECONDS = 2
ALIKE = 0.6
FILLER = {"a", "an", "the", "please", "now", "again", "can", "could", "you", "just", "ok", "okay", "this", "it", "me"}


def serve(arguments: list[str]) -> None:
    """Never raises, for any exit code but 0 would block the prompt or show as an error."""
    undone = ["the prompt was not logged"]
    timer = threading.Timer(PATIENCE_SECONDS, _give_up, [undone])  # Windows has no alarm signal
    try:
        timer.start()
        if arguments[1:] or any(argument.startswith("-") for argument in arguments):
            raise ValueError("the only argument is the log's path")
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR", ""))
        log = Path(arguments[0]).expanduser() if arguments else project / DEFAULT_LOG
        if remark := record(json.loads(sys.stdin.buffer.read()), log):
            print(json.dumps({"systemMessage": remark}), flush=True)
        undone[0] = "old prompts were not erased"
        apply_retention(log, is_default=not arguments)
    except BaseException as error:
        _complain(undone[0], f"{type(error).__name__}: {error}")
    finally:
        timer.cancel()


def record(event: dict[str, str], log: Path) -> str | None:
    """Append the masked prompt, and return a remark if this is the third of its kind in the conversation."""
    prompt, session = event["prompt"], event.get("session_id")
    if len(prompt) > LONGEST_PROMPT:  # cut between words, as half a secret would not be recognised
        prompt = prompt[: max(prompt.rfind(space, 0, LONGEST_PROMPT) for space in " \n") + 1]
    prepare_folder(log)
    masker = Masker(secret_key(log))
    if isinstance(session, str) and "@" in session:
        session = masker.mask(session)["text"]
    text = masker.mask(unicodedata.normalize("NFC", prompt.encode(errors="replace").decode()))["text"]
    now = datetime.now(UTC).isoformat()
    # The first key tells a reader for certain that this is a prompt log.
    line = json.dumps({"hook_event_name": EVENT, "timestamp": now, "session_id": session, "prompt": text})
    with touch_private(log).open("a+b", buffering=0) as file:
        if log.is_file():
            log.chmod(0o600)
        file.seek(max(file.tell() - RECENT_BYTES, 0))
        recent = file.read(RECENT_BYTES)
        if recent and not recent.endswith(b"\n"):
            line = "\n" + line  # the last line was cut short, and must not spoil this one
        file.write(line.encode() + b"\n")
    words = _words(text)
    if not session or text.lstrip().startswith("/") or len(words) < 2:
        return None
    earlier = re.findall(
        re.escape(f'"session_id": {json.dumps(session)}, "prompt": ').encode() + rb'(".*")\}\n', recent
    )
    others = (_words(json.loads(quoted)) for quoted in earlier)
    if sum(len(words & other) >= ALIKE * len(words | other) for other in others) != 2:
        return None
    return "rag-quality: that is the third time in this conversation that you ask for this. It may deserve a command."


def apply_retention(log: Path, *, is_default: bool) -> None:
    """That of the config nearest to the log. A named log with no config above it may be read under any, so is left."""
    from rag_quality.config.loading import load_settings, nearest_config

    file = nearest_config(log.absolute().parent)
    if not log.is_file() or not (file or is_default):
        return
    retention = load_settings(file).config.retention if file else None
    ages = [PROMPT_LOG_TEXT if not retention or retention.text is None else retention.text]
    if retention and retention.turns is not None:
        ages.append(retention.turns)
    erase_prompts(log, datetime.now(UTC) - min(ages))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text[:1000].casefold())) - FILLER


def _complain(undone: str, cause: str) -> None:
    print(f"rag-quality hook: {undone}: {cause}", file=sys.stderr, flush=True)


def _give_up(undone: list[str]) -> None:
    try:
        _complain(undone[0], f"it took over {PATIENCE_SECONDS} s")
    finally:
        os._exit(0)  # the main thread may be stuck in a read, where no exception reaches it
