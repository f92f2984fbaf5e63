import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from cython_kernels.tape.tape import Tape
from workbench.compiler.rewrites.noncentre import Centring
from workbench.samplers.centring import recentre
from workbench.samplers.recipe import Stage

rng = np.random.default_rng(0)
DATA = {"g": np.arange(12) % 3, "h": np.arange(12) // 6, "x": rng.normal(size=12), "y": rng.normal(size=12)}
SCALES = "m ~ Normal(0, 1); s ~ HalfNormal(1); v[2] ~ HalfNormal(1); L ~ LKJCholesky(2, 2); "
FAMILIES = ["Normal(", "LogNormal(", "StudentT(2 + s, ", "Cauchy(", "Laplace(", "Logistic("]

# Each with the mean of the outcome. The scales are declared where the `@` stands.
EFFECTS = [
    *((f"@ e[3] ~ {family}m, s)", "e[g]") for family in FAMILIES),
    ("@ e ~ Normal(m, s)", "e"),
    ("@ e[2, 3] ~ ZeroSumNormal(v)", "e[0, g] + e[1, g] * x"),
    ("@ e[3, 2] ~ Normal(m, v)", "e[g, 0] + e[g, 1] * x"),
    ("@ e[3] ~ MvNormal(m, chol=L, sigma=v)", "e[g, 0] + e[g, 1] * x"),
    ("@ e ~ MvNormal(x, s * eye(12) + 1)", "e"),
    ("e[3] ~ Normal(0, 1); @ a = m + s * e", "a[g]"),
    ("e[3] ~ Normal(0, 1); @ k[3] ~ HalfCauchy(1); a = s * e * sqrt(k)", "a[g]"),
    ("e[3] ~ StudentT(4, 0, 1); @ a = (e[::-1] - s) * m", "a[g]"),
    ("e[3] ~ Normal(0, 1); @ a = m", "a + s * e[g]"),
    ("e[3, 2] ~ Normal(0, 1); @ a = m + (e @ L.T) * v", "a[g, 0] + a[g, 1] * x"),
    ("e[2, 3] ~ Normal(0, 1); @ a = (diag(v) @ L @ e).T", "a[g, 0] + a[g, 1] * x"),
    ("e[3] ~ Normal(0, 1); @ a = s * e; c[3] ~ Normal(a, v[0])", "c[g]"),
]


def posterior_of(effect, mean):
    text = f"{effect.replace('@', SCALES, 1)}; y ~ Cauchy({mean}, 1)"
    return wb.Model(text, DATA, observed=["y"]).posterior


@pytest.mark.parametrize(("effect", "mean"), EFFECTS)
@pytest.mark.parametrize("precisions", [[0.0], [0, 0.4, 9, 2], [np.inf]])
def test_centring_is_a_change_of_variables(effect, mean, precisions):
    assert_is_a_change_of_variables(effect, mean, precisions)


@pytest.mark.parametrize("shape", ["1", "2", "7", "12", "2, 5"])
@pytest.mark.parametrize("precisions", [[0.0], [0, 0.4, 9, 2]])
def test_centring_a_walk_is_a_change_of_variables(shape, precisions):
    assert_is_a_change_of_variables(f"@ e[{shape}] ~ RandomWalk(s, drift=m, init=1)", "sum(e)", precisions)


def test_a_walk_under_its_own_normal_data_is_standard_at_any_scale():
    written = wb.Model(
        "s ~ HalfNormal(1); e[12] ~ RandomWalk(s, drift=1); y ~ Normal(e, exp(x))", DATA
    ).posterior
    precisions = np.exp(-2 * DATA["x"])
    moved = written.recentred({"e": Centring(precisions, precisions * DATA["y"])})
    points = np.column_stack([[-6, 0, 6], np.random.default_rng(5).normal(size=(3, 12))])
    assert_allclose(Tape(moved.program).evaluate(points)[1][:, 1:], -points[:, 1:], atol=1e-7)


GAIN = "@ k ~ Uniform(-1, 1); "
# Each with the series that the data sees.
RECURSIONS = [
    (GAIN + "e[12] ~ Normal(0, 1)", "m + recur(k, s * e[1:], s * e[0] / sqrt(1 - k ** 2))"),
    (GAIN + "e[12] ~ Normal(0, 1)", "x - s * recur(k, e[1:], e[0])"),
    (GAIN + "e[11] ~ Normal(0, s)", "recur(k, m + e * exp(x[1:]), v[0])"),
    (GAIN + "e[12] ~ Normal(0, 1)", "(m + cumsum(s * e)) * 2"),
]


@pytest.mark.parametrize(("effect", "series"), RECURSIONS)
def test_centring_the_shocks_of_a_series_is_a_change_of_variables(effect, series):
    assert posterior_of(effect, series).hierarchies["e"].gain
    assert_is_a_change_of_variables(effect, series, [0, 0.4, 9, 2], [0.5])


@pytest.mark.parametrize(("effect", "series"), RECURSIONS)
def test_the_pilot_makes_the_shocks_of_a_series_with_normal_data_standard(effect, series):
    written = wb.Model(f"{effect.replace('@', SCALES)}; y ~ Normal({series}, 0.1 * exp(x))", DATA).posterior
    generator = np.random.default_rng(8)
    moved = recentre(Stage(written, np.full((1, written.size), 0.1)), generator).posterior
    points, block = generator.normal(size=(20, moved.size)), moved.blocks["e"]
    assert_allclose(Tape(moved.program).evaluate(points)[1][:, block], -points[:, block], atol=1e-4)


@pytest.mark.parametrize(
    "series",
    [
        "recur(k, e[1:], e[0]) + e",
        "recur(k, e[1:] * e[:-1], 0)",
        "recur(k, e[:-1], e[11])",
        "recur(k * tanh(e[0]), e[1:], 0)",
        "recur(k * tanh(x[1:]), e[1:], e[0])",
        "recur(k, e[1:] * h[1:], e[0])",
        "recur(k, e[1:] * (1 - exp(-s * h[1:])), e[0])",
        "cumsum(where(h > 0, s, 0) * e)",
        "cumsum(maximum(k, 0) * e)",
        "cumsum(recur(k, e[1:], e[0]))",
    ],
)
def test_shocks_that_are_not_the_steps_of_one_series_seen_row_by_row_are_left_as_written(series):
    assert "e" not in posterior_of(GAIN + "e[12] ~ Normal(0, 1)", series).hierarchies


def test_a_factor_that_can_switch_a_series_off_is_no_part_of_the_scale_of_its_steps():
    written = posterior_of(GAIN + "e[12] ~ Normal(0, 1)", "(m > 0) * recur(k, e[1:], e[0])")
    moved = written.recentred({"e": Centring(np.ones(12), np.ones(12))})
    assert np.isfinite(Tape(moved.program).evaluate(np.full((1, moved.size), -0.5))[0]).all()


def test_only_a_scalar_that_does_nothing_but_shift_a_series_follows_its_persistence():
    effect, series = GAIN + "e[12] ~ Normal(0, 1)", "recur(k, s * e[1:], e[0])"
    assert posterior_of(effect, f"m + {series}").hierarchies["m"].multiplier
    for mean in (f"m * x + {series}", f"tanh(m + {series}) + m", "m + cumsum(e)"):
        assert "m" not in posterior_of(effect, mean).hierarchies


A = "k[3] ~ Normal(1, 1); "
# Each with its multiplier.
MULTIPLIED = [
    (f"@ {A} e[3] ~ Normal(m, s)", "k[g] * (x - e[g])", "k"),
    (f"@ e[3] ~ Laplace(0, 2); {A}", "m + exp(k[g]) * x * e[g] / s", "exp(k) / s"),
    (f"@ {A} e[3] ~ StudentT(4, 0, 1)", "(k[:, None] * (x - e[:, None]))[g, arange(12)]", "k"),
    (f"e[3] ~ Normal(0, 1); @ {A} a = m + s * e", "k[::-1][g] * (x - a[g])", "k[::-1]"),
    (f"@ {A} e[3] ~ Normal(0, 2)", "s * (k[g] + x) * (e[g] - 1)", "s"),
]


@pytest.mark.parametrize(("effect", "mean", "multiplier"), MULTIPLIED)
def test_following_a_multiplier_is_a_change_of_variables(effect, mean, multiplier):
    effect = f"{effect.strip('; ')}; expected = {multiplier}"
    written = posterior_of(effect, mean)
    nodes = [written.hierarchies["e"].multiplier, written.graph.named["expected"].node]
    assert_allclose(*written.function(nodes)(np.random.default_rng(7).normal(size=(2, written.size))))
    assert_is_a_change_of_variables(effect, mean, [0, 0.4, 9, 2], [1.5, -0.3])
    assert_is_a_change_of_variables(effect, mean, [0, 0.4, 9, 2], [1.5, -0.3], [0.5, np.inf, 2])


@pytest.mark.parametrize(
    ("effect", "mean"),
    [
        (f"@ {A} e[2] ~ Normal(0, 2)", "k[g] * e[h]"),
        (f"@ {A} e[3] ~ Normal(0, 2)", "k[g] * tanh(e[g])"),
        (f"@ {A} e[3] ~ Normal(0, 2)", "k[g] / e[g]"),
        ("@ e[2] ~ Normal(0, 1)", "columns(x, g) @ (s * e)"),
        (f"@ {A} e[3] ~ Normal(0, 2)", "where(k[g] > 0, sqrt(k[g]) * e[g], 0)"),
        ("@ e[3] ~ Normal(0, 2); z ~ Bernoulli(0.5)", "(1 + z) * e[g]"),
    ],
)
def test_an_effect_with_no_one_multiplier_that_is_always_known_follows_none(effect, mean):
    assert "e" not in posterior_of(effect, mean).hierarchies


def test_of_two_effects_that_multiply_each_other_only_one_follows():
    hierarchies = posterior_of(f"@ e[3] ~ Normal(0, s); {A} c = k * e", "c[g]").hierarchies
    assert [name for name, each in hierarchies.items() if each.multiplier] == ["e"]


def test_the_pilot_makes_a_multiplied_effect_with_normal_data_a_standard_normal():
    text = "k[3] ~ LogNormal(0, 1); e[3] ~ Normal(1, 2); y ~ Normal(k[g] * (5 + x - e[g]), 0.5)"
    written, generator = wb.Model(text, DATA).posterior, np.random.default_rng(8)
    moved = recentre(Stage(written, np.zeros((1, 6))), generator).posterior
    points, block = generator.normal(size=(20, 6)), moved.blocks["e"]
    assert_allclose(Tape(moved.program).evaluate(points)[1][:, block], -points[:, block], atol=1e-5)


def test_an_effect_that_is_added_to_a_parameter_stays_near_however_large_its_multiplier():
    text = "k ~ LogNormal(0, 0.3); t[12] ~ Normal(0, 1); e[3] ~ Normal(0, 2); "
    text += "y ~ Normal(k * tanh(x) * (tanh(t) - e[g]), 0.5)"
    written = wb.Model(text, DATA).posterior
    moved = recentre(Stage(written, np.zeros((1, 16))), np.random.default_rng(8)).posterior
    values = np.column_stack([[1e3, 1e6], np.zeros((2, 12)), np.ones((2, 3))])
    large, huge = moved.unconstrain.flat(values)[:, moved.blocks["e"]]
    assert moved.centrings["e"].origins is not None
    assert_allclose(large, huge, rtol=1e-4)


def assert_is_a_change_of_variables(effect, mean, precisions, *following):
    written = posterior_of(effect, mean)
    shapes = {v.name: v.node.shape for v in written.variables if v.name in written.hierarchies}
    assert "e" in shapes
    moved = written.recentred(
        {
            name: Centring(*(np.resize(each, shape) for each in (precisions, [-1.0, 0.5], *following)))
            for name, shape in shapes.items()
        }
    )
    values = moved.constrain

    def as_written(points):
        return written.unconstrain.flat(values.flat(points))

    point, steps = np.random.default_rng(3).normal(size=(1, moved.size)), 1e-6 * np.eye(moved.size)
    log_jacobian = np.linalg.slogdet((as_written(point + steps) - as_written(point - steps)) / 2e-6)[1]
    expected = Tape(written.program).evaluate(as_written(point))[0] + log_jacobian
    assert_allclose(Tape(moved.program).evaluate(point)[0], expected, atol=1e-6)
    assert_allclose(moved.unconstrain.flat(values.flat(point)), point, atol=1e-9)


@pytest.mark.parametrize(
    "effect",
    ["@ e[3] ~ MvNormal(m, chol=L, sigma=v); a = e", "e[3, 2] ~ Normal(0, 1); @ a = m + (e @ L.T) * v"],
)
def test_wholly_centred_coordinates_are_the_effects_themselves(effect):
    written = posterior_of(effect, "a[g, 0] + a[g, 1] * x")
    moved = written.recentred({"e": Centring(np.full((3, 2), np.inf), np.zeros((3, 2)))})
    point = np.random.default_rng(4).normal(size=(1, moved.size))
    assert_allclose(moved.function([written.graph.named["a"].node]).flat(point), point[:, moved.blocks["e"]])


@pytest.mark.parametrize(
    ("effect", "mean"),
    [
        ("@ e[3] ~ Normal(m, 1)", "e[g]"),
        ("@ e[3] ~ Normal(m, s, lower=0)", "e[g]"),
        ("@ e[12] ~ Normal(0, 1)", "cumsum(cumsum(s * e))"),
        ("@ e[3] ~ Normal(0, 1)", "(s * e)[g] + tanh(e)[g]"),
    ],
)
def test_other_variables_are_left_as_written(effect, mean):
    assert "e" not in posterior_of(effect, mean).hierarchies


def test_non_centring_still_rejects_a_scale_that_is_not_positive():
    model = wb.Model("s ~ Normal(1, 1); e[3] ~ Normal(0, s); y ~ Cauchy(e, 1)", {"y": [1, 2, 3]})
    posterior = model.posterior.recentred({"e": Centring(np.zeros(3), np.zeros(3))})
    densities = Tape(posterior.program).evaluate(np.array([[1.0, 1, 1, 1], [-1, 1, 1, 1]]))[0]
    assert np.isfinite(densities).tolist() == [True, False]


@pytest.mark.parametrize("spread", [0.01, 1])
def test_effects_written_non_centred_are_centred_only_if_their_data_is_strong(spread):
    random, g = np.random.default_rng(5), np.arange(400) % 20
    counts = random.poisson(np.exp(2 + spread * random.normal(size=20))[g])
    text = f"m ~ Normal(0, 5); t ~ HalfNormal({spread}); z[20] ~ Normal(0, 1); y ~ Poisson(exp(m + t * z[g]))"
    rewrites = wb.sample(text, {"g": g, "y": counts}, draws=20, seed=1, diagnose=False).attrs["rewrites"]
    assert ("centred" in rewrites) == (spread == 1)


def test_an_effect_with_normal_data_is_a_standard_normal_at_every_scale():
    y, noise = np.array([3.0, -1, 0.5]), np.array([0.2, 1, 5])
    text = "m ~ Normal(0, 1); s ~ HalfNormal(1); e[3] ~ Normal(m, s); y ~ Normal(e, noise)"
    written = wb.Model(text, {"y": y, "noise": noise}).posterior
    moved = written.recentred({"e": Centring(noise**-2, y * noise**-2)})
    points, block = np.random.default_rng(6).normal(0, 3, (20, moved.size)), moved.blocks["e"]
    assert_allclose(Tape(moved.program).evaluate(points)[1][:, block], -points[:, block], atol=1e-8)
