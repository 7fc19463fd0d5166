"""The versions of a file on a branch."""

import os
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from rag_quality.errors import RagQualityError

SHALLOW = (
    "this is a shallow clone, which hides earlier prompt changes. Run `git fetch --unshallow`; "
    "in CI, set `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab"
)
SUBMODULE = "160000"  # its mode in a tree
# A git hook sets the first three for its own repository and folder. The rest change how a path is matched.
UNWANTED_VARIABLES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|\w+_PATHSPECS)")
# Each overrides a setting of the user's that would change the output.
PLAIN_LOG = ("--no-color", "--no-show-signature", "--encoding=UTF-8", "--no-relative", "--ignore-submodules=none")
PLAIN_GREP = ("--no-color", "--no-full-name", "--no-recurse-submodules", "--fixed-strings")


class HistoryError(RagQualityError):
    """The history of a prompt cannot be known, which is not the same as its having no changes."""


class Revision(Struct, frozen=True):
    commit: str
    at: datetime
    subject: str
    path: str
    content: bytes


class Entry(Struct, frozen=True):
    """What a path held from one commit on."""

    commit: str
    at: datetime
    subject: str
    path: str
    mode: str
    object: str  # a file's blob, or a submodule's commit


class Repository:
    def __init__(self, folder: Path, branch: str, project: Path | None = None) -> None:
        """`project` is the application's folder, and `branch` is a branch of the application's repository."""
        self._folder, self._branch, self._project = folder, branch, (project or folder).resolve()

    def revisions(self, name: str) -> list[Revision]:
        """Oldest first. Work on a side branch counts as its merge, and work in a submodule as its bump."""
        entries = self._history(name)
        contents = self._blobs([entry.object for entry in entries])
        return [
            Revision(entry.commit, entry.at, entry.subject, entry.path, content)
            for entry, content in zip(entries, contents, strict=True)
        ]

    def files_that_mention(self, word: str) -> list[str]:
        """The committed files below the folder that have it in their text or their path, whatever its case."""
        with_word = set()
        with suppress(HistoryError):  # git grep fails when it finds nothing
            with_word = set(os.fsdecode(self._git("grep", *PLAIN_GREP, "-i", "-l", "-z", word)).split("\0"))
        found = []
        for name, (mode, _) in self._tree("-r", self._branch).items():
            is_named_so = word in name.lower()
            if mode != SUBMODULE:
                if is_named_so or name in with_word:
                    found.append(name)
            elif (self._folder / name / ".git").exists():
                inside = Repository(self._folder / name, "HEAD").files_that_mention("" if is_named_so else word)
                found += [f"{name}/{file}" for file in inside]
        return sorted(found)

    def _history(self, name: str) -> list[Entry]:
        if self._git("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise HistoryError(SHALLOW)
        superproject = self._path("--show-superproject-working-tree")
        if superproject and not self._project.is_relative_to(top := self._path("--show-toplevel")):
            outer = Repository(Path(superproject), self._branch, self._project)
            bumps = outer._history(Path(top).relative_to(superproject).as_posix())
            return self._as_pinned(name, [bump for bump in bumps if bump.mode == SUBMODULE])
        return self._own_history(name)

    def _own_history(self, name: str) -> list[Entry]:
        options = ("--follow", "--diff-merges=first-parent", "--root", "--raw", "--no-abbrev", "-z")
        log = self._log(*options, "--format=%x00%x00%H %s", "--", f":(literal){name}")
        entries = []
        for record in reversed(log.split(b"\0\0")):
            heading, _, listing = record.strip(b"\0").decode(errors="replace").partition("\0")
            if listing:
                (commit, _, subject), (summary, *paths) = heading.partition(" "), listing.split("\0")
                _, mode, _, new_object, _ = summary.split()
                if new_object.strip("0"):
                    entries.append(Entry(commit, self._arrivals[commit], subject, paths[-1], mode, new_object))
        return entries

    def _as_pinned(self, name: str, bumps: list[Entry]) -> list[Entry]:
        """In a submodule: the file as each bump left it, under whichever name it had then."""
        if not bumps:
            return []
        entries = []
        try:
            newest_first = reversed(Repository(self._folder, bumps[-1].object)._own_history(name))
            paths = list(dict.fromkeys([self._path("--show-prefix") + name, *(entry.path for entry in newest_first)]))
            for bump in bumps:
                tree = self._tree("--full-tree", bump.object, "--", *paths)
                if path := next((path for path in paths if path in tree), None):
                    entries.append(replace(bump, path=path, mode=tree[path][0], object=tree[path][1]))
        except HistoryError as error:
            raise HistoryError(f"its submodule lacks a commit that was once in use; fetch it there. {error}") from None
        return entries

    def _tree(self, *arguments: str) -> dict[str, tuple[str, str]]:
        """Each path's mode and object."""
        listing = os.fsdecode(self._git("ls-tree", "-z", *arguments))
        return {path: (mode, name) for mode, name, path in re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", listing)}

    def _path(self, option: str) -> str:
        return os.fsdecode(self._git("rev-parse", option)).removesuffix("\n")

    @cached_property
    def _arrivals(self) -> dict[str, datetime]:
        """A rebase can keep an old date, but no commit reached the branch before its parent did."""
        arrivals, latest, now = {}, 0, datetime.now(UTC).timestamp()
        for line in reversed(self._log("--format=%H %ct", "--").decode().splitlines()):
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
        return self._git("log", "--first-parent", *PLAIN_LOG, self._branch, *arguments)

    def _git(self, *arguments: str, given: str = "") -> bytes:
        environment = {name: value for name, value in os.environ.items() if not UNWANTED_VARIABLES.fullmatch(name)}
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self._folder, env=environment, input=given.encode(), capture_output=True
            )
        except OSError as error:
            raise HistoryError(f"git could not be run: {error.strerror}") from None
        if done.returncode:
            raise HistoryError("git says: " + " ".join(done.stderr.decode(errors="replace").split()))
        return done.stdout
