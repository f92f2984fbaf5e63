"""The tape and PyMC are each other's oracle. PyTensor runs in Python here, so nothing is compiled."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.compile.mode import Mode
from pytensor.graph.traversal import ancestors
from pytensor.tensor.subtensor import AdvancedSubtensor

from cython_kernels.tape.tape import Tape
from workbench.compiler.functions import split
from workbench.compiler.pymc.model import to_pymc
from workbench.compiler.pymc.steps import unconstrainer
from workbench.compiler.pymc.takes import take
from workbench.compiler.pymc.tensors import OPERATIONS, Translation
from workbench.compiler.transforms import transform_for
from workbench.language.arrays import positions
from workbench.language.catalogue import FUNCTIONS
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.folding import ELEMENTWISE, MEANINGS
from workbench.language.nodes import Node, apply
from workbench.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PYTHON = Mode(linker="py", optimizer=None)
STEP = 1e-6


@pytest.fixture(autouse=True, scope="module")
def quickly():
    """PyTensor would spend its time noting where each variable was made, and compiling inner graphs."""
    with pytensor.config.change_flags(traceback__limit=0, linker="py", cxx=""):
        yield


def evaluate(inputs, outputs, values):
    return pytensor.function(inputs, outputs, mode=PYTHON, on_unused_input="ignore")(*values)


def density_and_gradient(translated, names, values):
    density, inputs = translated.logp(), [translated.rvs_to_values[translated[name]] for name in names]
    slopes = pytensor.grad(density, inputs, disconnected_inputs="ignore")
    value, *gradient = evaluate(inputs, [density, *slopes], values)
    return value, np.concatenate([part.ravel() for part in gradient])


def slopes_of(function, position):
    """By central differences. `function` takes rows of positions."""
    steps = STEP * np.eye(len(position))
    return (function(position + steps) - function(position - steps)) / (2 * STEP)


def position_in(model):
    return np.random.default_rng(1).uniform(-0.7, 0.7, model.posterior.size)


def assert_agrees_with_pymc(model, position=None):
    """The density at the user's values, and the gradient, which the chain rule takes to our coordinates."""
    posterior = model.posterior
    position = position_in(model) if position is None else position
    constrain = posterior.constrain
    names, values = list(posterior.blocks), [stack[0] for stack in constrain(position[None])]
    density, gradient = density_and_gradient(remove_value_transforms(model.to_pymc()), names, values)
    assert np.isfinite(density)
    assert model.logp(dict(zip(names, values, strict=True))) == pytest.approx(density, rel=1e-10)
    expected = slopes_of(constrain.flat, position) @ gradient
    expected += slopes_of(posterior.log_jacobian.flat, position)[:, 0]
    ours = Tape(posterior.program).evaluate(position[None])[1][0]
    assert_allclose(ours, expected, rtol=1e-6, atol=1e-7 * (1 + abs(expected).max()), equal_nan=False)


def assert_own_parts_agree(model):
    """Without twins, PyMC has our coordinates, so PyTensor checks the transforms' gradients as well."""
    posterior, position = model.posterior, position_in(model)
    translated = to_pymc(model.graph, twins=False, plan=posterior.plan)
    shapes = [transform_for(variable.law, variable.node.shape).shape for variable in posterior.variables]
    values = [stack[0] for stack in split(position[None], shapes)]
    density, gradient = density_and_gradient(translated, posterior.blocks, values)
    ours, our_gradient = Tape(model.posterior.program).evaluate(position[None])
    assert ours[0] == pytest.approx(density, rel=1e-10)
    assert_allclose(our_gradient[0], gradient, rtol=1e-6, atol=1e-8, equal_nan=False)


# Parameters for the arguments: real, positive, a probability, and two positives.
PRIORS = {"m": "m ~ Normal(0, 1)", "s": "s ~ Gamma(3, 2)", "q": "q ~ Beta(2, 3)", "v": "v[2] ~ Gamma(3, 2)"}

