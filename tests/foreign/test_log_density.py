import math
import os
import signal
import threading
import time
import traceback
from itertools import count

import numpy as np
import pytest
from scipy import stats

import workbench as wb

MEAN, COVARIANCE = np.array([1.0, -20.0]), np.array([[1.0, 8.0], [8.0, 100.0]])
PRECISION = np.linalg.inv(COVARIANCE)
QUICK = {"chains": 2, "draws": 100, "warmup": 100, "seed": 1, "diagnose": False}


def normal(x):
    return -0.5 * (x - MEAN) @ PRECISION @ (x - MEAN)


def normal_gradient(x):
    return PRECISION @ (MEAN - x)


def pair(x):
    return normal(x), normal_gradient(x)


def assert_moments(draws, mean, sd):
    from arviz_stats.base import array_stats

    for values, expected in ((draws, mean), ((draws - mean) ** 2, sd**2)):
        error = array_stats.mcse(np.asarray(values), method="mean")
        assert error < 0.15 * values.std()
        assert values.mean() == pytest.approx(expected, abs=5 * error)


@pytest.mark.parametrize(
    ("sampler", "function", "gradient", "method"),
    [
        ("auto", pair, None, "split_hmc"),
        ("auto", normal, None, "metropolis"),
        ("nuts", normal, normal_gradient, "nuts"),
        ("hmc", pair, None, "hmc"),
        ({"metropolis": {"draws": 2000}}, normal, None, "metropolis"),
        ("slice", normal, None, "slice"),
    ],
)
def test_each_sampler_finds_a_correlated_normal(sampler, function, gradient, method):
    tree = wb.sample(
        function, size=2, gradient=gradient, sampler=sampler, chains=2, draws=500, seed=1, diagnose=False
    )
    assert tree.attrs["method"] == method
    x = tree["posterior"]["x"].values
    for i in range(2):
        assert_moments(x[..., i], MEAN[i], COVARIANCE[i, i] ** 0.5)
    assert tree["sample_stats"]["lp"].values[1, -1] == pytest.approx(normal(x[1, -1]))


def bounded(p, rate, debt, beta):
    """Beta(3, 5) stretched over (2, 4), Gamma(4, 3), minus Exponential(1), and Normal([0, 5], 1)."""
    value = 2 * np.log(p - 2) + 4 * np.log(4 - p) + 3 * np.log(rate) - 3 * rate + debt
    slopes = {"p": 2 / (p - 2) - 4 / (4 - p), "rate": 3 / rate - 3, "debt": 1, "beta": [0, 5] - beta}
    return value - 0.5 * np.sum((beta - [0, 5]) ** 2), slopes


BOUNDED = wb.LogDensity(
    bounded,
    parameters={
        "p": {"lower": 2, "upper": 4},
        "rate": {"lower": 0},
        "debt": {"upper": 0},
        "beta": {"labels": ["a", "b"]},
    },
)


@pytest.mark.parametrize("sampler", ["auto", "pymc.nuts"])
def test_bounds_bring_their_jacobians(sampler):
    draws = wb.sample(BOUNDED, sampler=sampler, chains=1, warmup=150, draws=500, seed=1, diagnose=False)[
        "posterior"
    ]
    known = {"p": stats.beta(3, 5, loc=2, scale=2), "rate": stats.gamma(4, scale=1 / 3)}
    for name, law in known.items():
        assert_moments(draws[name].values, law.mean(), law.std())
    assert_moments(-draws["debt"].values, 1, 1)
    assert_moments(draws["beta"].sel(beta_label="b").values, 5, 1)


@pytest.mark.parametrize(
    "sampler", ["pymc.metropolis", "pymc.slice", {"metropolis": {"proposal": "Exponential(0.7)"}}]
)
def test_samplers_without_gradients_find_a_gamma(sampler):
    density = wb.LogDensity(lambda rate: 3 * math.log(rate) - 3 * rate, parameters={"rate": {"lower": 0}})
    tree = wb.sample(density, sampler=sampler, chains=1, warmup=200, draws=1000, seed=1, diagnose=False)
    assert_moments(tree["posterior"]["rate"].values, 4 / 3, 2 / 3)


