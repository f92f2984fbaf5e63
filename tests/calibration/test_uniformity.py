import numpy as np
import pytest
from scipy import stats

from workbench.calibration import thinning, uniformity

TRIALS = 2000


def assert_rate(events, rate):
    assert stats.binomtest(int(np.sum(events)), np.size(events), rate).pvalue > 1e-4


@pytest.mark.parametrize("count", [30, 250])
def test_each_test_raises_false_alarms_at_its_level(count):
    tested = uniformity.tested(np.random.default_rng(0).random((count, TRIALS)))
    for alarms in (tested.p_values < 0.05).T:
        assert_rate(alarms, 0.05)
    lower, upper = uniformity.band(count, 0.05)
    is_outside = ((tested.ecdfs < lower - 1e-9) | (tested.ecdfs > upper + 1e-9)).any(axis=1)
    assert (is_outside == (tested.p_values[:, 2] < 0.05)).all()


@pytest.mark.parametrize("draws", [9, 99])
def test_the_detectable_errors_are_detected_about_four_times_in_five(draws):
    generator, shape = np.random.default_rng(0), (600, 200)
    shift, width = uniformity.detectable(shape[0], draws, 0.001)
    truths = generator.normal(size=shape)
    for test, scores in ((0, truths - shift), (1, truths * width), (1, truths / width)):
        quantiles = (generator.binomial(draws, stats.norm.cdf(scores)) + generator.random(shape)) / (
            draws + 1
        )
        assert 0.68 < (uniformity.tested(quantiles).p_values[:, test] < 0.001).mean() < 0.92


def test_ranks_of_tied_values_are_uniform():
    generator = np.random.default_rng(0)
    values = generator.binomial(1, 0.2, (10, TRIALS)) * (1 + 1e-15 * np.arange(10)[:, None])
    counts = np.bincount(thinning.ranks(values, generator.random(TRIALS)))
    assert len(counts) == 10
    assert stats.chisquare(counts).pvalue > 1e-4


def test_the_ess_is_that_of_the_slowest_quantity():
    draws = np.random.default_rng(0).normal(size=(2, 1000, 3))
    assert thinning.least_ess(draws, 99) > 800
    draws[..., 1] = draws[:, :25, 1].repeat(40, axis=1)
    assert thinning.least_ess(draws, 99) == pytest.approx(50, rel=0.5)
