"""Each change that lowering makes: the kernels it leads to, and its density against SciPy's."""

import numpy as np
import pytest
from scipy import special, stats

import workbench as wb
from cython_kernels.tape.code import Loop
from cython_kernels.tape.tape import Tape

PRIORS = "b[3] ~ Flat()\nu[7] ~ Flat()\neta = X @ b\n"
KERNEL = "exp(u[0]) * exp(-0.5 * ((t[:, None] - t) / exp(u[1])) ** 2) + exp(u[2]) * eye(len(t))"


def made_up(rows):
    rng = np.random.default_rng(rows)
    return {
        "X": rng.normal(size=(rows, 3)),
        "x": rng.uniform(0.5, 2, rows),
        "y": rng.normal(size=rows),
        "hit": rng.integers(0, 2, rows),
        "k": rng.integers(0, 4, rows),
        "g": np.r_[np.arange(7), rng.integers(0, 7, rows - 7)],
        "run": np.arange(rows) * 3 // rows,
        "t": np.arange(13.0),
        "f": rng.normal(size=13),
        "Y": rng.integers(0, 2, (rows, 3)),
    }


def kernel_matrix(t, u):
    return np.exp(u[0] - 0.5 * ((t[:, None] - t) / np.exp(u[1])) ** 2) + np.exp(u[2]) * np.eye(len(t))


def categorical(k, logits):
    return special.log_softmax(logits, axis=1)[np.arange(len(k)), k]


# A statement, its log density, the kernels that it must use, and those that it must not.
CASES = {
    "probit": (
        "hit ~ Bernoulli(Phi(eta))",
        lambda hit, eta, **_: special.log_ndtr((2 * hit - 1) * eta),
        "log_Phi",
        "times",
    ),
    "cloglog": (
        "hit ~ Bernoulli(1 - exp(-exp(eta)))",
        lambda hit, eta, **_: np.where(hit, np.log(-np.expm1(-np.exp(eta))), -np.exp(eta)),
        "expm1",
        "where",
    ),
    "sigmoid spelled out": (
        "hit ~ Bernoulli(1 / (1 + exp(-eta)))\nk ~ Binomial(3, exp(eta) / (1 + exp(eta)))",
        lambda hit, k, eta, **_: stats.binom.logpmf([hit, k], [[1], [3]], special.expit(eta)),
        "binomial_logit",
        "divide",
    ),
    "exposure": (
        "k ~ Poisson(x * exp(eta))",
        lambda k, x, eta, **_: stats.poisson.logpmf(k, x * np.exp(eta)),
        "poisson_log",
        "log",
    ),
    "gamma": (
        "x ~ Gamma(exp(u[0]), exp(u[0]) / exp(eta))",
        lambda x, u, eta, **_: stats.gamma.logpdf(x, np.exp(u[0]), scale=np.exp(eta - u[0])),
        "exp",
        "divide",
    ),
    "negative binomial": (
        "k ~ NegativeBinomial(exp(eta), exp(u[0]))",
        lambda k, u, eta, **_: stats.nbinom.logpmf(k, np.exp(u[0]), special.expit(u[0] - eta)),
        "log_rising",
        "take",
    ),
    "ordered": (
        "k ~ OrderedLogistic(eta, cumsum(exp(u[:3])))",
        lambda k, u, eta, **_: np.log(
            np.diff(special.expit(np.r_[-np.inf, np.exp(u[:3]).cumsum(), np.inf] - eta[:, None]))
        )[np.arange(len(k)), k],
        "bernoulli_logit",
        "softplus",
    ),
    "softmax": (
        "k ~ Categorical(logit_p=u[:4] + X @ stack([b, u[:3], u[2:5], u[4:]], axis=1))",
        lambda k, X, b, u, **_: categorical(k, u[:4] + X @ np.stack([b, u[:3], u[2:5], u[4:]], 1)),
        "mixture",
        "logsumexp matmul",
    ),
    "softmax of columns": (
        "k ~ Categorical(softmax(columns(0, eta, u[0] * x, u[1]), axis=1))",
        lambda k, x, u, eta, **_: categorical(k, np.stack([0 * x, eta, u[0] * x, u[1] + 0 * x], 1)),
        "mixture",
        "logsumexp take",
    ),
    "censoring": (
        "target += where(hit == 1, log(Phi(eta - y)), -softplus(eta * y))",
        lambda hit, y, eta, **_: np.where(hit, special.log_ndtr(eta - y), special.log_expit(-eta * y)),
        "log_Phi",
        "where",
    ),
    "own variance": (
        "y ~ Normal(eta, sqrt(exp(u[0]) + exp(u[1]) * x))",
        lambda y, x, u, eta, **_: stats.norm.logpdf(y, eta, np.sqrt(np.exp(u[0]) + np.exp(u[1]) * x)),
        "normal_variance",
        "sqrt log",
    ),
    "own scale": (
        "y ~ Normal(u[0], softplus(eta))",
        lambda y, u, eta, **_: stats.norm.logpdf(y, u[0], np.logaddexp(0, eta)),
        "normal_variance",
        "divide log",
    ),
    "log scale": (
        "y ~ Normal(u[0], exp(eta / 2))",
        lambda y, u, eta, **_: stats.norm.logpdf(y, u[0], np.exp(eta / 2)),
        "normal",
        "divide",
    ),
    "crossed effects": (
        "target += sin(eta + u[g] - b[run] + u[run] * x) + cos(y + u[k]) + tanh(u[0] - u[hit] * y)",
        lambda g, run, k, hit, x, y, b, u, eta, **_: (
            np.sin(eta + u[g] - b[run] + u[run] * x) + np.cos(y + u[k]) + np.tanh(u[0] - u[hit] * y)
        ),
        "take",
        "subtract multiply_add",
    ),
    "an effect added to what is used again": (
        "m = eta * eta\ntarget += sin(m + u[g]) * m + cos(exp(eta) + b[run])",
        lambda g, run, b, u, eta, **_: np.sin(eta**2 + u[g]) * eta**2 + np.cos(np.exp(eta) + b[run]),
        "take identity",
        "add",
    ),
    "guessing": (
        "hit ~ Bernoulli(0.2 + u[0] ** 2 / 10 + 0.7 * sigmoid(eta))",
        lambda hit, u, eta, **_: stats.bernoulli.logpmf(hit, 0.2 + u[0] ** 2 / 10 + 0.7 * special.expit(eta)),
        "barrier log",
        "less_equal log1p take",
    ),
    "short rows": (
        "Y ~ Bernoulli(Phi(b * (eta[:, None] - u[:3])))",
        lambda Y, b, u, eta, **_: special.log_ndtr((2 * Y - 1) * b * (eta[:, None] - u[:3])),
        "log_Phi scaled_difference",
        "take",
    ),
    "mixture of Normals": (
        "z[len(y)] ~ Categorical(softmax(b))\ny ~ Normal(u[z], exp(u[3 + z]))",
        lambda y, b, u, **_: np.log(stats.norm.pdf(y[:, None], u[:3], np.exp(u[3:6])) @ special.softmax(b)),
        "mixture",
        "normal",
    ),
    "mixture of two Normals": (
        "z[len(y)] ~ Categorical(softmax(b[:2]))\ny ~ Normal(u[z], exp(u[3 + z]))",
        lambda y, b, u, **_: np.log(
            stats.norm.pdf(y[:, None], u[:2], np.exp(u[3:5])) @ special.softmax(b[:2])
        ),
        "mixture",
        "normal",
    ),
    "Gaussian process": (
        f"f ~ MvNormal(b[0], {KERNEL})",
        lambda f, t, b, u, **_: stats.multivariate_normal.logpdf(f - b[0], cov=kernel_matrix(t, u)),
        "packed_cholesky take",
        "cholesky",
    ),
}


