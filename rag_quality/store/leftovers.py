"""Removes a folder when its work is done, even if this process is killed first."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its standard input closes when this process ends, however that comes about.
WATCHER = "import sys; sys.stdin.read(); import shutil; shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def removed_afterwards(folder: Path) -> Iterator[None]:
    """For the folder that DuckDB spills to, as what it spills may be text that is not masked yet."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCHER, str(folder.absolute())],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            watcher.kill()
