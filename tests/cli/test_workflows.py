"""The documented CI jobs: linted, and their commands run as a runner would."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.conftest import needs
from tests.repository import commit, git
from tests.rows import as_sqlite, configure, write
from tests.traffic import CONTRACT, START, traffic
from tests.web_server import serving

ROOT = Path(__file__).parents[2]
WORKFLOWS = ROOT / "docs/workflows"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
JOBS = [
    ("pull-request", "merge-request", 1, "gate.xml"),
    ("after-deploy", "after-deploy", 0, "gate.xml"),
    ("weekly", "weekly", 0, "weekly.html"),
]


def test_actionlint_accepts_the_workflows_and_their_use_of_the_action():
    git("init")
    shutil.copy(ROOT / "action.yml", ".")
    for name, *_ in JOBS:
        write(
            [(WORKFLOWS / f"{name}.yml").read_text().replace("your-org/rag-quality@main", "./")],
            f".github/workflows/{name}.yml",
        )
    done = subprocess.run([needs("actionlint")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture
def shell(tmp_path_factory):
    """In an application's repository, on a branch whose test run slips, with four weeks of steady live traffic."""
    runner = tmp_path_factory.mktemp("runner")
    (runner / "rag-quality").symlink_to(Path(sys.executable).parents[1])  # in place of the install step
    today = (datetime.now(UTC) - START) / timedelta(days=1)
    rows = traffic(today - 28, today, 50)
    environment = {
        "DATABASE_URL": as_sqlite(rows),
        "RUNNER_TEMP": str(runner),
        "TMPDIR": str(runner),
        "GITHUB_BASE_REF": "main",
    }
    environment |= {
        "PATH": f"{runner}/rag-quality/bin:{os.environ['PATH']}",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "origin/main",
    }
    configure(f'[source]\nurl_env = "DATABASE_URL"\n{CONTRACT}')
    write(["#!/bin/sh", "cat run"], "run-test-questions")
    Path("run-test-questions").chmod(0o755)
    for slip in (0.05, 0.4):
        files = {
            name: Path(name).read_text() for name in ("run-test-questions", write(traffic(0, 3, slip=slip), "run"))
        }
        commit("prompt", 1, files)
    git("update-ref", "refs/remotes/origin/main", "HEAD~1")
    with serving(lambda _: (200, "ok")) as (url, _):
        environment["RAG_QUALITY_WEBHOOK_URL"] = url
        yield (
            lambda script, **more: (
                subprocess.run(["bash", "-e", "-c", script], env=os.environ | environment | more).returncode
            )
        )


@pytest.mark.parametrize(("name", "_", "code", "artifact"), JOBS)
def test_the_github_jobs(shell, name, _, code, artifact):
    [job] = yaml.safe_load((WORKFLOWS / f"{name}.yml").read_text())["jobs"].values()
    for step in job["steps"]:
        if "run" in step:
            assert shell(step["run"]) == 0
        elif "rag-quality" in step["uses"]:
            inputs = {key: found["default"] for key, found in ACTION["inputs"].items()} | step["with"]
            assert (
                shell(ACTION["runs"]["steps"][-1]["run"], COMMAND=inputs["command"], ARGUMENTS=inputs["arguments"])
                == code
            )
    assert Path(artifact).exists()


@pytest.mark.parametrize(("_", "name", "code", "artifact"), JOBS)
def test_the_gitlab_jobs(shell, _, name, code, artifact):
    assert shell("\n".join(yaml.safe_load((WORKFLOWS / "gitlab-ci.yml").read_text())[name]["script"])) == code
    assert Path(artifact).exists()


def test_each_gitlab_job_can_start_a_pipeline_alone():
    """GitLab drops a pipeline whose jobs are all in `.pre` or `.post`, and a schedule runs just one of these."""
    pipeline = yaml.safe_load((WORKFLOWS / "gitlab-ci.yml").read_text())
    stages = {pipeline[name].get("stage", "test") for _, name, *_ in JOBS}
    assert stages <= set(pipeline["stages"]) - {".pre", ".post"}
    assert pipeline["after-deploy"]["stage"] == pipeline["stages"][-1]


def test_the_pre_commit_hook(cli):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    configure('[prompts.main]\nfile = "prompt.txt"\nmust_contain = "[ok]"')
    codes = [cli(*hook["entry"].split()[1:]).code for text in ("Say [ok]", "Say ok") if write([text], "prompt.txt")]
    assert codes == [0, 1]