CONTINUOUS = {
    "Normal": "m, {s}",
    "StudentT": "3 + {s}, m, {s}",
    "Cauchy": "m, {s}",
    "Laplace": "m, {s}",
    "Logistic": "m, {s}",
    "Uniform": "-s, 1 + {s}",
    "Beta": "{s}, 1 + q",
    "HalfNormal": "{s}",
    "HalfCauchy": "{s}",
    "HalfStudentT": "2 + q, {s}",
    "LogNormal": "m, {s}",
    "Exponential": "{s}",
    "Gamma": "{s}, 1 + q",
    "InverseGamma": "{s}, q",
    "Weibull": "{s}, 1 + q",
    "Pareto": "{s}, q / 10",
    "Rayleigh": "{s}",
    "ChiSquared": "{s}",
}
DISCRETE = {
    "Bernoulli": "q / (1 + {s})",
    "Binomial": "7, q / (1 + {s})",
    "Categorical": "softmax(({s} * ones(2))[:, None] * [0, 1, 0.5, 2, -1, 0], axis=-1)",
    "BetaBinomial": "7, {s}, q",
    "Poisson": "{s}",
    "NegativeBinomial": "{s}, 1 + q",
    "Geometric": "q / (1 + {s})",
    "DiscreteUniform": "0, 7",
    "OrderedLogistic": "m * {s}, cumsum([-1, q, s, 1, 0.5])",
}
ROWS = np.array([[0.3, 0.5], [0.25, 0.7], [0.4, 0.6]])
COUNTS = np.array([[2, 3], [4, 2], [3, 3]])
GAPS = np.array([[1, np.nan], [1, 1], [np.nan, 1]])


def model_of(lines, data=None):
    return Model("\n".join([*PRIORS.values(), *lines]), data, observed=list(data or ()))


def law(name, s="s", options=""):
    return f"{name}({(CONTINUOUS | DISCRETE)[name].format(s=s)}{options and ', '}{options})"


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_distributions_agree_plain_batched_ordered_and_with_missing_cells(name):
    lines = [
        f"plain ~ {law(name)}",
        f"batched[3, 2] ~ {law(name, 'v')}",
        f"ordered[2, 3] ~ {law(name, options='ordered=True')}",
        *(f"{outcome} ~ {law(name, 'v')}" for outcome in ("y", "dropped", "imputed")),
        "child ~ Normal(imputed, 1)",
    ]
    data = {"y": ROWS, "dropped": ROWS * GAPS, "imputed": ROWS * GAPS, "child": ROWS}
    assert_agrees_with_pymc(model_of(lines, data))


@pytest.mark.parametrize("name", [name for name in CONTINUOUS if name != "Uniform"])
def test_truncated_continuous_distributions_agree(name):
    lines = [
        f"above[2] ~ {law(name, 'v', 'lower=0.2')}",
        f"y ~ {law(name, 'v', 'lower=0.1 + q / 10, upper=0.8 + q / 10')}",
        f"below[2] ~ {law(name, options='upper=0.8')}",
    ]
    assert_agrees_with_pymc(model_of(lines, {"y": ROWS}))


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_distributions_agree_batched_truncated_and_with_missing_cells(name):
    counts, upper = (COUNTS % 2, 1) if name == "Bernoulli" else (COUNTS, 4)
    lines = [
        f"y ~ {law(name, 'v')}",
        f"dropped ~ {law(name, 'v')}",
        f"above ~ {law(name, 'v', f'lower={counts.max() - 1}')}",
        f"between ~ {law(name, 'v', f'lower={counts.min() - 0.5}, upper={upper}')}",
    ]
    data = {"y": counts, "dropped": counts * GAPS, "above": 0 * counts + upper, "between": counts}
    if name == "DiscreteUniform":
        lines, data = lines[:2], {"y": counts, "dropped": counts * GAPS}
    assert_agrees_with_pymc(model_of(lines, data))


