from itertools import product

import numpy as np
import pytest
from scipy import special, stats

import workbench as wb
from workbench.compiler.forward import Batched
from workbench.compiler.latents.elimination import FEWEST_SPLIT_ROWS
from workbench.compiler.pointwise.likelihood import pointwise_likelihood, total_likelihood

nan = np.nan
Y = np.array([0.3, -1.2, 2.5, 0.9, 1.7, -0.4])
GAPPY = np.array([0.3, nan, 2.5, 0.9, nan, -0.4])
PAIRS = np.array([[0.1, 0.5], [nan, 1.5], [nan, nan], [-1, 0.2], [0.7, nan]])
COV = np.array([[1, 0.6], [0.6, 2]])
CHAIN = "m ~ Normal(0, 1); P = [[0.7, 0.3], [0.4, 0.6]]; "


def rows_at(model, values):
    """Each outcome's log likelihoods in the shape of its rows, with NaN for those that are missing."""
    found = {}
    variables = model.posterior.variables
    points = [np.broadcast_to(values[v.name], (1, *v.node.shape)) for v in variables]
    for each in pointwise_likelihood(model.posterior):
        (logs,) = Batched([v.node for v in variables], [each.node])(*points, count=1)
        found[each.variable.name] = rows = np.full(each.shape, nan)
        rows.flat[slice(None) if each.rows is None else each.rows] = logs.ravel()
    return found


def test_rows_have_their_normalised_densities_and_missing_ones_have_none():
    text = """m ~ Normal(0, 1)
    y ~ StudentT(4, m, 2); t ~ Normal(m, 1, lower=-2); k ~ Poisson(exp(m), upper=6)
    v ~ MvNormal([m, 0], cov); c ~ Categorical(logit_p=[0, m], levels=["a", "b"]); u ~ Normal(m, 1)
    o ~ Normal(m, 1, ordered=True); table ~ Normal(m, 1); none ~ Normal(m, 1)"""
    data = {"y": GAPPY, "t": Y, "k": [0, 3, 6], "v": PAIRS, "cov": COV, "c": ["b", None, "a"], "u": 1.0}
    data |= {"o": [[0, 1, 2], [-1, 0, 3]], "table": PAIRS, "none": [nan, nan]}
    normal, both = stats.norm(0.5), stats.multivariate_normal([0.5, 0], COV)
    expected = {
        "y": stats.t.logpdf(GAPPY, 4, 0.5, 2),
        "t": normal.logpdf(Y) - normal.logsf(-2),
        "k": stats.poisson.logpmf([0, 3, 6], np.exp(0.5)) - stats.poisson.logcdf(6, np.exp(0.5)),
        "v": [
            both.logpdf(PAIRS[0]),
            stats.norm.logpdf(1.5, 0, 2**0.5),
            nan,
            both.logpdf(PAIRS[3]),
            normal.logpdf(0.7),
        ],
        "c": special.log_expit([0.5, nan, -0.5]),
        "u": normal.logpdf(1),
        "o": normal.logpdf(data["o"]).sum(axis=1) + np.log(6),
        "table": normal.logpdf(PAIRS),
    }
    found = rows_at(wb.Model(text, data), {"m": 0.5})
    assert found.keys() == expected.keys()
    for name, logs in expected.items():
        np.testing.assert_allclose(found[name], logs, rtol=1e-10, err_msg=name)


@pytest.mark.parametrize("rows", [3, 9, 601])
def test_every_draw_has_its_own_rows_whatever_their_number(rows):
    generator = np.random.default_rng(1)
    x, k, b = generator.normal(0, 20, rows), generator.integers(4, size=rows), generator.normal(size=(11, 1))
    data = {"x": x, "k": k, "flag": k % 2}
    text = "b ~ Normal(0, 1); k ~ Binomial(3, logit_p=b * x); flag ~ Bernoulli(logit_p=b * x)"
    found = Batched.of([each.node for each in pointwise_likelihood(wb.Model(text, data).posterior)])(b[:, 0])
    up, down = special.log_expit(b * x), special.log_expit(-b * x)
    expected = [np.log(special.comb(3, k)) + k * up + (3 - k) * down, np.where(k % 2, up, down)]
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13)


