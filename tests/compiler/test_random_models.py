"""Random regressions and hierarchies: the tape must agree with itself, with differences and with PyMC."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cython_kernels.tape.tape import Tape
from tests.compiler.test_pymc import assert_agrees_with_pymc, position_in, quickly  # noqa: F401
from workbench.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Around a vector's width and around one and two tiles.
LENGTHS = [1, 3, 8, 17, 255, 256, 257, 513, 700]

PRIORS = {
    "real": ["Normal(0, 2)", "StudentT(4, m, s)", "Laplace(m, 1)", "Uniform(m - 1, m + s)", "Normal(m, s)"],
    "positive": ["HalfNormal(1)", "Gamma(2, 3)", "LogNormal(0, 1)", "Normal(1, 1, lower=0)", "Beta(2, 2)"],
}

# Each has one value for each row, or one for all. `x` is continuous and `d` has few values.
ROW_TERMS = ["m", "s", "m * x", "a[g]", "a[g] * d", "X @ b", "b[0] * d", "x", "0.5", "u", "b[h]", "W[g, h]"]
ROW_TERMS += ["mean(u)", "cumsum(u) / len(x)", "u[::-1]", "sum(W, axis=1)[g]", "logsumexp(b)"]
TABLE_TERMS = ["b", "u[:, None]", "X", "W[g]", "X * b", "m", "a[g][:, None]", "X @ W[:3]", "x[:, None] * b"]

UNARY = ["tanh({})", "sigmoid({})", "softplus({})", "sin({})", "exp(-({}) ** 2)", "log1p(({}) ** 2)", "-({})"]
UNARY += ["0.3 * ({})", "Phi({})", "({}) / s"]
BINARY = ["{} + {}", "{} + {}", "{} - ({})", "tanh({}) * ({})", "({}) / (1 + ({}) ** 2)"]
BINARY += ["where(m < 0.1, {}, {})"]

# Each with the kind of data that it takes.
LIKELIHOODS = [
    ("Normal({}, s)", "real"),
    ("Normal({}, 1.5)", "real"),
    ("Normal(m, exp(tanh({})))", "real"),
    ("StudentT(2 + s, {}, s)", "real"),
    ("Cauchy({}, s)", "real"),
    ("Logistic({}, s)", "real"),
    ("LogNormal({}, s)", "positive"),
    ("Normal({}, 1 + s, lower=0)", "positive"),
    ("Gamma(1 + s, exp(tanh({})))", "positive"),
    ("Bernoulli(logit_p={})", "binary"),
    ("Binomial(5, sigmoid({}))", "count"),
    ("Poisson(exp(0.1 * ({})))", "count"),
    ("NegativeBinomial(exp(tanh({})), s)", "count"),
]
OUTCOMES = {
    "real": lambda rng, shape: rng.normal(size=shape),
    "positive": lambda rng, shape: rng.gamma(2, size=shape),
    "binary": lambda rng, shape: rng.integers(0, 2, shape).astype(float),
    "count": lambda rng, shape: rng.integers(0, 6, shape).astype(float),
}


def expressions(terms):
    def grown(parts):
        unary = st.builds(str.format, st.sampled_from(UNARY), parts)
        return st.builds(str.format, st.sampled_from(BINARY), parts, parts) | unary

    sums = st.lists(st.sampled_from(terms), min_size=1, max_size=3).map(" + ".join)
    return st.recursive(sums, grown, max_leaves=3)


@st.composite
def models(draw):
    """The text, the data and the names that are observed."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from(LENGTHS))
    groups = draw(st.sampled_from([3, 9]))
    data = {
        "x": rng.normal(size=rows),
        "d": rng.integers(0, 2, rows),
        "g": rng.integers(0, groups, rows),
        "h": rng.integers(0, 3, rows),
        "X": rng.normal(size=(rows, 3)),
    }
    lines = ["m ~ Normal(0, 1)", f"s ~ {draw(st.sampled_from(PRIORS['positive']))}"]
    for left in (f"a[{groups}]", "b[3]", f"W[{groups}, 3]", f"u[{rows}]"):
        lines.append(f"{left} ~ {draw(st.sampled_from(PRIORS['real']))}")
    observed = [f"y{number}" for number in range(draw(st.integers(1, 2)))]
    for name in observed:
        shape, terms = draw(st.sampled_from([((rows,), ROW_TERMS), ((rows, 3), TABLE_TERMS)]))
        form, kind = draw(st.sampled_from(LIKELIHOODS))
        lines.append(f"{name} ~ {form.format(draw(expressions(terms)))}")
        data[name] = OUTCOMES[kind](rng, shape)
        if draw(st.booleans()):
            data[name].flat[1::5] = np.nan
    if draw(st.booleans()):
        lines.append(f"target += {draw(expressions(draw(st.sampled_from([ROW_TERMS, TABLE_TERMS]))))}")
    return "\n".join(lines), data, observed


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@examples(150)
@given(models())
def test_rewrites_change_nothing_and_the_gradient_is_the_slope(drawn):
    text, data, observed = drawn
    plain, rewritten = (Model(text, data, observed=observed, rewrites=flag) for flag in (False, True))
    position, tape = position_in(plain), Tape(plain.posterior.program)
    (density,), (gradient,) = tape.evaluate(position[None])
    scale = 1 + abs(gradient).max()
    (new_density,), (new_gradient,) = Tape(rewritten.posterior.program).evaluate(position[None])
    assert new_density == pytest.approx(density, rel=1e-10)
    assert_allclose(new_gradient, gradient, rtol=1e-8, atol=1e-10 * scale, equal_nan=False)

    steps = 1e-7 * np.random.default_rng(0).normal(size=(4, len(position)))
    above, below = (tape.evaluate(position + sign * steps, with_gradient=False)[0] for sign in (1, -1))
    assert_allclose((above - below) / 2, steps @ gradient, rtol=1e-5, atol=1e-13 * abs(density))


@examples(25)
@given(models())
def test_density_and_gradient_agree_with_pymc(drawn):
    text, data, observed = drawn
    assert_agrees_with_pymc(Model(text, data, observed=observed))


LATENTS = [
    "z[len(x)] ~ Categorical(P[0])",
    "z[len(x)] ~ Bernoulli(logit_p=m * x)",
    "u[g] ~ Categorical(P[1])\nz = u[g]",
    "z[len(x)] ~ MarkovChain(P)",
    "z[len(x)] ~ MarkovChain(P, init=P[2], by=g)",
]


@examples(10)
@given(
    st.sampled_from(LATENTS),
    st.sampled_from(LIKELIHOODS),
    expressions(["b[z]", "b[z] * x", "m * z", "s", "x", "P[z, 0]"]),
    st.integers(0, 99),
)
def test_summed_out_density_and_gradient_agree_with_pymc(latent, likelihood, expression, seed):
    (form, kind), rng = likelihood, np.random.default_rng(seed)
    data = {"x": rng.normal(size=9), "g": rng.integers(0, 3, 9), "y": OUTCOMES[kind](rng, 9)}
    data["y"][rng.integers(9)] = np.nan
    lines = ["m ~ Normal(0, 1)", "s ~ Gamma(2, 3)", "b[3] ~ Normal(0, 1)", "P[3] ~ Dirichlet([2, 3, 4])"]
    model = Model("\n".join([*lines, latent, f"y ~ {form.format(expression)}"]), data, observed=["y"])
    assert model.obstacle is None
    assert_agrees_with_pymc(model)
