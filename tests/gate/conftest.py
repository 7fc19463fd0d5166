import pytest

from tests.rows import configure, write
from tests.traffic import CONTRACT, day


def with_messages(outcome):
    outcome.messages = " ".join(f"{found['status']}: {found['message']}" for found in outcome.json["gate"]["checks"])
    return outcome


@pytest.fixture
def check(cli):
    """The gate on live traffic."""

    def call(rows, config="", *arguments, on=None, contract=CONTRACT):
        configure(config + "\n" + contract)
        as_of = (
            day(on) if on else max(row["started_at"] for row in rows if isinstance(row, dict))[:10] + "T23:59:59.999"
        )
        return with_messages(cli("check", write(rows), "--as-of", as_of, "--format", "json", *arguments))

    return call


@pytest.fixture
def against(cli):
    """The gate on a test run."""

    def call(baseline, rows, config="", *arguments, contract=CONTRACT):
        configure(config + "\n" + contract)
        files = write(rows, "run.jsonl"), "--baseline", write(baseline, "main.jsonl")
        outcome = with_messages(cli("check", *files, "--format", "json", *arguments))
        [outcome.comparison] = outcome.json.get("comparisons") or [None]
        return outcome

    return call