def test_a_model_gives_its_density_and_its_pymc_twin():
    model, values = wb.Model(BOUNDED), {"p": 2.5, "rate": 2.0, "debt": -1.0, "beta": np.array([1.0, 2.0])}
    assert model.parameters == {"p": (), "rate": (), "debt": (), "beta": (2,)}
    assert model.logp(values) == bounded(**values)[0]
    assert model.logp(values | {"p": 5}) == -np.inf
    twin = model.to_pymc()
    potential = twin.potentials[0].eval({twin[name]: x for name, x in values.items()}, mode="FAST_COMPILE")
    assert potential == pytest.approx(model.logp(values))


def test_data_reaches_a_density_and_a_builder_by_name_or_whole():
    def whole(anything):
        return wb.LogDensity(lambda x: -np.sum((anything["y"] - x) ** 2), start=0)

    def named(y):
        return wb.LogDensity(lambda x: -np.sum((y - x) ** 2), start=0)

    data = {"y": [1, 3]}
    models = [
        wb.Model(whole, data),
        wb.Model(named, data),
        wb.Model(lambda x, y: -np.sum((y - x) ** 2), data, start=0),
        wb.Model(lambda x, data: -np.sum((data["y"] - x) ** 2), data, start={"x": 0}),
    ]
    assert [model.logp({"x": 1}) for model in models] == [-4] * 4


def test_a_function_may_change_or_keep_its_argument_and_reuse_its_result():
    kept, buffer = [], np.empty(2)

    def vandal(x):
        value = normal(x)
        kept.append(x)
        for earlier in kept[-3:]:
            earlier[:] = np.nan
        return value

    def thrifty(x):
        buffer[:] = normal_gradient(x)
        x[:] = 0
        return buffer

    clean = wb.sample(normal, size=2, gradient=normal_gradient, cores=1, **QUICK)
    dirty = wb.sample(vandal, size=2, gradient=thrifty, cores=2, **QUICK)
    assert np.array_equal(clean["posterior"]["x"], dirty["posterior"]["x"])


@pytest.mark.parametrize(
    "sampler", ["auto", "slice", "pymc.nuts", {"metropolis": {"proposal": "Cauchy(0, 9)"}}]
)
@pytest.mark.parametrize("kind", [KeyError, SystemExit])
def test_an_exception_at_any_call_comes_back_with_the_users_frames(sampler, kind):
    calls, last = count(), 0

    def fragile(x):
        if next(calls) == last:
            raise kind("broken")
        return pair(x)

    for last in (0, 3, 20, 300):
        calls = count()
        with pytest.raises(
            wb.InputError if last < 5 else wb.SamplingError, match="`fragile` raised"
        ) as raised:
            wb.sample(fragile, size=2, sampler=sampler, cores=2, **QUICK)
        assert next(calls) == last + 1
        assert isinstance(raised.value.__cause__, kind)
        assert [frame.name for frame in traceback.extract_tb(raised.value.__cause__.__traceback__)] == [
            "fragile"
        ]
        assert 'raise kind("broken")' in str(raised.value)


def test_ctrl_c_stops_a_call_that_would_never_end():
    calls = count()

    def endless(x):
        if next(calls) == 200:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
            time.sleep(60)
        return normal(x)

    with pytest.warns(wb.SuspectRunWarning, match="interrupted"):
        wb.sample(endless, size=2, cores=2, **QUICK)
    assert next(calls) == 201


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: None, "must return one number, but gave None"),
        (lambda x: "1.5", "but gave str '1.5'"),
        (lambda x: 1j, "but gave complex"),
        (lambda x: -(x**2), r"but gave an array of shape \(2,\)"),
        (lambda x: (normal(x), [1.0]), r"must have shape \(2,\)"),
        (lambda x: (normal(x), x * np.nan), "gradient .* not finite"),
        (lambda x: (normal(x), normal_gradient(x) * [1, 1.01]), r"for `x\[1\]` it is"),
        (lambda x: np.nan, "returned NaN"),
        (lambda x: -np.inf, "returned -inf"),
    ],
)
def test_a_wrong_result_is_refused_before_sampling(function, words):
    with pytest.raises(wb.InputError, match=words):
        wb.Model(function, size=2)