@pytest.mark.parametrize(
    ("name", "arguments", "x"),
    [
        ("Laplace", {"mu": 0.3, "b": 2.0}, 1.5),
        ("LogNormal", {"mu": 0.3, "sigma": 2.0}, 1.5),
        ("Gamma", {"alpha": 2.5, "beta": 2.0}, 1.5),
        ("InverseGamma", {"alpha": 2.5, "beta": 2.0}, 1.5),
        ("Weibull", {"alpha": 2.5, "beta": 2.0}, 1.5),
        ("Poisson", {"mu": 2.5}, 1),
        ("Binomial", {"n": 7, "p": 0.3}, 4),
        ("NegativeBinomial", {"mu": 2.5, "alpha": 1.5}, 2),
    ],
)
def test_truncations_built_from_our_own_parts_mean_what_pm_truncated_means(name, arguments, x):
    listed = ", ".join(f"{key}={value}" for key, value in arguments.items())
    model = Model(f"y ~ {name}({listed}, lower=1, upper=4)", {"y": x})
    base = getattr(pm, name).dist(**{key: np.array(value) for key, value in arguments.items()})
    densities = [model.to_pymc().logp(), pm.logp(pm.Truncated.dist(base, lower=1, upper=4), np.array(x))]
    ours, theirs = evaluate([], densities, [])
    assert ours == pytest.approx(theirs, rel=1e-10)


VECTORS = np.array([[0.3, -1.0, 0.2], [np.nan, 0.4, 1.1], [np.nan, np.nan, 0.5], [1.0, 2.0, 0.0]])
CHAIN = {"z": [0, 1, 1, 0, 1, 0], "subject": [1, 2, 1, 2, 2, 1]}
OTHERS = {
    "Flat": ("a ~ Flat()\nb[2] ~ Flat(lower=0)\nc ~ Flat(lower=a, upper=a + b[0])\ntarget += -a * a * b", {}),
    "ordered Flat": ("a[3] ~ Flat(ordered=True, upper=2)\nb[3] ~ Flat(ordered=True, lower=a[0])", {}),
    "partly bounded": ("m ~ Normal(0, 1)\nx ~ Normal(m, 2, lower=[0, -inf, 1], upper=[inf, inf, 3])", {}),
    "unlike and ordered": ("x ~ Normal([0, 1, 3], 2, ordered=True)", {}),
    "ordered data": ("m ~ Normal(0, 1)\ny ~ Normal(m, 2, ordered=True)", {"y": ROWS}),
    "Dirichlet": (
        "a[3] ~ Gamma(2, 1)\nw[2] ~ Dirichlet(a)\nu ~ Dirichlet(ones(3), ordered=True)\ny ~ Dirichlet(a)",
        {"y": [[0.2, 0.3, 0.5], [0.1, 0.1, 0.8]]},
    ),
    "Multinomial": (
        "w ~ Dirichlet([1, 2, 3])\ny ~ Multinomial([5, 4, 2], w)",
        {"y": [[0, 2, 3], [1, 1, 2], [np.nan] * 3]},
    ),
    "MvNormal": (
        "mu[3] ~ Normal(0, 1)\nx[2] ~ MvNormal(mu, eye(3) + mu[:, None] * mu)\n"
        "o ~ MvNormal(0, 2 * eye(2), ordered=True)\ny ~ MvNormal(x[0], diag(exp(mu)) + 0.1)",
        {"y": VECTORS},
    ),
    "imputed MvNormal": (
        "mu[3] ~ Normal(0, 1)\ny ~ MvNormal(mu, eye(3) + 0.5)\nc ~ Normal(y @ mu, 1)",
        {"y": VECTORS, "c": [1, 2, 3, 4]},
    ),
    "LKJCholesky": (
        "eta ~ Gamma(2, 1)\nL ~ LKJCholesky(3, eta)\nM[2] ~ LKJCholesky(2, 2)\ntau[3] ~ HalfNormal(1)\n"
        "y ~ MvNormal(0, chol=L, sigma=tau)\nx ~ MvNormal(0, chol=M)",
        {"y": np.random.default_rng(2).normal(size=(20, 3))},
    ),
    "InverseWishart": (
        "nu ~ Gamma(2, 1)\nS[2] ~ InverseWishart(3 + nu, nu * eye(2) + 0.3)\ny ~ MvNormal(0, S)",
        {"y": ROWS[:2]},
    ),
    "MarkovChain": ("P[2] ~ Dirichlet([2, 3])\nz ~ MarkovChain(P, init=P[0], by=subject)", CHAIN),
    "RandomWalk": (
        "s ~ Gamma(2, 1)\nx[2, 3] ~ RandomWalk(s, drift=s)\ny ~ RandomWalk(s, init=x[0, 0])",
        {"y": [1, 3]},
    ),
    "censored": (
        "a ~ Gamma(2, 1)\ny ~ Weibull(a, 2, censored_to=end)\nk ~ Geometric(1 / (1 + a), censored=k >= 3)",
        {"y": [0, 1, 2, 3], "end": [1, 1, 4, np.inf], "k": [1, 3, 2]},
    ),
    "links": (
        "b[2] ~ Normal(0, 1)\ny ~ Bernoulli(sigmoid(b)[g])\nk ~ Binomial(3, logit_p=b[g])\n"
        "c ~ Categorical(logit_p=b)\nn ~ Poisson(exp(b[g]))\nfar ~ Bernoulli(Phi(30 + b[g]))",
        {name: [0, 1, 1] for name in ("y", "k", "c", "n", "far", "g")},
    ),
    "levels": (
        "c[2] ~ Normal(0, 1, ordered=True)\ny ~ OrderedLogistic(0.3, c, levels=['low', 'mid', 'high'])",
        {"y": ["mid", "low", "high"]},
    ),
}


