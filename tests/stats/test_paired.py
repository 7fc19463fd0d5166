import itertools

import numpy
import pytest
import scipy.optimize
import scipy.stats

from rag_quality.stats.paired import paired_rate_interval
from rag_quality.stats.sign_flips import Differences, adjusted_p_values


def differences(values, **more):
    return Differences(numpy.arange(len(values)), numpy.array(values, float), **more)


@pytest.mark.parametrize(
    ("broke", "fixed", "within"), [(5, 0, 0), (6, 1, 0), (10, 4, 0), (24, 12, 0.005), (540, 480, 0.005)]
)
@pytest.mark.parametrize("sides", ["greater", "two-sided"])
def test_one_rate_gets_the_exact_mcnemar_test(broke, fixed, within, sides):
    [found] = adjusted_p_values([differences([1] * broke + [-1] * fixed + [0] * 50)], one_sided=sides == "greater")
    assert found == pytest.approx(
        scipy.stats.binomtest(broke, broke + fixed, alternative=sides).pvalue, abs=within + 1e-9
    )


def test_several_metrics_get_the_step_down_adjustment_of_all_flips():
    values = numpy.random.default_rng(1).normal([[1], [0.8], [0.5]], 1, (3, 10))
    totals = numpy.array(list(itertools.product((1, -1), repeat=10))) @ values.T
    raw = (totals[None] >= totals[:, None] - 1e-9).mean(axis=1)
    order = numpy.argsort(raw[0])
    steps = [(raw[:, order[place:]].min(axis=1) <= raw[0, order[place]]).mean() for place in range(3)]
    found = adjusted_p_values(list(map(differences, values)), one_sided=True)
    assert numpy.array(found)[order] == pytest.approx(numpy.maximum.accumulate(steps))


def test_copies_and_tolerated_metrics_cost_nothing():
    five = differences([1] * 5 + [0] * 45)
    jitter = differences(numpy.random.default_rng(1).normal(0, 10, 50), allowed=200 * 50)
    assert adjusted_p_values([five, five, jitter, differences([0] * 50)], one_sided=True) == [1 / 32, 1 / 32, 1, 1]


def test_the_chance_of_any_false_alarm_is_within_the_budget():
    rng = numpy.random.default_rng(2)
    alarms = [
        min(adjusted_p_values(list(map(differences, rng.normal(size=(4, 40)))), one_sided=True)) <= 0.2
        for _ in range(300)
    ]
    assert 0.14 < numpy.mean(alarms) < 0.26


@pytest.mark.parametrize(("rose", "fell", "pairs"), [(6, 0, 50), (7, 3, 40), (0, 0, 30), (2, 9, 12)])
def test_the_interval_inverts_the_score_test(rose, fell, pairs):
    def score(delta):
        def deviance(falling):
            shares = (falling + delta, falling, 1 - 2 * falling - delta)
            return -sum(scipy.special.xlogy((rose, fell, pairs - rose - fell), shares))

        bounds = max(0, -delta), (1 - delta) / 2
        falling = scipy.optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-10}).x
        return (rose - fell - pairs * delta) / (pairs * (2 * falling + delta * (1 - delta))) ** 0.5

    values = numpy.array([1.0] * rose + [-1] * fell + [0] * (pairs - rose - fell))
    ends = paired_rate_interval(values, numpy.arange(pairs), 0.05)
    assert list(map(score, ends)) == pytest.approx([1.96, -1.96], abs=1e-3)
