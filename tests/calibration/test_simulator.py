import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench.calibration.simulator import GraphSimulator
from workbench.compiler.blanks import BlankPosterior
from workbench.compiler.densities import Posterior
from workbench.experiments.run import check

NAN = np.nan
X = np.linspace(-1, 1, 6)
GAPPY = [0.3, NAN, 1, 2, NAN, -1]
AWKWARD = {
    "ordered": (
        "s ~ HalfNormal(1); m[3] ~ Normal([1, 0, -0.5], s, ordered=True); y ~ Normal(m, 1)",
        {"y": X[:3]},
    ),
    "truncated": ("m ~ Normal(0, 1); t ~ Normal(m, 1, lower=0.5); y ~ Normal(t, 1, lower=0)", {"y": X + 2}),
    "limits": (
        "r ~ Gamma(3, 1); y ~ Poisson(r, censored=y >= 4, left_censored=y <= 1)",
        {"y": [1, 2, 3, 4, 4]},
    ),
    "ranges": (
        "m ~ Normal(0, 1); y ~ Normal(m, 1, censored_to=end, left_censored=left)",
        {"y": [-1, 0, -2, 0.7, 0, 0.2], "end": [1, 2, 0, 0.7, NAN, 0.2], "left": [0, 0, 0, 0, 0, 1]},
    ),
    "series": ("p ~ Uniform(-1, 1); later = y[1:]; later ~ Normal(p * y[:-1], 1)", {"y": GAPPY}),
    "labels": (
        "p ~ Dirichlet(ones(3)); c ~ Categorical(p, levels=['a', 'b', 'c']); m[c] ~ Normal(0, 2); y ~ "
        "Normal(m[c], 1)",
        {"c": ["a", "b", "c"], "y": X[:3]},
    ),
    "summary": ("m ~ Normal(mean(y), 1); y ~ Normal(m, 1)", {"y": [5.0, NAN, 7]}),
    "partly": ("p ~ Beta(2, 2); z ~ Bernoulli(p); y ~ Normal(2 * z, 1)", {"z": [0, 1, NAN, NAN], "y": X[:4]}),
}


def simulated(text, data):
    simulator = GraphSimulator(wb.Model(text, data), [])
    return simulator, simulator.draw(np.random.default_rng(0))


@pytest.mark.parametrize("name", AWKWARD)
def test_what_is_simulated_is_the_model_that_is_fitted(calibrate, name):
    (run,) = calibrate(
        *AWKWARD[name], replications=25 if name == "partly" else 60, false_alarm_rate=1e-3
    ).runs
    assert (run.status, run.figures["failed"], run.figures["unusable"]) == ("ok", 0, 0)


def test_a_row_is_censored_again_where_the_data_censors_it():
    text = "r ~ Gamma(3, 3); y ~ Exponential(r, censored=gone)"
    simulator, drawn = simulated(text, {"y": [0.5, 0.5], "gone": [1, 0]})
    y, rate = drawn.data["y"], drawn.truth["r"]
    assert y[:, 0].max() == 0.5 < y[:, 1].max()
    expected = np.where(y == 0.5, -rate * y, stats.expon.logpdf(y, scale=1 / rate)).sum(axis=1)
    assert drawn.log_likelihood == pytest.approx(expected)
    for row in range(6):
        joint = simulator.given({"y": y[row]}).logp({"r": rate[row, 0]})
        assert joint == pytest.approx(expected[row] + stats.gamma.logpdf(rate[row, 0], 3, scale=1 / 3))


@pytest.mark.parametrize("name", ["truncated", "series", "labels", "summary"])
def test_a_filled_tape_is_the_density_that_compiling_for_its_data_gives(name):
    simulator, drawn = simulated(*AWKWARD[name])
    for row in range(3):
        model = simulator.given({name: rows[row] for name, rows in drawn.data.items()})
        assert isinstance(model.posterior, BlankPosterior)
        points = np.random.default_rng(row).normal(size=(3, model.posterior.size))
        filled, compiled = (
            each.density().evaluate(points) for each in (model.posterior, Posterior(model.graph))
        )
        for one, other in zip(filled, compiled, strict=True):
            assert one == pytest.approx(other)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("m ~ Flat(); y ~ Normal(m, 1)", "`m` has an improper prior"),
        ("m ~ Normal(0, 1); target += -m**4; y ~ Normal(m, 1)", "nothing can be drawn from `target"),
        ("a ~ Gamma(2, 1); m ~ Flat(lower=0, upper=a); y ~ Normal(m, 1)", "Write `Uniform`"),
        ("m[2] ~ Normal([9, -9], 1, ordered=True); y ~ Normal(m[0], 1)", "too seldom in order"),
        ("s ~ Normal(-9, 1); y ~ Normal(0, s)", "outside its domain"),
    ],
)
def test_what_cannot_be_simulated_is_refused(calibrate, tmp_path, model, cause):
    with pytest.raises(wb.InputError, match=cause):
        calibrate(model, {"y": X})
    assert not list(tmp_path.iterdir())


def test_a_bare_density_is_refused():
    with pytest.raises(wb.InputError, match="no way to draw data"):
        check("own_density", ["kind=calibration"])


def test_pymc_is_compiled_once_and_sees_each_data_set(calibrate, monkeypatch):
    from workbench.compiler.pymc import steps

    made = []
    monkeypatch.setitem(steps.STEPPERS, "pymc.slice", lambda *given: made.append(1) or steps.Slice(*given))
    keys = {"samplers": ["pymc.slice"], "replications": 20, "warmup": 20, "ranked_draws": 9}
    results = calibrate("m ~ Normal(0, 9); y ~ Normal(m, 1)", {"y": [0.0]}, **keys)
    assert (results.runs[0].problems, len(made)) == ((), 1)


def test_a_pymc_model_is_simulated_and_given_each_data_set(calibrate, tmp_path):
    lines = [
        "import pymc as pm",
        "with pm.Model() as model:",
        '    pm.Normal("y", pm.Normal("m", 0, 9), 1, observed=[0.0])',
    ]
    (tmp_path / "own.py").write_text("\n".join(lines))
    (run,) = calibrate(f"{tmp_path / 'own.py'}:model", replications=40).runs
    assert (run.status, list(run.figures["quantities"]).count("m"), run.figures["ranked"]) == ("ok", 1, 40)