@pytest.mark.parametrize("name", OTHERS)
def test_joint_and_special_distributions_agree(name):
    text, data = OTHERS[name]
    model = Model(text, data, observed=[key for key in data if f"\n{key} ~" in text])
    assert_agrees_with_pymc(model)
    assert_own_parts_agree(model)


def test_certain_outcomes_have_a_gradient_without_twins():
    text = "s ~ Gamma(2, 1)\ny ~ Poisson(s * x)\nz ~ Binomial(3, x / (1 + s))"
    assert_own_parts_agree(Model(text, {"x": [0, 1], "y": [0, 2], "z": [0, 1]}))


def test_walks_zero_sums_and_censoring_mean_what_they_do_in_pymc():
    x, y = np.array([0.5, -1.5, 1.0]), np.array([1.0, 2, 4])
    model = Model(
        "s ~ Gamma(2, 1); z[2, 3] ~ ZeroSumNormal(s * [1, 2]); w[3] ~ RandomWalk(s, drift=0.3);"
        "y ~ Weibull(s, 3, censored=y >= 4, left_censored=y <= 1); k ~ Poisson(s, censored=k >= 4)",
        {"y": y, "k": y},
    )
    theirs = [
        (pm.Gamma.dist(2, 1), 1.5),
        (pm.ZeroSumNormal.dist(np.array([[1.5], [3]]), shape=(2, 3)), np.array([x, -x])),
        (pm.GaussianRandomWalk.dist(0.3, 1.5, init_dist=pm.Normal.dist(0, 100), steps=2), x),
        (pm.Censored.dist(pm.Weibull.dist(1.5, 3), 1, 4), y),
        (pm.Censored.dist(pm.Poisson.dist(1.5), None, 4), y.astype(int)),
    ]
    (expected,) = evaluate([], [sum(pm.logp(law, value).sum() for law, value in theirs)], [])
    assert model.logp({"s": 1.5, "z": [x, -x], "w": x}) == pytest.approx(expected, rel=1e-7)
    assert_agrees_with_pymc(Model("s ~ Gamma(2, 1); z[2, 3] ~ ZeroSumNormal(s * [1, 2])"))


def test_every_distribution_has_a_case():
    assert DISTRIBUTIONS.keys() <= {*CONTINUOUS, *DISCRETE, *OTHERS, "ZeroSumNormal"}