def test_a_chain_agrees_with_enumeration_of_its_paths():
    moves, y = np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([0.3, nan, 2.5, 0.9, -0.4])
    paths = np.array(list(product((0, 1), repeat=5)))
    emitted = np.nan_to_num(stats.norm.logpdf(y, 1.5 * paths))
    joint = np.log(moves[paths[:, :-1], paths[:, 1:]]).sum(axis=1) + emitted.sum(axis=1)
    expected = special.logsumexp(joint) - special.logsumexp(joint[:, None] - emitted, axis=0)
    model = wb.Model(CHAIN + "z[5] ~ MarkovChain(P); y ~ Normal(m * z, 1)", {"y": y})
    np.testing.assert_allclose(rows_at(model, {"m": 1.5})["y"], expected + 0 * y, rtol=1e-10)


def test_a_row_of_a_mixture_has_its_marginal_density():
    model = wb.Model(
        "m ~ Normal(0, 1); z[6] ~ Categorical([0.2, 0.3, 0.5]); y ~ Normal(m * z, 1)", {"y": GAPPY}
    )
    expected = np.log(stats.norm.pdf(GAPPY[:, None], [0, 1.5, 3]) @ [0.2, 0.3, 0.5])
    np.testing.assert_allclose(rows_at(model, {"m": 1.5})["y"], expected, rtol=1e-10)


def test_each_cell_of_a_long_table_is_given_the_others_of_its_row():
    y = np.random.default_rng(0).normal(size=(FEWEST_SPLIT_ROWS, 3))
    model = wb.Model("m ~ Normal(0, 1); z[len(y)] ~ Bernoulli(0.5); y ~ Normal(m * z[:, None], 1)", {"y": y})
    cells = stats.norm.logpdf(y, np.array([0, 1.5])[:, None, None])
    rows = cells.sum(axis=2, keepdims=True)
    expected = special.logsumexp(rows, axis=0) - special.logsumexp(rows - cells, axis=0)
    np.testing.assert_allclose(rows_at(model, {"m": 1.5})["y"], expected, rtol=1e-10)


GROUPS = [0, 1, 0, 1, 2, 0]
STEPS = np.random.default_rng(1).dirichlet([1, 1], (6, 2))
SHARING = {
    "a site that one row shows to be occupied": (
        "m ~ Normal(0, 1); z[g] ~ Bernoulli(0.4); y ~ Bernoulli(z[g] * sigmoid(m))",
        {"g": GROUPS, "y": [1, 0, 0, 0, 1, 0]},
    ),
    "states that underflow": (
        "m ~ Normal(0, 1); z[g] ~ Bernoulli(0.4); y ~ Normal(m * z[g], 0.01)",
        {"g": GROUPS, "y": [0, 1.5, 1.5, 0, 0, 0]},
    ),
    "two outcomes of one class": (
        "m ~ Normal(0, 1); z[6] ~ Bernoulli(0.4); y ~ Normal(m * z, 1); w ~ Normal(-z, 1)",
        {"y": GAPPY, "w": Y},
    ),
    "interleaved sequences with a matrix for each step": (
        "m ~ Normal(0, 1); z[6] ~ MarkovChain(P, init=[0.1, 0.9], by=g); y ~ Normal(m * z, 1)",
        {"y": Y, "g": GROUPS, "P": STEPS},
    ),
    "a chain that never goes back": (
        "m ~ Normal(0, 1); z[6] ~ MarkovChain([[0.8, 0.2], [0, 1]], init=[1, 0]); y ~ Normal(m * z, 0.02)",
        {"y": [0, 0, 1.5, 0, 1.5, 1.5]},
    ),
    "a chain that emits without noise": (
        CHAIN + "z[6] ~ MarkovChain(P); y ~ Poisson(z * exp(m))",
        {"y": [0, 3, 0, nan, 1, 0]},
    ),
    "chains of two kinds": (
        CHAIN + "c[g] ~ Bernoulli(0.3); z[6] ~ MarkovChain(P, by=g); y ~ Normal(m * z - c[g], 1)",
        {"y": Y, "g": GROUPS},
    ),
    "rows within sites within a whole": (
        "m ~ Normal(0, 1); a ~ Bernoulli(0.3); b[g] ~ Bernoulli(0.2 + 0.5 * a)\n"
        "z[6] ~ Bernoulli(0.9 * b[g]); y ~ Normal(m * z + a, 1)",
        {"y": GAPPY, "g": GROUPS},
    ),
    "a change point": (
        "m ~ Normal(0, 1); tau ~ DiscreteUniform(1, 5); y ~ Normal(where(arange(6) < tau, 0, m), 1)",
        {"y": GAPPY},
    ),
    "a sharp change point, with rows out of order": (
        "m ~ Normal(0, 1); tau ~ DiscreteUniform(0, 6); y ~ Poisson(where(t >= tau, 600 * m, 0))",
        {"y": [900, 0, 0, 880, 0, 930], "t": [4, 0, 2, 3, 1, 5]},
    ),
    "a target on the states": (
        "m ~ Normal(0, 1); z[6] ~ Bernoulli(0.4); y ~ Normal(m * z, 1); target += 2 * z",
        {"y": Y},
    ),
    "a class that is partly known": (
        "m ~ Normal(0, 1); z ~ Bernoulli(0.4); y ~ Normal(m * z, 1)",
        {"y": Y, "z": [1, nan, 0, nan, 1, 1]},
    ),
    "one Normal vector": (
        "m ~ Normal(0, 1); y ~ MvNormal(m, cov)",
        {"y": GAPPY, "cov": np.eye(6) + np.outer(Y, Y)},
    ),
}