@pytest.mark.parametrize(("result", "words"), [(np.nan, "NaN"), (np.inf, "infinity"), (None, "None")])
def test_a_wrong_result_where_the_posterior_has_mass_stops_the_run(result, words):
    with pytest.raises(wb.SamplingError, match=rf"{words} at x = \["):
        wb.sample(lambda x: result if x[0] > 2 else normal(x), start=MEAN, **QUICK)


def test_a_breakdown_beyond_all_the_mass_only_rejects():
    def careless(x):
        return np.nan if x > 9 else math.exp(1e6) if x < -9 else -0.5 * x**2

    sampler = {"metropolis": {"proposal": "cauchy", "scale": 2}}
    tree = wb.sample(careless, start=0.5, sampler=sampler, draws=2000, seed=1)
    assert_moments(tree["posterior"]["x"].values, 0, 1)


def test_one_wrong_slope_among_many_is_found():
    wrong = np.where(np.arange(3000) == 1234, -1, 1)
    with pytest.raises(wb.InputError, match=r"`x\[1234\]`"):
        wb.Model(lambda x: (-0.5 * x @ x, -x * wrong), size=3000)


@pytest.mark.parametrize(
    ("centre", "scale", "offset"), [(0, 1e-6, 0), (1e6, 1e5, 0), (1e6, 1e-2, 0), (0, 1, 1e9)]
)
def test_a_right_gradient_passes_on_any_scale(centre, scale, offset):
    def student(x):
        z = (x - centre) / scale
        return offset - 2 * np.log1p(z @ z), -4 * z / (1 + z @ z) / scale

    assert wb.Model(student, start=[centre + scale] * 2).posterior.has_gradient


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "give `size`, `start` or `parameters`"),
        ({"size": 0}, "whole numbers from 1"),
        ({"size": 10**9}, "past the limit"),
        ({"size": 2, "start": [1, 2, 3]}, r"`start` has shape \(3,\)"),
        ({"start": "here"}, "must be numbers"),
        ({"parameters": {"x": {"lowr": 0}}}, "Did you mean `lower`"),
        ({"parameters": {"x": {"lower": 1, "upper": 0}}}, "must be below"),
        ({"parameters": {"x": {"lower": 0}}, "start": {"x": 0}}, "inside any bounds"),
        ({"parameters": {"y": 2}}, "no argument for the parameter `y`"),
        ({"size": 2, "gradient": True}, "`gradient` is a function"),
        ({"size": 2, "data": {"y": 1}}, "takes no data"),
        ({"size": 2, "sampler": "nuts"}, "`nuts` needs a gradient"),
        ({"size": 2, "sampler": "pymc.hmc"}, "`pymc.hmc` needs a gradient"),
        ({"size": 2, "sampler": "gibbs"}, "`gibbs` needs a model in the workbench's language"),
        ({"size": 2, "checks": ["loo"]}, "`loo` needs a model.s observations"),
        ({"size": 2, "do": {"x": 1}}, "`do` needs a model"),
        ({"size": 2, "simulate": {}}, "`simulate` needs a model"),
    ],
)
def test_bad_input_is_named(keywords, words):
    with pytest.raises(wb.InputError, match=words):
        wb.sample(normal, **keywords)


def test_estimates_are_refused():
    with pytest.raises(wb.InputError, match="`map` needs a model"):
        wb.fit(normal, size=2, method="map")


def test_a_negated_log_density_is_recognised():
    with pytest.raises(wb.SamplingError, match="not its negative"):
        wb.sample(lambda x: -normal(x), size=2, seed=1)
