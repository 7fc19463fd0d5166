"""How often the verdicts and the gate are wrong on simulated traffic. Run with `make calibrate`."""

import argparse
import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta

from benchmarks.runs import RunPlan, is_green, is_red
from benchmarks.simulated_store import SimulatedStore
from rag_quality.compare.choosing import by_id
from rag_quality.compare.comparison import compare
from rag_quality.compare.known_changes import recorded_changes
from rag_quality.gate.live import as_live, live_checks
from rag_quality.simulator.scenarios import Plan

STEADY = Plan(scenario="steady", days=28, turns=6000)
DAILY = replace(STEADY, turns=28 * 1500, day_spread=0.2)


def comparison_of(plan):
    simulated = SimulatedStore(plan)
    history = simulated.history(plan.start + timedelta(days=plan.days))
    return compare(by_id(history, recorded_changes(simulated.settings).changes, None)), simulated.rules.metrics


def textbook_rejects(contrast):
    """The two-proportion z-test at 5%, on turns taken to be independent."""
    before, after = contrast.before, contrast.after
    if before.count is None or not before.of or not after.of:
        return False
    pooled = (before.count + after.count) / (before.of + after.of)
    return abs(contrast.raw_delta) > 1.96 * math.sqrt(pooled * (1 - pooled) * (1 / before.of + 1 / after.of))


def any_alarm(plan):
    comparison, metrics = comparison_of(plan)
    scopes = (comparison.metrics, *comparison.routes.values())
    judged = [
        contrast for scope in scopes for name, contrast in scope.items() if name in metrics and metrics[name].better
    ]
    return any(contrast.verdict in ("worse", "better") for contrast in judged), any(map(textbook_rejects, judged))


def compliance_is_worse(plan):
    comparison, _ = comparison_of(plan)
    pooled = comparison.metrics["format_compliance"]
    is_found = any(
        (finding.metric, finding.verdict) == ("format_compliance", "worse") for finding in comparison.findings
    )
    return is_found, textbook_rejects(pooled) and pooled.raw_delta < 0


def goes_red(plan, days):
    simulated = SimulatedStore(plan)
    changes = recorded_changes(simulated.settings)
    for day in range(1, days + 1):
        history = as_live(simulated.history(plan.start_of(plan.releases[-1]) + timedelta(days=day)))
        if any(check.status == "fail" for check in live_checks(history, changes)[0]):
            return True, None
    return False, None


def red_on_any_day(plan):
    return goes_red(plan, 14)


def red_within_three_days(plan):
    return goes_red(plan, 3)


@dataclass(frozen=True)
class Experiment:
    label: str
    plan: Plan | RunPlan
    trial: Callable
    target: float
    is_ceiling: bool = True

    def plans(self, runs):
        """Each experiment has seeds of its own."""
        return [replace(self.plan, seed=1000 * EXPERIMENTS.index(self) + run) for run in range(runs)]

    def is_met(self, hits, runs):
        """Within sampling error: two standard errors of a rate at the target."""
        slack = 2 * math.sqrt(self.target * (1 - self.target) / runs)
        return hits / runs <= self.target + slack if self.is_ceiling else hits / runs >= self.target - slack


EXPERIMENTS = [
    *(
        Experiment(
            f"Nothing changed, {turns:,} turns a side, day spread {spread}",
            replace(STEADY, turns=2 * turns, day_spread=spread),
            any_alarm,
            0.05,
        )
        for turns in (50, 300, 3000, 30_000)
        for spread in (0, 0.2)
    ),
    Experiment("Only the mix changed", replace(STEADY, scenario="mix-shift"), compliance_is_worse, 0.05),
    Experiment("Slip from 5% to 10%", replace(STEADY, search_slip=0.1), compliance_is_worse, 0.85, False),
    Experiment(
        "Slip from 5% to 10%, day spread 0.2",
        replace(STEADY, search_slip=0.1, day_spread=0.2),
        compliance_is_worse,
        0.8,
        False,
    ),
    Experiment("Gate: a harmless change is red on any of 14 days", DAILY, red_on_any_day, 0.1),
    Experiment(
        "Gate: a slip to 17% is red within 3 days", replace(DAILY, search_slip=0.17), red_within_three_days, 0.9, False
    ),
    Experiment("Test runs: an unchanged run of 50 is red", RunPlan(50), is_red, 0.05),
    Experiment("Test runs: an unchanged run of 600 is red", RunPlan(600), is_red, 0.05),
    Experiment("Test runs: an identical run of 30 passes", RunPlan(30, is_identical=True), is_green, 0.95, False),
    Experiment("Test runs: an unchanged run of 50 passes", RunPlan(50), is_green, 0.8, False),
    Experiment("Test runs: a 20-point drop in 50 is red", RunPlan(50, 0.2), is_red, 0.8, False),
    Experiment("Test runs: a 10-point drop in 200 is red", RunPlan(200, 0.1), is_red, 0.85, False),
    Experiment("Test runs: a 10-point drop in 50 passes", RunPlan(50, 0.1), is_green, 0.1),
]


def main():
    parser = argparse.ArgumentParser(prog="make calibrate ARGS=…", description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="experiments whose label has this")
    arguments = parser.parse_args()
    print(f"| {arguments.runs} runs each | Target | rag-quality | Textbook |\n|---|--:|--:|--:|", flush=True)
    missed = []
    with ProcessPoolExecutor() as pool:
        for experiment in (found for found in EXPERIMENTS if arguments.only in found.label):
            ours, textbook = zip(*pool.map(experiment.trial, experiment.plans(arguments.runs)), strict=True)
            cells = (
                f"{'≤' if experiment.is_ceiling else '≥'} {experiment.target:.0%}",
                f"{sum(ours) / len(ours):.1%}",
                "" if None in textbook else f"{sum(textbook) / len(ours):.1%}",
            )
            print(f"| {experiment.label} | {' | '.join(cells)} |", flush=True)
            missed += [] if experiment.is_met(sum(ours), len(ours)) else [experiment.label]
    raise SystemExit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
