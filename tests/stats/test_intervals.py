import numpy
import pytest
import scipy.stats
import statsmodels.api
from statsmodels.stats.proportion import proportion_confint

from rag_quality.stats.distributions import t_critical
from rag_quality.stats.intervals import mean_interval, quantile_interval, rate_interval, wilson
from rag_quality.stats.samples import Curve, Sample, Sums

QUANTILE_GRID = numpy.linspace(0, 1, 401).tolist()


def sample_of(values, clusters, curve=None):
    totals, sizes = numpy.bincount(clusters, values), numpy.bincount(clusters)
    return Sample(Sums(range(len(sizes)), totals.tolist(), sizes.tolist()), squares=float(values @ values), curve=curve)


def conversations(rng, count):
    """Each turn's conversation, and an effect that the conversation's turns share."""
    clusters = numpy.repeat(numpy.arange(count), rng.geometric(0.25, count))
    return clusters, rng.normal(size=count)[clusters]


@pytest.mark.parametrize("alpha", [0.5, 0.05, 0.001, 0.00001])
@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 26, 60, 61, 255, 10**6])
def test_t_agrees_with_scipy(alpha, degrees):
    assert t_critical(alpha, degrees) == pytest.approx(scipy.stats.t.isf(alpha / 2, degrees), rel=1e-4)


@pytest.mark.parametrize(("count", "size"), [(0, 5), (1, 1), (17, 20), (3, 100_000)])
def test_wilson_agrees_with_statsmodels(count, size):
    assert wilson(count / size, size, 0.05) == pytest.approx(proportion_confint(count, size, method="wilson"))


def test_a_means_interval_agrees_with_clustered_regression():
    rng = numpy.random.default_rng(1)
    clusters, shared = conversations(rng, 40)
    values = shared + rng.normal(size=len(clusters))
    fit = statsmodels.api.OLS(values, numpy.ones(len(values))).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    assert mean_interval(sample_of(values, clusters)) == pytest.approx(fit.conf_int()[0])


def test_intervals_cover_the_truth_when_conversations_differ():
    rng, covered = numpy.random.default_rng(2), numpy.zeros(3)
    for _ in range(3000):
        clusters, shared = conversations(rng, 150)
        values = (shared + rng.normal(size=len(clusters))) / 2**0.5  # standard normal
        curve = Curve(QUANTILE_GRID, numpy.quantile(values, QUANTILE_GRID).tolist())
        rate = rate_interval(sample_of((values > 1) * 1.0, clusters))
        median, tail = (
            quantile_interval(sample_of((values <= curve.at(q)) * 1.0, clusters, curve), q) for q in (0.5, 0.95)
        )
        truths = (scipy.stats.norm.sf(1), 0, scipy.stats.norm.ppf(0.95))
        covered += [low <= truth <= high for (low, high), truth in zip((rate, median, tail), truths, strict=True)]
    assert all(covered / 3000 > 0.92)
    assert all(covered / 3000 < 0.97)
