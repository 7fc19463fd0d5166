import json
import subprocess
import sys

import pytest

from rag_quality.rules.packs import load_pack
from rag_quality.simulator.demo import demo_config
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.rows import COMMAND, SHARED, assert_matches_key, configure, counts

BOTH_PACKS = set(load_pack("common").metrics) - {"verdict", "tokens", "cost"}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_file_gives_the_counts_of_the_answer_key(report, tmp_path, seed):
    key = write_traces(tmp_path / "traces.jsonl", Plan(turns=1500, seed=seed))
    result = report("traces.jsonl")
    assert_matches_key(result["metrics"], key)
    assert result["pack"] == "welfare-ai"
    assert (result["turns"]["finished"], result["turns"]["running"]) == (
        key.counts["all"]["finished"],
        key.counts["all"]["running"],
    )


def test_the_installed_command_gives_them_from_postgres_and_leaves_nothing(postgres, simulated, tmp_path, monkeypatch):
    postgres.load(simulated[0])
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = subprocess.run([COMMAND, "report", postgres.url, "--format", "json"], capture_output=True, check=True)
    assert_matches_key(json.loads(done.stdout)["metrics"], simulated[1])
    assert list(tmp_path.iterdir()) == []


def test_both_vocabularies_give_the_same_figures(report, simulated, tmp_path):
    welfare = report(simulated[0])
    write_traces(tmp_path / "traces.jsonl", Plan(turns=2000, seed=7), "standard")
    configure(demo_config())
    standard = report("traces.jsonl")
    shared = [name for name in welfare["metrics"] if name.split(".")[0] in BOTH_PACKS]
    assert counts(standard, *shared, "verdict.none") == counts(welfare, *shared, "verdict.none")
    assert standard["metrics"]["latency_p95"]["value"] == welfare["metrics"]["latency_p95"]["value"]
    assert standard["turns"] == welfare["turns"]


@pytest.mark.skipif(not SHARED.exists(), reason="the reference simulator is not beside this checkout")
def test_the_reference_simulator_agrees(report, tmp_path):
    script = SHARED / "tools/simulate_traces.py"
    subprocess.run(
        [sys.executable, script, "traces.jsonl", "--turns", "3000", "--seed", "11", "--truth", "key"], check=True
    )
    expected = json.loads((tmp_path / "key").read_text())["scopes"]["all"]["metrics"]
    assert counts(report("traces.jsonl"), *expected) == [(found["count"], found["of"]) for found in expected.values()]
