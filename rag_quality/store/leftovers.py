"""Removes a folder when its work is done, even if this process is killed first."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE

# Its standard input closes when this process ends, however that comes about.
WATCHER = "import sys; sys.stdin.read(); import shutil; shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def private_folder(folder: Path, *, is_watched: bool) -> Iterator[None]:
    """For what DuckDB spills. If that may be text that is not masked yet, a second process stands by to remove it."""
    with ExitStack() as stack:
        if is_watched:
            command = [sys.executable, "-I", "-S", "-c", WATCHER, str(folder.absolute())]
            watcher = stack.enter_context(
                subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
            )
            stack.callback(watcher.kill)
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
        except OSError:
            if is_watched:  # a store that is only read may lie in a folder that cannot be written to
                raise
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield
