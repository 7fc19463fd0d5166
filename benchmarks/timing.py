"""Runs a command several times, and keeps its median time and its peak memory."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

# A child starts with its parent's peak memory, so a small go-between starts it and reports on it.
MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


def timed(*command, runs=3, before=lambda: None, exits=(0,), typed=""):
    seconds, peak = [], 0
    for _ in range(runs):
        before()
        done = subprocess.run(
            [sys.executable, "-S", "-c", MEASURE, *map(str, command)], input=typed, capture_output=True, text=True
        )
        elapsed, kilobytes, code = done.stderr.split()[-3:]
        assert int(code) in exits, done.stderr
        seconds.append(float(elapsed))
        peak = max(peak, int(kilobytes) / 1024)
    return Timing(median(seconds), peak, done.stdout)


def baseline(name, source, **options):
    return timed(sys.executable, Path(__file__).with_name("baselines.py"), name, source, **options)


def heading(title, *columns):
    print(f"\n{title}\n\n| | time | memory | {' | '.join(columns)} |\n|---|--:|--:|{'---|' * len(columns)}", flush=True)


def row(label, timing, *others):
    print(f"| {label} | {timing.seconds:.2f} s | {timing.megabytes:,.0f} MB | {' | '.join(others)} |", flush=True)


def versus(timing, **baselines):
    return ", ".join(f"{other.seconds / timing.seconds:.1f}× *{name}*" for name, other in baselines.items())