UNARY = [name for name, each in FUNCTIONS.items() if each.is_elementwise and len(each.arguments) == 1]
EXPRESSIONS = {
    **{name: f"{name}(p)" for name in UNARY},
    **{name: f"{name}(x, axis=0)" for name in "sum prod mean var std min max logsumexp".split()},  # noqa: SIM905
    **{name: f"{name}(x, axis=0)" for name in ("softmax", "cumsum", "diff")},
    "lgamma": "lgamma(x)",
    "minimum": "minimum(x, x[0, 0] * 0.5)",
    "maximum": "maximum(x, -p)",
    "where": "where(x > 0, sqrt(x), log(-x))",
    "diag": "diag(r) @ diag(x.T @ x)[[0, 1, 2, 0]]",
    "stack": "stack([x, p], axis=1)",
    "columns": "columns(r, 1, r * r)",
    "concat": "concat([x, p[:, :1]], axis=1)",
    "cholesky": "cholesky(x @ x.T + eye(2))",
    "per": "per(g, (x[0, 0] * g) ** 2)",
    "lags": "lags(r, 2)",
    "stationary": "stationary(softmax(x.T @ x, axis=1))",
    "after": "after(r, 1, by=g)",
    "recur": "recur(x[0, 0], r, 1) + recur(r, 0.5, x[0, 1])",
    "recur by": "recur(r, r, 0.3, by=g) + cumsum(r, by=g)",
    "powers": "p ** x + 2 ** x + x ** 3 + p ** 1.7",
    "batched product": "stack([x, p]) @ x.T",
    "comparisons": "x * ((x <= 0.1) | (p == 0.5))",
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_functions_agree(name):
    text = "x[2, 3] ~ Normal(0, 1)\np[2, 3] ~ Uniform(0, 1)\nr[len(g)] ~ Normal(0, 1)\n"
    text += f"target += sin(1 + {EXPRESSIONS[name]})"
    assert_agrees_with_pymc(Model(text, {"g": [1, 2, 1, 2]}, observed=[]))


def test_every_function_of_parameters_has_a_case():
    of_data = {"len", "ones", "zeros", "eye", "arange", "median", "quantile", "cov", "corr"}
    assert FUNCTIONS.keys() - of_data - {"labels", "nest"} <= EXPRESSIONS.keys()


def test_every_operation_translates():
    # PyMC is given the graph as written, and only the rewrites of a walk make these two.
    assert OPERATIONS.keys() == MEANINGS.keys() - {"scan_back", "shrinkage"}


@pytest.mark.parametrize("op", list(ELEMENTWISE))
def test_elementwise_operations_keep_their_meaning_in_double_precision(op):
    three = {
        "normal",
        "normal_variance",
        "student",
        "binomial_logit",
        "log_beta_below",
        "multiply_add",
        "barrier",
        "scaled_difference",
        "where",
    }
    one = {"arccot", "floor", "log_Phi", "log_gamma", "square", *UNARY}
    count = 3 if op in three else 1 if op in one else 2
    values = [np.array([1.0, 0.0] if op == "bernoulli_logit" else [2.0, 0.3]), np.array(3.0), np.array(0.25)]
    node, tensor = Node("variable", (), (2,)), pt.dvector()
    (result,) = evaluate(
        [tensor], [Translation({node: tensor})(apply(op, node, *values[1:count]))], values[:1]
    )
    assert result.dtype == np.float64
    assert_allclose(result, MEANINGS[op](*values[:count]), rtol=1e-13)


@pytest.mark.parametrize(
    ("arrange", "is_gather"),
    [
        (lambda x: x.reshape(4, 6), False),
        (lambda x: x.T, False),
        (lambda x: np.moveaxis(x, 0, 2), False),
        (lambda x: x[1, 2, 3], False),
        (lambda x: x[::-1, 1, None, 3:0:-2], False),
        (lambda x: x.ravel()[2:11], False),
        (lambda x: np.broadcast_to(x[:, :1, 2:], (5, 2, 3, 2)), False),
        (lambda x: x[:, :0], False),
        (lambda x: x[[1, 0, 1]], True),
        (lambda x: x[0, [0, 1, 2], [0, 1, 2]], True),
        (lambda x: x[:, :, [0, 1, 3]], True),
    ],
)
def test_a_take_is_a_gather_only_where_it_must_be(arrange, is_gather):
    x, values = pt.tensor(shape=(2, 3, 4)), np.random.default_rng(0).normal(size=(2, 3, 4))
    taken = take(x, values.shape, np.asarray(arrange(positions(values.shape))))
    np.testing.assert_array_equal(evaluate([x], taken, [values]), arrange(values), strict=True)
    assert any(v.owner and isinstance(v.owner.op, AdvancedSubtensor) for v in ancestors([taken])) == is_gather


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x[2] ~ Normal(0, 1, ordered=True)", {"x": [1.0, 0.0]}),
        ("x ~ Rayleigh(1)", {"x": -1.0}),
        ("x ~ Flat(lower=1)", {"x": 0.0}),
        ("s ~ Normal(0, 1)\nx ~ HalfNormal(s)", {"s": -1.0, "x": 1.0}),
        ("s ~ Normal(0, 1)\nx ~ MvNormal(0, chol=s * eye(2))", {"s": -1.0, "x": [0.0, 1.0]}),
        ("s ~ Normal(0, 1)\ntarget += where(s < 1, sqrt(s), 0)", {"s": -1.0}),
    ],
)
def test_what_is_impossible_for_us_is_impossible_for_pymc(text, values):
    model = Model(text)
    density = remove_value_transforms(model.to_pymc()).compile_logp(mode="FAST_COMPILE")
    assert not model.logp(values) > -np.inf
    assert not density({name: np.array(value) for name, value in values.items()}) > -np.inf


