"""The versions of a file on a branch."""

import os
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from rag_quality.errors import RagQualityError

SHALLOW = (
    "this is a shallow clone, which hides earlier prompt changes. Run `git fetch --unshallow`; "
    "in CI, set `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab"
)


class HistoryError(RagQualityError):
    """The history of a prompt cannot be known, which is not the same as its having no changes."""


class Revision(Struct, frozen=True):
    commit: str
    at: datetime
    subject: str
    path: str
    content: bytes


class Repository:
    def __init__(self, folder: Path, branch: str) -> None:
        self._folder, self._branch = folder, branch

    def revisions(self, name: str) -> list[Revision]:
        """Oldest first. Work on a side branch counts as the merge that brought it in."""
        if self._git("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise HistoryError(SHALLOW)
        options = (
            "--follow",
            "--diff-merges=first-parent",
            "--root",
            "--raw",
            "--no-abbrev",
            "-z",
            "--format=%x00%x00%H %s",
        )
        found = []
        for entry in reversed(self._log(*options, "--", f":(literal){name}").split(b"\0\0")):
            heading, _, listing = entry.strip(b"\0").decode(errors="replace").partition("\0")
            if listing:
                (commit, _, subject), (modes, *paths) = heading.partition(" "), listing.split("\0")
                if (blob := modes.split()[3]).strip("0"):
                    found.append((commit, subject, paths[-1], blob))
        contents = self._blobs([blob for *_, blob in found])
        return [
            Revision(commit, self._arrivals[commit], subject, path, content)
            for (commit, subject, path, _), content in zip(found, contents, strict=True)
        ]

    def files_that_mention(self, word: str) -> list[str]:
        """The committed files below the folder that have it in their text or their path, whatever its case."""
        names = self._git("ls-tree", "-r", "-z", "--name-only", self._branch).split(b"\0")
        found = [name for name in names if word.encode() in name.lower()]
        with suppress(HistoryError):  # git grep fails when it finds nothing
            found += self._git("grep", "-I", "-i", "-l", "-z", word).split(b"\0")
        return sorted({os.fsdecode(name) for name in found if name and name in names})

    @cached_property
    def _arrivals(self) -> dict[str, datetime]:
        """A rebase can keep an old date, but no commit reached the branch before its parent did."""
        arrivals, latest, now = {}, 0, datetime.now(UTC).timestamp()
        for line in reversed(self._log("--format=%H %ct").decode().splitlines()):
            commit, seconds = line.split()
            arrivals[commit] = datetime.fromtimestamp(max(int(seconds), latest), UTC)
            latest = max(latest, int(seconds)) if int(seconds) <= now else latest
        return arrivals

    def _blobs(self, names: list[str]) -> list[bytes]:
        output, contents, position = self._git("cat-file", "--batch", given="\n".join(names)), [], 0
        for _ in names:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise HistoryError("this clone lacks earlier versions of the file; clone it without --filter")
            contents.append(output[start : start + int(size)])
            position = start + int(size) + 1
        return contents

    def _log(self, *arguments: str) -> bytes:
        return self._git("log", "--first-parent", "--no-show-signature", "--encoding=UTF-8", self._branch, *arguments)

    def _git(self, *arguments: str, given: str = "") -> bytes:
        # A git hook sets these to its own repository, relative to another folder.
        environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self._folder, env=environment, input=given.encode(), capture_output=True
            )
        except OSError as error:
            raise HistoryError(f"git could not be run: {error.strerror}") from None
        if done.returncode:
            raise HistoryError("git says: " + " ".join(done.stderr.decode(errors="replace").split()))
        return done.stdout