def kernels(program):
    bodies = (step.body if isinstance(step, Loop) else [step] for step in program.gradient_steps)
    return {instruction.kernel for body in bodies for instruction in body}


@pytest.mark.parametrize("rows", [90, 700])
@pytest.mark.parametrize("name", CASES)
def test_a_fused_density_and_its_gradient_are_scipys(name, rows):
    statement, reference, used, unused = CASES[name]
    data = made_up(rows)
    program = wb.Model(PRIORS + statement, data, rewrites=False).posterior.program
    assert set(used.split()) <= kernels(program)
    assert not set(unused.split()) & kernels(program)

    def expected(point):
        return np.sum(reference(**data, b=point[:3], u=point[3:], eta=data["X"] @ point[:3]))

    point, tape = np.random.default_rng(1).normal(0, 0.5, 10), Tape(program)
    tape.evaluate(np.full((1, 10), np.nan))
    (value,), (gradient,) = tape.evaluate(point[None])
    assert value == pytest.approx(expected(point), rel=1e-11)
    assert tape.evaluate(point[None], with_gradient=False)[0][0] == pytest.approx(value, rel=1e-13)
    slopes = [(expected(point + step) - expected(point - step)) / 2e-6 for step in 1e-6 * np.eye(10)]
    np.testing.assert_allclose(gradient, slopes, rtol=1e-6, atol=1e-5)


def test_a_matrix_that_is_not_symmetric_is_still_rejected():
    text = f"{PRIORS}f ~ MvNormal(b[0], {KERNEL} + 0.01 * u[3] * (t[:, None] - t))"
    model = wb.Model(text, made_up(20))
    assert model.logp({"b": 0, "u": 1}) == -np.inf
    assert model.logp({"b": 0, "u": 0}) > -np.inf


@pytest.mark.parametrize(
    ("statement", "inside", "outside"),
    [
        ("hit ~ Bernoulli(a * x / 2)", [1e-300, 0.99], [-1e-300, 1.01, np.nan]),
        ("y ~ Laplace(0, a * x)", [1e-300, 1e300], [0, -1, np.inf]),
        ("none ~ Poisson(a * x)", [0, 1e300], [-1e-300, np.inf]),
    ],
)
def test_a_long_argument_is_still_held_to_its_domain(statement, inside, outside):
    data = made_up(70) | {"x": np.linspace(0.5, 2, 70), "none": np.zeros(70)}
    program = wb.Model(f"a ~ Flat()\n{statement}", data).posterior.program
    assert "barrier" in kernels(program)
    values = Tape(program).evaluate(np.array([*inside, *outside])[:, None])[0]
    assert (values > -np.inf).tolist() == [True] * len(inside) + [False] * len(outside)


def test_a_quotient_under_a_comparison_keeps_its_rounding():
    model = wb.Model("a ~ Flat()\ntarget += x * (x / a >= 1)", {"x": np.full(40, 49.0)})
    assert model.logp({"a": 49}) == 40 * 49


@pytest.mark.parametrize("link", ["Phi(a * x)", "1 - exp(-exp(a * x))", "1 / (1 + exp(-a * x))"])
def test_a_link_is_finite_far_into_its_tails(link):
    data = {"x": np.linspace(1, 2, 80), "y": np.arange(80) % 2}
    tape = Tape(wb.Model(f"a ~ Flat()\ny ~ Bernoulli({link})", data).posterior.program)
    values, gradients = tape.evaluate(np.array([[-300.0], [300.0]]))
    assert np.isfinite(values).all()
    assert gradients[0, 0] > 0 > gradients[1, 0]
