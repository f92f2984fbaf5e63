"""Each study of the library, cut down, against the answer that theory gives."""

from math import atan, pi

import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench.library import CONFIGS
from workbench.report.sweep.answers import answers
from workbench.report.sweep.tabled import Tabled
from workbench.report.sweep.topics import topics_of


@pytest.fixture
def study(tmp_path):
    def run(name, *overrides):
        """The means of each measure, and the findings."""
        results = wb.run(f"study_{name}", tmp_path, overrides=overrides, report=False, quiet=True, cores=1)
        assert not results.summary["failures"]
        topics = topics_of(Tabled(results.table, results.summary))
        means = {grid.measure.name: grid.means.squeeze() for topic in topics for grid in topic.grids}
        return means, answers(results.table, results.summary)

    return run


def test_every_study_has_a_test():
    tested = {name.split("_")[1] for name in globals() if name.startswith("test_")}
    assert {name.removeprefix("study_") for name in CONFIGS.files() if name.startswith("study_")} <= tested


def test_scale_is_best_at_the_acceptance_of_theory(study):
    scales = [0.25, 0.53, 2.4]
    means, (one, twenty) = study("scale", "seed=1", f"sweep.samplers.metropolis.scale={scales}")
    exact = [
        [2 / pi * atan(2 / scale) for scale in scales],
        [stats.chi(20).expect(lambda r, s=scale: 2 * stats.norm.cdf(-s * r / 2)) for scale in scales],
    ]
    np.testing.assert_allclose(means["acceptance"], exact, atol=0.02)
    assert "`metropolis.scale = 2.4`" in one
    assert "`metropolis.scale = 0.53`" in twenty


def test_dimension_costs_a_random_walk_far_more_than_it_costs_gradients(study):
    means, _ = study("dimension", "seed=1", "sweep.data.d=[2, 16]", "samplers=[metropolis, hmc, nuts]")
    low, high = means["ess_per_evaluation"]
    walk, *gradients = np.log(high / low) / np.log(8)
    assert walk == pytest.approx(-1, abs=0.3)
    assert gradients == pytest.approx([-0.25, -0.25], abs=0.3)


def test_hmc_is_best_at_a_quarter_turn_and_unstable_past_a_step_of_two(study):
    steps = ["sweep.samplers.hmc.step_size=[0.8, 2.1]", "sweep.samplers.hmc.steps=[2, 4, 8]"]
    means, (best,) = study("hmc", "seed=1", "draws=500", *steps)
    assert "`hmc.step_size = 0.8, hmc.steps = 2`" in best
    assert (means["acceptance"][0] > 0.65).all()
    assert (means["acceptance"][1] < 0.01).all()


def test_particles_raise_the_ess_towards_that_of_exact_draws(study):
    means, _ = study("particles", "seed=1", "sweep.samplers.particle_gibbs.particles=[2, 16]")
    (few, exact), (many, again) = means["least_ess"]
    assert exact == again
    assert few < exact / 2 < many


def test_components_are_counted_rightly_by_bic_and_loo(study):
    means, (bic, _) = study("components", "seed=1", "draws=250", "sweep.data.K=[2, 3, 4]")
    assert bic.startswith("BIC is lowest for `data.K = 3`")
    two, three, four = means["loo"]
    assert three - two > 10
    assert abs(four - three) < 2


def test_coin_closes_on_its_mle_faster_than_it_narrows(study):
    means, _ = study("coin", "sweep.seed=[1, 2]", "sweep.data.n=[1000, 10000]")
    n, mle = np.array([1000, 10000]), means["mean"][:, 1]
    np.testing.assert_allclose(means["mle_gap"][:, 0], (2 - 4 * mle) / (n + 4), rtol=1e-6)
    np.testing.assert_allclose(means["sd"][:, 0], np.sqrt(0.2 * 0.8 / n), rtol=0.1)