def test_pymc_starts_inside_every_support_and_its_transforms_invert():
    model = Model("""
        a[3] ~ Normal(0, 1, ordered=True)
        b[3] ~ HalfNormal(1, ordered=True)
        c[3] ~ Beta(2, 2, ordered=True)
        d ~ Cauchy(0, 1, lower=5, upper=6)
        e ~ StudentT(3, 0, 1, upper=-d)
        f ~ Gamma(2, 1, upper=0.1)
        g ~ Gamma(2, 1, lower=60)
        h ~ Uniform(e, a[0])
        w ~ Dirichlet(b)
        one ~ Dirichlet([2])
        L ~ LKJCholesky(3, 2)
        S ~ InverseWishart(4, eye(2))
    """)
    translated = model.to_pymc()
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        start = translated.initial_point()
    assert np.isfinite(evaluate(translated.value_vars, translated.logp(), start.values()))
    values = model.posterior.function([v.node for v in model.graph.parameters])(position_in(model)[None])
    (point,) = unconstrainer(translated)(values)
    back = evaluate(
        translated.value_vars, translated.replace_rvs_by_values(translated.free_RVs), point.values()
    )
    for found, (expected,) in zip(back, values, strict=True):
        assert_allclose(found, expected, rtol=1e-10)


def test_variables_keep_their_names_labels_and_roles():
    translated = Model(
        "a[county] ~ Normal(0, 1)\nP[county, county, 2] ~ Normal(0, 1)\ntwice = 2 * a\n"
        "y ~ Normal(a[county], 1)\ntarget += -a * a\ntarget += a",
        {"county": ["b", "a", "b"], "y": [1.0, 2.0, 3.0]},
    ).to_pymc()
    assert [(x.name, x.type.shape) for x in translated.free_RVs] == [("a", (2,)), ("P", (2, 2, 2))]
    assert isinstance(translated["a"].owner.op, pm.Normal)
    assert translated.coords["county"] == ("a", "b")
    assert translated.named_vars_to_dims["P"] == ("county", "county_2", "P_dim_2")
    assert translated.named_vars_to_dims["twice"] == ("county",)
    assert [x.name for x in translated.observed_RVs + translated.deterministics] == ["y", "twice"]
    assert len(translated.potentials) == 2


def test_a_translation_is_its_own_model_inside_another():
    with pm.Model() as outer:
        inner = Model("x ~ Normal(0, 1)\ny = 2 * x").to_pymc()
    assert not outer.named_vars
    assert list(inner.named_vars) == ["x", "y"]


def test_pymc_can_draw_from_variables_that_have_no_twin():
    text = "s ~ Uniform(1.999, 2.001)\nx[2] ~ Normal(0, 1, ordered=True)\n"
    text += "y ~ Rayleigh(s)\nk ~ Poisson(s, lower=1)"
    translated = Model(text, {"y": np.ones(4000), "k": np.ones(50)}).to_pymc()
    x, y, k = pm.draw([translated[name] for name in "xyk"], draws=10, random_seed=1, mode="FAST_COMPILE")
    assert (x[:, 0] < x[:, 1]).all()
    assert k.min() == 1
    assert y.mean() == pytest.approx(2 * np.sqrt(np.pi / 2), abs=4 * y.std() / np.sqrt(y.size))
