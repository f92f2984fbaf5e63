"""Integrated models against SciPy, and against the model as written, which is quadratic in its effects."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from cython_kernels.tape.tape import Tape
from workbench.compiler.functions import Function
from workbench.compiler.integration import integrate_out
from workbench.compiler.rewrites.noncentre import Centring
from workbench.compiler.transforms import transform_for


def made_up(seed, rows=90, groups=14):
    rng = np.random.default_rng(seed)
    g = np.concatenate([np.arange(groups), rng.integers(0, groups, rows - groups)])
    sites = np.linspace(0, 3, groups)
    y = rng.normal(size=rows) + rng.normal(size=groups)[g]
    return {
        "G": groups,
        "g": g,
        "h": rng.integers(0, 4, rows),
        "outer": np.arange(groups) // 3,
        "level": rng.normal(size=groups),
        "x": rng.normal(size=rows),
        "d": rng.integers(0, 2, rows) * (g % 3 > 0),
        "w": rng.uniform(0.5, 2, rows),
        "X": rng.normal(size=(rows, 3)),
        "B": rng.normal(size=(rows, groups)),
        "D": (sites[:, None] - sites) ** 2,
        "y": y,
        "size": np.exp(y),
        "gappy": np.where((rng.random(rows) < 0.2) | (g == 2), np.nan, y),
        "effect": rng.normal(size=groups),
        "error": rng.uniform(0.5, 2, groups),
        "panel": rng.normal(size=(60, 4)),
        "time": np.arange(4.0),
        "hit": rng.integers(0, 2, rows),
    }


PRIORS = "m ~ Normal(0, 2); t ~ HalfNormal(1); r ~ HalfNormal(1); s ~ HalfNormal(1); b[3] ~ Normal(0, 1); "
CENTRED = "a[G] ~ Normal(m, t); "
CORRELATED = "L ~ LKJCholesky(2, 2); v[2] ~ HalfNormal(1); "
KERNEL = "K = t ** 2 * exp(-D / r) + 0.01 * eye(G); "

MODELS = {
    "known errors": (CENTRED + "effect ~ Normal(a, error)", "a"),
    "non-centred": ("z[G] ~ Normal(0, 1); a = m + t * z; effect ~ Normal(a, sqrt(error ** 2 + s))", "z"),
    "a stationary series": ("k ~ Uniform(-1, 1); e[G] ~ Normal(0, 1);"
                            "a = m + recur(k, t * e[1:], t * e[0] / sqrt(1 - k ** 2));"
                            "gappy ~ Normal(a[g] + b[0] * x, s)", "e"),
    "a series from a start": ("e[G - 1] ~ Normal(0, t); a = recur(tanh(b[0]), b[1] + e * error[1:], m);"
                              "effect ~ Normal(r * a, s); y ~ Normal(a[g], w)", "e"),
    "few groups": ("v ~ Normal(0, 50); a[4] ~ Normal(v, t); y ~ Normal(a[h] + b[0] * x, s)", "v a"),
    "few groups, narrow prior": ("v ~ Normal(0, 0.01); a[4] ~ Normal(v, t); y ~ Normal(a[h], s)", "a"),
    "intercepts": (CENTRED + "y ~ Normal(a[g], s)", "a"),
    "fixed effects": (CENTRED + "y ~ Normal(a[g] + X @ b - 2 * x, s / sqrt(w))", "a"),
    "group predictor": ("a[G] ~ Normal(m + b[0] * level, t * error); y ~ Normal(a[g] + b[1] * d, s)", "a"),
    "slopes": (CENTRED + "c[G] ~ Normal(b[0], r); y ~ Normal(a[g] + c[g] * d, s)", "a c"),
    "slopes alone": ("c[G] ~ Normal(m, r); y ~ Normal(b[0] + d * c[g] * x, w)", "c"),
    "either slope": (CENTRED + "c[G] ~ Normal(0, r); y ~ Normal(where(d, a[g], c[g]), s)", "a c"),
    "table of effects": ("A[G, 3] ~ Normal(b, [t, r, 1]); y ~ Normal(sum(A[g] * X, axis=1), s)", "A"),
    "scale per group": (CENTRED + "e[G] ~ HalfNormal(1); y ~ Normal(a[g] + X @ b, e[g] * w)", "a"),
    "scale per row": (CENTRED + "c[G] ~ Normal(0, r); y ~ Normal(a[g] + c[g] * x, s * exp(b[0] * x))", "a c"),
    "curve": (CENTRED + "y ~ Normal(a[g] * exp(-r * w) + tanh(b[0] * x), s)", "a"),
    "log-normal": (CENTRED + "size ~ LogNormal(a[g] + b[0] * x, s)", "a"),
    "missing outcomes": (CENTRED + "c[G] ~ Normal(0, r); gappy ~ Normal(a[g] + c[g] * x, s)", "a c"),
    "two outcomes": (CENTRED + "y ~ Normal(a[g], s); effect ~ Normal(r * a, error)", "a"),
    "balanced": ("a[60] ~ Normal(m, t); c[60] ~ Normal(b[0], r);"
                 "panel ~ Normal(a[:, None] + c[:, None] * time, s)", "a c"),
    "correlated": (CORRELATED + "A[G] ~ MvNormal(b[:2], chol=L, sigma=v);"
                   "y ~ Normal(A[g, 0] + A[g, 1] * x, s)", "A"),
    "correlated, non-centred": (CORRELATED + "z[G, 2] ~ Normal(0, 1); A = (z @ L.T) * v;"
                                "y ~ Normal(m + A[g, 0] + (b[0] + A[g, 1]) * x, s)", "z"),
    "nested": ("c[5] ~ Normal(m, r); a[G] ~ Normal(c[outer], t); y ~ Normal(a[g] + b[0] * x, s)", "c a"),
    "nested, additive": (CENTRED + "c[5] ~ Normal(0, r); y ~ Normal(a[g] + c[outer][g] * x, s)", "a c"),
    "crossed": (CENTRED + "c[4] ~ Normal(0, r); y ~ Normal(a[g] + c[h], s)", "m a c"),
    "basis": ("a[G] ~ Normal(0, t); y ~ Normal(m + B @ a + X @ b, s * w)", "a"),
    "more effects than rows": ("a[len(y)] ~ Normal(0, t); effect ~ Normal(m + a @ B, s)", "a"),
    "random walk": ("z[G] ~ Normal(0, 1); a = m + t * cumsum(z); y ~ Normal(a[g], s)", "z"),
    "process": (KERNEL + "f ~ MvNormal(m * level, K); effect ~ Normal(f, s * error)", "f"),
    "process, non-centred": (KERNEL + "z[G] ~ Normal(0, 1); f = cholesky(K) @ z;"
                             "effect ~ Normal(m + b[0] * f[::-1] * error, s)", "z"),
    "two processes": (KERNEL + "f ~ MvNormal(0, K); k ~ MvNormal(0, exp(-s * sqrt(D)));"
                      "effect ~ Normal(f + k * level, error)", "f k"),
    "by a mixture": (CENTRED + "y ~ Normal(a[g], s); k[G] ~ Bernoulli(0.3); effect ~ Normal(m * k, r)", "a"),
    "walk": ("a[G] ~ RandomWalk(t, drift=m, init=Normal(1, r)); effect ~ Normal(a, s * error)", "a"),
    "walk, many rows": ("a[G] ~ RandomWalk(t, init=m); gappy ~ Normal(a[g] + X @ b, s)", "a"),
    "walks of slopes": ("a[4, G] ~ RandomWalk(t, init=0); y ~ Normal(r * a[h, g] * x, s * exp(m * x))", "a"),
    "walk, two outcomes": ("a[G] ~ RandomWalk(t, init=0); y ~ Normal(a[g], s); effect ~ Normal(-a, r)", "a"),
    "zero sum": ("a[G] ~ ZeroSumNormal(t); y ~ Normal(m + a[g] - a[h], s)", "a"),
    "horseshoe": ("e[G] ~ HalfCauchy(1); a ~ Normal(m, t * e); y ~ Normal(B @ a + b[0] * x, s * w)", "a"),
    "moving columns": ("e[G] ~ Normal(0, 1); a[G] ~ Normal(0, t);"
                       "y ~ Normal(m + tanh(x[:, None] * e + level) @ a, s * w)", "a"),
}  # fmt: skip


def build(text, data, **options):
    observed = re.findall(r"\b(y|size|gappy|effect|panel|hit) ~", text)
    return wb.Model(PRIORS + text, data, observed=observed, **options)


def conditional_of(written, reduced, point):
    """The log marginal density, and the effects' mean and covariance, by Laplace's method: here exact."""
    position, tape = np.zeros(written.size), Tape(written.program)
    for name, block in reduced.blocks.items():
        position[written.blocks[name]] = point[block]
    places = np.concatenate([np.arange(written.size)[written.blocks[v.name]] for v in reduced.integrated])
    gradients = tape.evaluate(position + np.vstack([0 * position, np.eye(written.size)[places]]))[1][
        :, places
    ]
    covariance = np.linalg.inv(gradients[0] - gradients[1:])
    position[places] = covariance @ gradients[0]
    peak = tape.evaluate(position[None])[0][0]
    return peak + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2, position[places], covariance


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    (text, names), seed = MODELS[request.param], list(MODELS).index(request.param)
    with patch("workbench.compiler.integration.posterior._effort", return_value=1):
        reduced = integrate_out(build(text, made_up(seed)).posterior)
    assert reduced is not None
    assert [variable.name for variable in reduced.integrated] == names.split()
    point = np.random.default_rng(seed).normal(size=reduced.size) / 2
    return (
        reduced,
        point,
        conditional_of(build(text, made_up(seed), rewrites=False).posterior, reduced, point),
    )


def test_marginal_density_is_the_integral(case):
    reduced, point, (expected, _, _) = case
    assert Tape(reduced.program).evaluate(point[None])[0][0] == pytest.approx(expected, rel=1e-10)


def test_gradient_is_the_slope(case):
    reduced, point, _ = case
    tape, steps = Tape(reduced.program), 1e-6 * np.eye(reduced.size)
    above, below = (tape.evaluate(point + sign * steps, with_gradient=False)[0] for sign in (1, -1))
    assert_allclose(tape.evaluate(point[None])[1][0], (above - below) / 2e-6, rtol=1e-6, atol=1e-6)


def test_effects_are_drawn_from_their_conditional(case):
    reduced, point, (_, mean, covariance) = case
    count, function = 20_000, reduced.function([variable.node for variable in reduced.integrated])
    draws = function.flat(np.tile(point, (count, 1)), np.random.SFC64(0))
    if draws.shape[1] > len(mean):
        (effect,) = reduced.integrated
        free = transform_for(effect.law, effect.node.shape).unconstrain(effect.node)
        draws = Function([effect.node], [free]).flat(draws)
    white = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    errors = (white @ white.T / count - np.eye(len(mean))) / np.sqrt(1 + np.eye(len(mean)))
    assert max(abs(white.mean(axis=1)).max(), abs(errors).max()) < 5.5 / np.sqrt(count)


@pytest.mark.parametrize("seed", range(12))
def test_marginal_of_a_random_mixed_model_is_scipys_multivariate_normal(seed):
    rng = np.random.default_rng(seed)
    groups, count = int(rng.choice([3, 9, 70, 300])), int(rng.integers(1, 4))
    data = made_up(seed, groups + int(rng.choice([0, 5, 300])), groups)
    names = rng.choice(["1", "x", "d", "w"], count, replace=False)
    scales, means = rng.uniform(0.3, 2, count + 1), rng.normal(size=count)
    text = f"v[{count + 1}] ~ Flat(lower=0); m[{count}] ~ Flat();"
    text += "".join(f"a{k}[G] ~ Normal(m[{k}], v[{k}]);" for k in range(count))
    text += f"y ~ Normal({' + '.join(f'a{k}[g] * {name}' for k, name in enumerate(names))}, v[{count}] * w)"
    reduced = integrate_out(wb.Model(text, data, observed=["y"]).posterior)
    assert reduced.size == 2 * count + 1

    columns = np.column_stack([data.get(name, np.ones(len(data["y"]))) for name in names])
    covariance = (columns * scales[:-1] ** 2) @ columns.T * (data["g"] == data["g"][:, None])
    covariance += np.diag((scales[-1] * data["w"]) ** 2)
    expected = stats.multivariate_normal(columns @ means, covariance).logpdf(data["y"]) + np.log(scales).sum()
    found = Tape(reduced.program).evaluate(np.concatenate([np.log(scales), means])[None])[0][0]
    assert found == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "text",
    [
        "a[G] ~ Normal(m, t, lower=0); y ~ Normal(a[g], s)",
        "a[G] ~ Normal(m, t, ordered=True); y ~ Normal(a[g], s)",
        "a[G] ~ StudentT(4, m, t); y ~ Normal(a[g], s)",
        CENTRED + "y ~ StudentT(4, a[g], s)",
        CENTRED + "y ~ Normal(a[g], s, lower=-20)",
        CENTRED + "y ~ Normal(tanh(a[g]), s)",
        CENTRED + "y ~ Normal(a[g] * a[h], s)",
        CENTRED + "y ~ Normal(x / a[g], s)",
        CENTRED + "y ~ Normal(where(a[g] > 0, a[g], 0), s)",
        CENTRED + "y ~ Normal(a[g], exp(a[h]))",
        CENTRED + "y ~ Normal(a[g], s); hit ~ Bernoulli(logit_p=a[g])",
        CENTRED + "y ~ Normal(a[g], s); target += -sum(a) ** 2",
        CENTRED + "y ~ Normal(a[g], s); c ~ Flat(lower=a[0], upper=100)",
        CENTRED + "k[len(y)] ~ Bernoulli(0.5); y ~ Normal(a[g] + k, s)",
        CENTRED + "k ~ Poisson(3); y ~ Normal(a[g], s + k)",
        "y ~ Normal(m + X @ b, s)",
    ],
)
def test_what_is_not_a_normal_effect_under_normal_noise_is_left(text):
    assert integrate_out(build(text, made_up(0)).posterior) is None


@pytest.mark.parametrize(("rows", "is_integrated"), [(200, True), (20_000, False)])
def test_coefficients_of_known_scale_are_integrated_unless_the_rows_are_many(rows, is_integrated):
    posterior = build("c[G] ~ Normal(0, 3); y ~ Normal(B @ c, s)", made_up(0, rows, 20)).posterior
    assert (integrate_out(posterior) is not None) == is_integrated


def test_nothing_is_integrated_without_rewrites():
    assert integrate_out(build(MODELS["intercepts"][0], made_up(0), rewrites=False).posterior) is None


def test_a_scale_that_is_not_positive_is_still_rejected():
    reduced = integrate_out(build("a[G] ~ Normal(0, m); y ~ Normal(a[g], b[0])", made_up(0)).posterior)
    points = np.ones((3, reduced.size))
    points[1, reduced.blocks["m"]] = points[2, reduced.blocks["b"]] = -1
    assert np.isfinite(Tape(reduced.program).evaluate(points)[0]).tolist() == [True, False, False]


def test_a_kernel_that_is_not_positive_definite_is_still_rejected():
    text = "f ~ MvNormal(0, exp(-D) + m * eye(G)); effect ~ Normal(f, 3)"
    reduced = integrate_out(build(text, made_up(0)).posterior)
    points = np.full((2, reduced.size), [[0.1], [-0.1]])
    assert np.isfinite(Tape(reduced.program).evaluate(points)[0]).tolist() == [True, False]


def test_named_values_follow_the_drawn_effects():
    model = build(MODELS["non-centred"][0], made_up(0))
    reduced, nodes = integrate_out(model.posterior), {v.name: v.node for v in model.graph.parameters}
    function = reduced.function([model.graph.named["a"].node, nodes["m"], nodes["t"], nodes["z"]])
    a, m, t, z = function(np.ones((3, reduced.size)), np.random.SFC64(0))
    assert_allclose(a, m[:, None] + t[:, None] * z)
    assert (z[0] != z[1]).all()


def test_a_crossed_factor_that_is_too_dear_remains_and_can_be_non_centred():
    reduced = integrate_out(build(MODELS["crossed"][0], made_up(0, 900, 80)).posterior)
    assert [variable.name for variable in reduced.integrated] == ["a"]
    recentred = reduced.recentred({"c": Centring(np.zeros(4), np.zeros(4))})
    assert recentred.integrated == reduced.integrated
    point = np.random.default_rng(0).normal(size=(1, reduced.size))
    centred = reduced.unconstrain.flat(recentred.function([v.node for v in reduced.variables]).flat(point))
    expected = Tape(reduced.program).evaluate(centred)[0] + 4 * point[0, reduced.blocks["r"]]
    assert_allclose(Tape(recentred.program).evaluate(point)[0], expected)


def test_integration_does_not_cancel_far_from_zero():
    text, data = "m ~ Flat(); a[G] ~ Normal(m, 1); s ~ HalfNormal(1); y ~ Normal(a[g], s)", made_up(0, 90, 20)
    near, far = (
        Tape(integrate_out(wb.Model(text, data | {"y": data["y"] + shift}).posterior).program).evaluate(
            np.array([[shift, 0.0]])
        )[0]
        for shift in (0, 1e9)
    )
    assert_allclose(far, near, atol=1e-4)


def test_a_gradient_of_balanced_groups_costs_the_same_however_many_they_are():
    def cost(groups):
        panel = np.random.default_rng(0).normal(size=(groups, 4))
        text = MODELS["balanced"][0].replace("60", str(groups))
        return integrate_out(build(text, made_up(0) | {"panel": panel}).posterior).cost

    assert cost(5000) == cost(50)