@pytest.mark.parametrize("case", SHARING)
def test_a_row_given_the_others_is_the_joint_density_less_that_without_it(case):
    (text, data), values = SHARING[case], {"m": 1.5}
    model = wb.Model(text, data)
    for name, logs in rows_at(model, values).items():
        assert (np.isnan(logs) == np.isnan(data[name])).all()
        for row in np.flatnonzero(~np.isnan(logs)):
            without = wb.Model(text, data | {name: np.where(np.arange(6) == row, nan, data[name])})
            assert logs[row] == pytest.approx(model.logp(values) - without.logp(values), abs=1e-7), (
                name,
                row,
            )


def test_a_censored_row_has_a_probability():
    gone = np.array([1, 0, 0, 1, 0, 0])
    model = wb.Model("m ~ Normal(0, 1); y ~ Normal(m, 1, censored=gone)", {"y": GAPPY, "gone": gone})
    expected = np.where(gone, stats.norm.logsf(GAPPY, 0.5), stats.norm.logpdf(GAPPY, 0.5))
    np.testing.assert_allclose(rows_at(model, {"m": 0.5})["y"], expected, rtol=1e-10)


def test_an_observed_walk_has_a_value_for_each_step():
    model = wb.Model("m ~ Normal(0, 1); y ~ RandomWalk(2, drift=m, init=Normal(0, 5))", {"y": Y})
    expected = [stats.norm.logpdf(Y[0], 0, 5), *stats.norm.logpdf(np.diff(Y), 0.5, 2)]
    np.testing.assert_allclose(rows_at(model, {"m": 0.5})["y"], expected, rtol=1e-10)


def test_an_observed_chain_has_a_value_for_each_step():
    model = wb.Model(CHAIN + "y ~ MarkovChain(P, by=g)", {"y": [0, 1, 1, 1, 0, 0], "g": GROUPS})
    np.testing.assert_allclose(np.exp(rows_at(model, {"m": 0})["y"]), [0.5, 0.5, 0.3, 0.6, 0.5, 0.4])


def test_sampled_cells_are_given_and_are_no_part_of_the_likelihood():
    text = "m ~ Normal(0, 1); x ~ MvNormal([m, 0], cov); y ~ Normal(x[:, 0] + x[:, 1], 1)"
    model = wb.Model(text, {"x": PAIRS, "y": Y[:5], "cov": COV}, observed=["x", "y"])
    filled = PAIRS.copy()
    filled[np.isnan(PAIRS)] = missing = np.array([0.2, -0.3, 0.8, 1.1])
    x = stats.multivariate_normal([0.5, 0], COV).logpdf(filled)
    x -= [0, stats.norm.logpdf(0.2, 0.5), nan, 0, stats.norm.logpdf(1.1, 0, 2**0.5)]
    y = stats.norm.logpdf(Y[:5], filled.sum(axis=1))
    found = rows_at(model, {"m": 0.5, "x_missing": missing})
    np.testing.assert_allclose([found["x"], found["y"]], [x, y], rtol=1e-10)
    total = total_likelihood(model.posterior, np.array([[0.5, *missing]]))
    assert total == pytest.approx([np.nansum(x) + y.sum()])


def test_the_total_leaves_out_priors_even_if_they_depend_on_latents():
    text = "z[6] ~ Bernoulli(0.4); a ~ Normal(z, 1); y ~ Normal(a + z, 1); target += -a[0]"
    prior = stats.norm.pdf(Y[::-1, None], [0, 1]) * [0.6, 0.4]
    joint = prior * stats.norm.pdf(Y[:, None], Y[::-1, None] + [0, 1])
    expected = np.log(joint.sum(axis=1) / prior.sum(axis=1)).sum() - Y[-1]
    assert total_likelihood(wb.Model(text, {"y": Y}).posterior, Y[None, ::-1]) == pytest.approx([expected])
