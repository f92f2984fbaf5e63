"""Ways of writing one model give one density, at about one cost."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from cython_kernels.tape.tape import Tape
from workbench.compiler.integration import integrate_out

rng = np.random.default_rng(0)
N, G = 400, 30
X, g = rng.normal(size=(N, 3)), rng.permutation(N) % G
DATA = {
    "X": X,
    "x": X[:, 0],
    "G": G,
    "g": g,
    "dummies": np.eye(G)[g],
    "w": rng.uniform(1, 2, N),
    "y": rng.normal(size=N),
    "hit": rng.integers(0, 2, N),
    "count": rng.poisson(2, N),
}
PRIORS = "a ~ Normal(0, 5); b[3] ~ Normal(0, 1); s ~ Gamma(2, 2); t ~ HalfNormal(1); u[G] ~ Normal(0, 1); "

PREDICTORS = [
    "a + X @ b",
    "b @ X.T + a",
    "a + sum(X * b, axis=1)",
    "(X[:, 2] * b[2] + (a + b[0] * x)) - -b[1] * X[:, 1]",
    "columns(1, X) @ concat([a, b])",
    "a + (X @ b[:, None])[:, 0]",
    "a + (X * s) @ b / s",
]
EFFECTS = [
    "a + t * u[g] + b[0] * x",
    "(a + t * u)[g] + x * b[0]",
    "b[0] * x + (u[g] * t + a)",
    "a + dummies @ (t * u) + b[0] * x",
]
SLOPES = ["(a + t * u)[g] * x", "a * x + t * x * u[g]", "x * (a + u[g] * t)"]
SAME = {
    "predictor, logistic": [f"hit ~ Bernoulli(logit_p={each})" for each in PREDICTORS],
    "predictor, Normal": [f"y ~ Normal({each}, s)" for each in PREDICTORS[:-1]],
    "effects, Poisson": [f"count ~ Poisson(exp({each}))" for each in EFFECTS],
    "effects, Normal": [f"y ~ Normal({each}, s)" for each in EFFECTS],
    "slopes, Normal": [f"y ~ Normal({each}, s)" for each in SLOPES],
    "link": [
        "hit ~ Bernoulli(logit_p=a + X @ b)",
        "hit ~ Bernoulli(sigmoid(a + X @ b))",
        "hit ~ Bernoulli(1 / (1 + exp(-a - X @ b)))",
        "hit ~ Binomial(1, exp(a + X @ b) / (1 + exp(a + X @ b)))",
        "hit ~ Bernoulli((1 + exp(-(a + X @ b))) ** -1)",
    ],
    "exposure": [
        "count ~ Poisson(exp(a + X @ b + log(w)))",
        "count ~ Poisson(w * exp(a + X @ b))",
        "count ~ Poisson(exp(a) * exp(b[0] * x) * exp(X[:, 1:] @ b[1:]) * w)",
    ],
    "weights": [
        f"y ~ Normal(a + X @ b, {scale})"
        for scale in (
            "1 / sqrt(s * w)",
            "(s * w) ** -0.5",
            "sqrt(1 / s / w)",
            "exp(-0.5 * log(s) - log(w) / 2)",
        )
    ],
    "scale by row": [
        f"y ~ Normal(X @ b, {scale})"
        for scale in ("exp((a + t * x) / 2)", "sqrt(exp(a + t * x))", "exp(a / 2) / exp(-t * x) ** 0.5")
    ],
}


def posterior_of(likelihood, **options):
    return wb.Model(PRIORS + likelihood, DATA, observed=[likelihood.split()[0]], **options).posterior


@pytest.mark.parametrize("spellings", SAME.values(), ids=SAME)
def test_spellings_have_the_density_as_written_and_like_costs(spellings):
    written = posterior_of(spellings[0], rewrites=False)
    points = np.random.default_rng(1).normal(size=(3, written.size)) / 2
    expected, posteriors = Tape(written.program).evaluate(points), list(map(posterior_of, spellings))
    for posterior in posteriors:
        for found, wanted in zip(Tape(posterior.program).evaluate(points), expected, strict=True):
            assert_allclose(found, wanted, rtol=1e-9, atol=1e-9)
    costs = [(integrate_out(posterior) or posterior).cost for posterior in posteriors]
    assert max(costs) < 1.7 * min(costs)


@pytest.mark.parametrize(
    "expression",
    [
        "log(v * w)",
        "log(w / v)",
        "log(v ** 2)",
        "log(sqrt(v))",
        "sqrt(v ** 2)",
        "sqrt(v) ** 2",
        "log(exp(v[0]) * v[1])",
        "log(sqrt(exp(v[0])) / v[1])",
        "log(1 + exp(v))",
        "1 / (2 / v)",
        "3 / (w * v[0])",
        "v ** -0.5",
        "exp(v) ** v[::-1]",
        "1 - 2 * (3 * (v + 1) + 2)",
        "exp(v) * exp(2 * v) * v * v",
        "exp(v[0]) + 2 * exp(v[1]) + exp(v[2:]) ** 2 + tanh(exp(v[0])) * tanh(exp(v[1]))",
    ],
)
def test_algebra_keeps_the_values_and_where_they_are_defined(expression):
    text, points = f"v[4] ~ Flat(); target += {expression}", np.array([[1, 2, 3, 0.5], [-1, -2, 3, 0.5]])
    (density, gradient), (plain, slope) = (
        Tape(
            wb.Model(text, {"w": [1.0, 2, 3, 4]} if "w" in text else None, rewrites=flag).posterior.program
        ).evaluate(points)
        for flag in (True, False)
    )
    assert_allclose(density, plain, rtol=1e-12)
    assert_allclose(gradient[np.isfinite(plain)], slope[np.isfinite(plain)], rtol=1e-10)


def test_algebra_keeps_the_rounding_under_a_comparison():
    assert wb.Model("v ~ Flat(); target += where(v / 49 < 1, 5, 7)").logp({"v": 49}) == 7


def test_many_scalar_parameters_take_no_more_steps_than_a_few():
    def steps(count):
        lines = [f"s{k} ~ HalfNormal({k + 1})" for k in range(count)]
        lines += [f"m{k} ~ Normal({k}, 1)" for k in range(count)]
        return len(wb.Model("\n".join(lines)).posterior.program.gradient_steps)

    assert steps(12) == steps(1)
