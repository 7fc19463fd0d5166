"""Pairs of simulated test runs, for the calibration of the gate on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy
import pyarrow

from benchmarks.simulated_store import empty_store, worked_out
from rag_quality.config.loading import parse_toml
from rag_quality.config.model import Config, Settings
from rag_quality.config.selection import select
from rag_quality.gate.results import gate_of
from rag_quality.gate.runs import run_checks
from rag_quality.measure.history import History

PASSING, FLIPPING = 0.85, 0.05
SETTINGS = Settings(parse_toml('[contracts.tagged]\nstarts_with = "[ok]"', Config), Path("rag-quality.toml"))
FILL = """
insert into turns by name
select
    seq, seq::varchar as id, timestamptz '2026-11-02' + to_seconds(seq) as started_at, 'success' as status, route,
    'question ' || seq as question, if(passes, '[ok] ', 'no ') || seq as answer, duration_ms, input_tokens, [] as events
from answered
"""


@dataclass(frozen=True)
class RunPlan:
    cases: int
    drop: float = 0  # in the share of cases that pass
    is_identical: bool = False
    seed: int = 0


def gate_outcome(plan):
    """Each case has a chance of passing, mostly near 0 or 1: a beta distribution with that mean and that flipping."""
    rng = numpy.random.default_rng(plan.seed)
    alike = 1 - FLIPPING / (2 * PASSING * (1 - PASSING))  # the correlation between two tries of one case
    chances = rng.beta(PASSING * (1 / alike - 1), (1 - PASSING) * (1 / alike - 1), plan.cases)
    routes, sizes = rng.choice(["a", "b", "c"], plan.cases, p=[0.6, 0.3, 0.1]), rng.lognormal(0, 0.5, plan.cases)
    before = rng.random(plan.cases) < chances
    after = before if plan.is_identical else rng.random(plan.cases) < chances
    after = after & (rng.random(plan.cases) >= plan.drop / PASSING)

    def history(passes):
        store = empty_store()
        columns = {
            "seq": numpy.arange(plan.cases),
            "route": routes,
            "passes": passes,
            "duration_ms": 2000 * sizes * rng.lognormal(0, 0.3, plan.cases),
            "input_tokens": 1000 * sizes * rng.lognormal(0, 0.1, plan.cases),
        }
        store.connection.register("answered", pyarrow.table(columns))
        store.rows(FILL)
        rules = worked_out(store, SETTINGS)
        return History(store, rules, SETTINGS, select({}, SETTINGS.config.timezone))

    return gate_of(run_checks(history(after), history(before))[0]).outcome


def is_red(plan):
    return gate_outcome(plan) == "fail", None


def is_green(plan):
    return gate_outcome(plan) == "pass", None
