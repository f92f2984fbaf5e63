import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import workbench as wb


def fit(text, data, **options):
    return wb.fit(text, data, method="map", seed=1, cores=1, **options)


@pytest.mark.parametrize(
    ("prior", "pull", "lower", "upper"),
    [
        ("Exponential(0.5)", 0.5, 0, np.inf),
        ("Uniform(-0.5, 1)", 0, -0.5, 1),
        ("Flat(upper=0.25)", 0, -np.inf, 0.25),
    ],
)
def test_every_restart_clips_hundreds_of_effects_to_their_bounds(prior, pull, lower, upper):
    y = np.random.default_rng(1).normal(size=300)
    found = fit(f"a[300] ~ {prior}; y ~ Normal(a, 1)", {"y": y}, restarts=2)
    expected = np.clip(y - pull, lower, upper)
    is_held = (expected == lower) | (expected == upper)
    assert found.status == "ok"
    assert_allclose(found.values["a"], expected, atol=1e-6)
    assert (found.values["a"][is_held] == expected[is_held]).all()
    assert_allclose(found.standard_errors["a"], np.where(is_held, np.nan, 1), rtol=1e-4)
    for restart in found.restarts:
        assert restart.trace[-1] == pytest.approx(found.log_posterior, abs=1e-6)
        assert len(restart.trace) <= 4


def test_correlated_positive_coefficients_are_those_of_nonnegative_least_squares_in_any_units():
    random, units = np.random.default_rng(2), np.geomspace(1e-4, 1e4, 40)
    design = random.normal(size=(120, 40)) + random.normal(size=(120, 1))
    y = design @ random.normal(0.3, 1, 40) + random.normal(size=120)
    found = fit("b[40] ~ Flat(lower=0); y ~ Normal(X @ b, 1)", {"X": design * units, "y": y}, restarts=1)
    expected = optimize.nnls(design, y)[0]
    assert_allclose(found.values["b"] * units, expected, atol=1e-5)
    assert ((found.values["b"] == 0) == (expected == 0)).all()


def test_many_scales_of_any_size_stay_off_their_bound():
    y = np.random.default_rng(3).normal(size=(6, 30)) * np.geomspace(1e-6, 1e6, 30)
    # With no tolerance there is no short cut.
    found = fit(
        "s[30] ~ Flat(lower=0); y ~ Laplace(0, s)", {"y": y}, tolerance=0, max_iterations=4, restarts=1
    )
    assert_allclose(found.values["s"], abs(y).mean(axis=0), rtol=1e-5)
