import numpy as np
import pytest
from scipy import stats

import workbench as wb
from cython_kernels.tape.tape import Tape

rng = np.random.default_rng(1)
N = 600
DATA = {
    "x": rng.normal(size=N),
    "X": rng.normal(size=(N, 3)),
    "g": rng.integers(0, 12, N),
    "d": rng.integers(0, 2, N),
    "w": rng.uniform(0.5, 2, N),
    "y": rng.normal(size=N),
    "hit": rng.integers(0, 2, N),
    "count": rng.poisson(3, N),
    "many": rng.integers(0, 70, N),
}
PRIORS = (
    "a ~ Normal(0, 1); b[3] ~ Normal(0, 1); u[g] ~ Normal(0, 1); s ~ HalfNormal(1); v[70] ~ Normal(0, 1); "
)


@pytest.mark.parametrize(
    ("likelihood", "rewrite"),
    [
        ("y ~ Normal(a + X @ b - 2 * x, s)", "least squares"),
        ("y ~ Normal((a + b[0] * x) / w + a * s * x * d, w)", "least squares"),
        ("y ~ Normal(a + b[0] * d + b[1] * (1 - d) + b[2] * 0 * x, s)", "least squares"),
        ("y ~ Normal(u[g] + a * d, s)", "least squares"),
        ("y ~ Normal(x / exp(u[g]) + a * w, s)", "least squares"),
        ("y ~ Normal(u[g] * x + b[d] + w, s / sqrt(w))", "least squares"),
        ("y ~ Normal(v[many] + X @ b, s * w)", "least squares"),
        ("y ~ Normal(v[many] + exp(v)[many] * x + u[g] * d, s)", "least squares"),
        ("y ~ Normal(a + sum(X * b, axis=1), exp(u[g]))", "least squares"),
        ("y ~ Normal(a + b[0] * x, exp(v[many]))", "least squares"),
        ("X ~ Normal(b + a * x[:, None], s)", "least squares"),
        ("target += -0.5 * ((y - a - X @ b) / s) ** 2", "least squares"),
        ("target += -sum((y - a - X @ b) ** 2) * exp(a) / (2 * s ** 2)", "least squares"),
        ("y ~ Normal(a, s)", "group"),
        ("y ~ Normal(0, s * w)", "group"),
        ("y ~ Normal(u[g], exp(b[d]))", "group"),
        ("y ~ Normal(v[many], exp(v[many]))", "group"),
        ("y ~ Normal(tanh(a * d + u[g]), s / w)", "group"),
        ("X ~ MvNormal(b, s * eye(3) + 0.2)", "group"),
        ("hit ~ Bernoulli(sigmoid(u[g] + a * d))", "merge rows"),
        ("hit ~ Bernoulli(Phi(u[g] + a * d))", "merge rows"),
        ("count ~ Binomial(20, logit_p=a)", "merge rows"),
        ("count ~ Poisson(exp(u[g] + columns(d, 1, 1 - d) @ b))", "merge rows"),
        ("count ~ Poisson(exp(u[g] + a * d + log(w)))", "merge rows"),
        ("count ~ NegativeBinomial(exp(a + b[0] * d), s)", "merge rows"),
        ("count ~ StudentT(2 + s, a + b[0] * d, s)", "merge rows"),
        ("w ~ Gamma(s, exp(a * d + u[g]))", "merge rows"),
        ("hit ~ OrderedLogistic(u[g] + a * d, [s])", "merge rows"),
        ("hit ~ Bernoulli(sigmoid(a + b[0] * x + b[1] * x * w / 4 + u[g]))", "fuse"),
        ("y ~ StudentT(4, 1 + a - X @ b * w, s)", "fuse"),
        ("y ~ StudentT(4, s * (a * x + w * b[0]) + sum(X * b, axis=1), s)", "fuse"),
    ],
)
def test_rewrite_fires_and_keeps_density_and_gradient(likelihood, rewrite):
    observed = [] if likelihood.startswith("target") else [likelihood.split()[0]]
    on, off = (
        wb.Model(PRIORS + likelihood, DATA, observed=observed, rewrites=r).posterior for r in (True, False)
    )
    assert sum(name.startswith(rewrite) for name in on.fired) == 1
    assert not off.fired
    points = np.random.default_rng(2).normal(size=(5, on.size)) / 2
    for found, expected in zip(
        Tape(on.program).evaluate(points), Tape(off.program).evaluate(points), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-8)


@pytest.mark.parametrize("mean", ["m[0] + 0 * x", "m[d]"])
def test_sufficient_statistics_do_not_cancel_far_from_zero(mean):
    y = 1e9 + DATA["y"]
    model = wb.Model(f"m[2] ~ Flat(); y ~ Normal({mean}, 1)", {"y": y, "x": DATA["x"], "d": DATA["d"]})
    assert model.posterior.fired
    assert model.logp({"m": 1e9}) == pytest.approx(stats.norm.logpdf(y - 1e9).sum(), abs=1e-3)


def test_memory_for_each_chain_does_not_grow_with_the_rows():
    def arena(rows):
        data = {"x": np.linspace(0, 1, rows), "y": np.arange(rows) % 2}
        return wb.Model("a ~ Flat(); y ~ Bernoulli(sigmoid(tanh(a * x)))", data).posterior.program.arena_size

    assert arena(100_000) == arena(1000)


@pytest.mark.parametrize(
    ("factor", "is_checked"),
    [
        ("chol=L, sigma=v", False),
        ("chol=diag(v) @ L", False),
        ("chol=L.T", True),
        ("chol=m[:, None] * L", True),
    ],
)
def test_a_factor_is_checked_at_each_point_unless_it_is_one_by_construction(factor, is_checked):
    text = f"L ~ LKJCholesky(2, 2); v[2] ~ HalfNormal(1); m[2] ~ Normal(0, 1); y ~ MvNormal(m, {factor})"
    posterior = wb.Model(text, {"y": [1.0, 2]}).posterior
    assert any(step.kernel == "where" for step in posterior.program.gradient_steps) == is_checked
    assert np.isinf(Tape(posterior.program).evaluate(-np.ones((1, 5)))[0][0]) == is_checked
