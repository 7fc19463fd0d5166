import argparse
import compileall
import contextlib
import tempfile

import rag_quality
from benchmarks import changes, commands, growth, patterns, shapes, spans, targets

SUITES = {
    "targets": targets.run,
    "commands": commands.run,
    "shapes": shapes.run,
    "growth": growth.run,
    "changes": changes.run,
    "spans": spans.run,
    "patterns": patterns.run,
}

parser = argparse.ArgumentParser(prog="make bench ARGS=…", description="Prints Markdown tables of times.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; default: all")
parser.add_argument("--turns", type=int, default=200_000)
arguments = parser.parse_args()
compileall.compile_dir(rag_quality.__path__[0], quiet=1)  # as installing it does
for name in arguments.suites or SUITES:
    with tempfile.TemporaryDirectory(prefix="rag-quality-bench-") as folder, contextlib.chdir(folder):
        SUITES[name](arguments.turns)
