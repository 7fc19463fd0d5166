import json
import os
import shutil
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from rag_quality.cli.main import run
from rag_quality.simulator.scenarios import Plan
from rag_quality.simulator.traces import write_traces
from tests.postgres_server import PostgresServer, find_programs

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def fails_with(self, *phrases):
        assert self.code == 2, self.out
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert phrase in self.err
        return True


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def report(cli):
    def call(*arguments):
        outcome = cli("report", *arguments, "--format", "json")
        assert outcome.code == 0, outcome.err
        return outcome.json

    return call


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A file of 2,000 turns in WelfareAI's vocabulary, and its answer key."""
    path = tmp_path_factory.mktemp("simulated") / "traces.jsonl"
    return path, write_traces(path, Plan(turns=2000, seed=7))


def needs(program, found=None):
    """Skip without it, except under CI, where a test that cannot run is a failure."""
    if not (found := found or shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer(needs("PostgreSQL", find_programs())) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    with postgres_server.new_database() as database:
        yield database
