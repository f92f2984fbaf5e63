"""Summing out, against enumeration of a joint density that is written in SciPy."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

import workbench as wb
from cython_kernels.tape.tape import Tape
from workbench.compiler.latents.elimination import FEWEST_SPLIT_ROWS

Y = np.array([0.3, -1.2, 2.0, 0.9])
X = np.array([1.0, -0.5, 0.2, 2.0])
COUNTS = np.array([0, 3, 0, 1])
SITE = np.array([1, 0, 1, 2])
POINTS = np.random.default_rng(1).normal(size=(10, 2))
P = np.array([[0.7, 0.3], [0.4, 0.6]])
DATA = {"y": Y, "x": X, "k": COUNTS, "site": SITE, "points": POINTS, "P": P}
bernoulli, norm = stats.bernoulli.logpmf, stats.norm.logpdf


def path(z, matrix=P, init=(0.5, 0.5)):
    with np.errstate(divide="ignore"):
        return np.log(init[z[0]]) + np.log(matrix[z[:-1], z[1:]]).sum()


# Each has the one continuous parameter `t ~ Flat()`. The joint density takes it and then the latents.
MODELS = {
    "regression mixture": (
        "z[4] ~ Categorical([0.2, 0.5, 0.3]); "
        "y ~ Normal([0, t, 1][z] + [1, 2, -t][z] * x, exp([t, 0, 1])[z])",
        lambda t, z: (
            np.log([0.2, 0.5, 0.3])[z].sum()
            + norm(Y, np.array([0, t, 1])[z] + np.array([1, 2, -t])[z] * X, np.exp([t, 0, 1])[z]).sum()
        ),
    ),
    "two outcomes, weights by row": (
        "z[4] ~ Bernoulli(logit_p=t * x); y ~ StudentT(4, z * t, 1); k ~ NegativeBinomial(1 + z, 2)",
        lambda t, z: (
            bernoulli(z, special.expit(t * X))
            + stats.t.logpdf(Y, 4, z * t)
            + stats.nbinom.logpmf(COUNTS, 2, 2 / (3 + z))
        ).sum(),
    ),
    "zero inflation": (
        "z[4] ~ Bernoulli(0.6); k ~ Poisson(z * exp(t))",
        lambda t, z: (bernoulli(z, 0.6) + stats.poisson.logpmf(COUNTS, z * np.exp(t))).sum(),
    ),
    "shared by rows": (
        "z[3] ~ Bernoulli(sigmoid(t)); y ~ Normal(where(z[site] == 1, t, -1), 1)",
        lambda t, z: bernoulli(z, special.expit(t)).sum() + norm(Y, np.where(z[SITE], t, -1)).sum(),
    ),
    "truncated and bounded": (
        "z[4] ~ Bernoulli(0.4); y ~ Normal(t, 1, lower=[-5, 0][z])",
        lambda t, z: (
            bernoulli(z, 0.4) + stats.truncnorm.logpdf(Y, np.array([-5, 0])[z] - t, np.inf, t)
        ).sum(),
    ),
    "a latent size": (
        "z[4] ~ Binomial(3, 0.5); k ~ Binomial(z, sigmoid(t))",
        lambda t, z: (stats.binom.logpmf(z, 3, 0.5) + stats.binom.logpmf(COUNTS, z, special.expit(t))).sum(),
    ),
    "change point": (
        "z ~ DiscreteUniform(1, 3); y ~ Normal([0, t][1 * (arange(4) >= z)], 1)",
        lambda t, z: norm(Y, t * (np.arange(4) >= z)).sum() - np.log(3),
    ),
    "change point in unsorted data": (
        "z ~ DiscreteUniform(-1, 3); k ~ Poisson((x < z) * exp(t) + (z <= x) * [1, 2, 0, 3])",
        lambda t, z: stats.poisson.logpmf(COUNTS, np.where(z > X, np.exp(t), [1, 2, 0, 3])).sum() - np.log(5),
    ),
    "two comparisons that differ": (
        "z ~ DiscreteUniform(-1, 3); y ~ Normal(t * (x > z) + (x >= z), 1)",
        lambda t, z: norm(Y, t * (z < X) + (z <= X)).sum() - np.log(5),
    ),
    "a comparison from another row": (
        "z ~ DiscreteUniform(-1, 3); y ~ Normal(t * cumsum(x <= z), 1)",
        lambda t, z: norm(Y, t * np.cumsum(z >= X)).sum() - np.log(5),
    ),
    "nested plates": (
        "a ~ Bernoulli(0.3); b[3] ~ Bernoulli([0.2, 0.9][a]); "
        "c[4] ~ Bernoulli([0.5, 0.1][b[site]]); y ~ Normal(t * c + a, 1)",
        lambda t, a, b, c: (
            bernoulli(a, 0.3)
            + bernoulli(b, [0.2, 0.9][a]).sum()
            + (bernoulli(c, np.array([0.5, 0.1])[b[SITE]]) + norm(Y, t * c + a)).sum()
        ),
    ),
    "a target": (
        "z[4] ~ Bernoulli(0.5); target += sum(-(y - t * z) ** 2)",
        lambda t, z: 4 * np.log(0.5) - ((Y - t * z) ** 2).sum(),
    ),
    "a latent for each row of a matrix": (
        "z[10] ~ Bernoulli(0.3); points ~ Normal([[0, 1], [t, 0]][z], 1)",
        lambda t, z: bernoulli(z, 0.3).sum() + norm(POINTS, np.array([[0, 1], [t, 0]])[z]).sum(),
    ),
    "multivariate": (
        "z[10] ~ Bernoulli(0.3); points ~ MvNormal([[0, 1], [t, 0]][z], [eye(2), [[2, t], [t, 1]]][z])",
        lambda t, z: (
            bernoulli(z, 0.3).sum()
            + np.where(
                z,
                stats.multivariate_normal.logpdf(POINTS, [t, 0], [[2, t], [t, 1]]),
                norm(POINTS, [0, 1]).sum(1),
            ).sum()
        ),
    ),
    "chain with a mixture at each step": (
        "z[4] ~ MarkovChain(P, init=[0.9, 0.1]); c[4] ~ Bernoulli([0.2, 0.7][z]); y ~ Normal(t * z + c, 1)",
        lambda t, z, c: (
            path(z, init=(0.9, 0.1)) + (bernoulli(c, np.array([0.2, 0.7])[z]) + norm(Y, t * z + c)).sum()
        ),
    ),
    "interleaved sequences": (
        "p = sigmoid(t); z[4] ~ MarkovChain([[p, 1 - p], [0, 1]], by=site); y ~ Normal(z, 1)",
        lambda t, z: (
            path(z[[0, 2]], np.array([special.expit([t, -t]), [0, 1]])) + np.log(0.25) + norm(Y, z).sum()
        ),
    ),
    "a matrix of sequences": (
        "z[2, 2] ~ MarkovChain(P); m = [y[:2], y[2:]]; m ~ Normal(t * z, 1)",
        lambda t, z: path(z[0]) + path(z[1]) + norm(Y, t * z.ravel()).sum(),
    ),
    "a chain under a latent": (
        "a ~ Bernoulli(0.3); z[4] ~ MarkovChain([P, eye(2)][a]); later = y[1:]; "
        "later ~ Normal(t * z[1:] * y[:-1], 1)",
        lambda t, a, z: (
            bernoulli(a, 0.3) + path(z, [P, np.eye(2)][a]) + norm(Y[1:], t * z[1:] * Y[:-1]).sum()
        ),
    ),
}


def build(name):
    text = MODELS[name][0]
    observed = [each for each in ("y", "k", "points", "m", "later") if f" {each} ~" in text]
    return wb.Model(f"t ~ Flat(); {text}", DATA, observed=observed)


def enumerate_joint(model, joint):
    """Every combination of the latents' states, and its log density."""
    latents = model.graph.latents
    options = [[np.reshape(z, v.node.shape) for z in product(v.states, repeat=v.node.size)] for v in latents]
    states = list(product(*options))
    return states, np.array([joint(*(z if z.ndim else int(z) for z in each)) for each in states])


def assert_gradient(model, point):
    tape, steps = Tape(model.posterior.program), 1e-6 * np.eye(len(point))
    differences = (tape.evaluate(point + steps, False)[0] - tape.evaluate(point - steps, False)[0]) / 2e-6
    np.testing.assert_allclose(tape.evaluate(point[None])[1][0], differences, rtol=1e-5, atol=1e-5)


def assert_states(model, given, states, logs):
    """The marginals, the most probable states and exact draws."""
    latents, weights = model.latents, special.softmax(logs)
    order = [model.graph.latents.index(variable) for variable in latents.variables]
    found = latents.expectation(given)
    for step, number in zip(latents.plan.steps, order, strict=True):
        marginal = np.zeros((len(step.variable.states), step.variable.node.size))
        found.add_marginal(step, marginal)
        cells = np.array([each[number].ravel() for each in states])
        np.testing.assert_allclose(
            marginal, [weights @ (cells == k) for k in step.variable.states], atol=1e-12
        )

    rank = {tuple(np.concatenate([each[n].ravel() for n in order])): at for at, each in enumerate(states)}
    if not any(step.prior and step.scope for step in latents.plan.steps):
        assert logs[rank[tuple(latents.best.flat(given[None])[0])]] == pytest.approx(logs.max())
    draws = latents.draw.flat(np.tile(given, (20_000, 1)), np.random.SFC64(1))
    counts = np.bincount([rank[tuple(row)] for row in draws.tolist()], minlength=len(states))
    assert not counts[weights == 0].any()
    tails = np.minimum(stats.binom.cdf(counts, 20_000, weights), stats.binom.sf(counts - 1, 20_000, weights))
    assert 2 * tails.min() > 1e-5 / len(states)


@pytest.mark.parametrize("name", MODELS)
def test_summing_out_equals_enumeration(name):
    model, t = build(name), 0.7
    states, logs = enumerate_joint(model, lambda *latents: MODELS[name][1](t, *latents))
    assert model.obstacle is None
    assert model.logp({"t": t}) == pytest.approx(special.logsumexp(logs), rel=1e-11)
    names = [variable.name for variable in model.graph.latents]
    for at in {0, len(states) // 3, int(logs.argmax())}:
        assert model.logp({"t": t, **dict(zip(names, states[at], strict=True))}) == pytest.approx(logs[at])
    assert_gradient(model, np.array([t]))
    assert_states(model, np.array([t]), states, logs)


@pytest.mark.parametrize("seed", range(15))
def test_a_random_net_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    sizes, lines, tables, parents = rng.integers(2, 4, 6), [], {}, []
    for node, size in enumerate(sizes):
        parents.append(rng.permutation(node)[: rng.integers(3)].tolist())
        table = rng.dirichlet(np.ones(size), sizes[parents[-1]].tolist())
        tables[f"t{node}"] = np.eye(size)[table.argmax(-1)] if parents[-1] and rng.random() < 0.3 else table
        lines.append(f"x{node} ~ Categorical(t{node}[{''.join(f'x{p}, ' for p in parents[-1])}...])")
    possible = []
    for node in range(6):
        possible.append(rng.choice(sizes[node], p=tables[f"t{node}"][*(possible[p] for p in parents[node])]))
    model = wb.Model("\n".join(lines), {**tables, "x5": possible[5]})

    def joint(*hidden):
        x = [*hidden, possible[5]]
        with np.errstate(divide="ignore"):
            return sum(np.log(tables[f"t{n}"][*(x[p] for p in parents[n]), x[n]]) for n in range(6))

    states, logs = enumerate_joint(model, joint)
    assert model.logp({}) == pytest.approx(special.logsumexp(logs), abs=1e-12)
    assert_states(model, np.empty(0), states, logs)


@pytest.mark.parametrize("states", [2, 3, 4, 5, 9])
@pytest.mark.parametrize("spread", [1, 60], ids=["scaled", "underflowing"])
@pytest.mark.parametrize("per_step", [False, True])
def test_a_long_chain_equals_the_forward_algorithm_in_logs(states, spread, per_step):
    rng, steps = np.random.default_rng(states), 600
    logits = rng.normal(size=(steps, states, states) if per_step else (states, states))
    mask = np.where(np.tri(states, k=-1) * (spread > 1), -np.inf, 0)
    y = np.where(rng.random(steps) < 0.1, np.nan, spread * rng.normal(size=steps))
    subject = rng.integers(0, 3, steps)
    model = wb.Model(
        f"""m[K] ~ Flat(); a ~ Flat(); b[K] ~ Flat()
        z[T] ~ MarkovChain(softmax(a * logits + mask, axis=-1), init=softmax(b), by=subject)
        y ~ Normal({spread} * m[z], 1)""",
        {"K": states, "T": steps, "logits": logits, "mask": mask, "y": y, "subject": subject},
    )
    m, a, b = rng.normal(size=states), 0.8, rng.normal(size=states)
    moves = np.broadcast_to(special.log_softmax(a * logits + mask, axis=-1), (steps, states, states))
    emitted, forward = np.nan_to_num(norm(y[:, None], spread * m)), {}
    for t, who in enumerate(subject):
        before = (
            np.logaddexp.reduce(forward[who][:, None] + moves[t])
            if who in forward
            else special.log_softmax(b)
        )
        forward[who] = before + emitted[t]
    expected = sum(map(special.logsumexp, forward.values()))
    assert model.logp({"m": m, "a": a, "b": b}) == pytest.approx(expected, rel=1e-11)
    tape, point = Tape(model.posterior.program), np.r_[m, a, b]
    moved = 1e-5 * np.eye(len(point))
    differences = (tape.evaluate(point + moved, False)[0] - tape.evaluate(point - moved, False)[0]) / 2e-5
    np.testing.assert_allclose(
        tape.evaluate(point[None])[1][0], differences, rtol=1e-5, atol=1e-10 * abs(expected)
    )


@pytest.mark.parametrize(("components", "width"), [(1, 1), (3, 2), (9, 7)])
def test_a_mixture_over_many_tiles_equals_scipy(components, width):
    rng = np.random.default_rng(components)
    y = rng.normal(size=(769, width))
    text = "w ~ Dirichlet(ones(K)); m[K, D] ~ Flat(); S[K] ~ InverseWishart(D + 2, eye(D))"
    model = wb.Model(
        f"{text}; z[769] ~ Categorical(w); y ~ MvNormal(m[z], S[z])", {"K": components, "D": width, "y": y}
    )
    point = rng.normal(size=model.posterior.size) / 3
    w, m, cov = (
        each[0] for each in model.posterior.function([v.node for v in model.graph.continuous])(point[None])
    )
    table = [stats.multivariate_normal.logpdf(y, *pair) for pair in zip(m, cov, strict=True)]
    priors = special.gammaln(components) + sum(
        stats.invwishart.logpdf(each, width + 2, np.eye(width)) for each in cov
    )
    expected = special.logsumexp(np.log(w)[:, None] + table, axis=0).sum() + priors
    assert model.logp({"w": w, "m": m, "S": cov}) == pytest.approx(expected, rel=1e-11)
    assert_gradient(model, point)


def test_a_change_point_takes_work_in_proportion_to_the_rows():
    def cost(rows):
        text = "a ~ Flat(); z ~ DiscreteUniform(0, len(y)); y ~ Normal(where(arange(len(y)) < z, a, 0), 1)"
        return wb.Model(text, {"y": np.sin(np.arange(rows))}).posterior.cost

    assert cost(1000) < 11 * cost(100)


def test_five_thousand_steps_do_not_underflow():
    text = "z[5000] ~ MarkovChain([[0.8, 0.2], [0.2, 0.8]]); y ~ Bernoulli([0.4, 0.4][z])"
    assert wb.Model(text, {"y": np.ones(5000)}).logp({}) == pytest.approx(-4581.453659, abs=1e-6)


def test_a_state_that_underflows_can_still_win_later():
    model = wb.Model(
        "shift ~ Flat(); z[2] ~ MarkovChain(eye(2)); y ~ Normal(shift + 100 * z, 1)", {"y": [0, 100]}
    )
    (value,), (gradient,) = Tape(model.posterior.program).evaluate(np.zeros((1, 1)))
    assert [value, *gradient] == pytest.approx([-5001.837877, 0], abs=1e-6)


@pytest.mark.parametrize("tiny", [0, 1e-300, 1e-60])
@pytest.mark.parametrize("first", [0, 1])
def test_a_tiny_initial_probability_loses_nothing(tiny, first):
    y = np.array([40.0 * first, 40, 0])
    model = wb.Model("z[3] ~ MarkovChain(P, init=i); y ~ Normal(40 * z, 1)", {"P": P, "i": [1, tiny], "y": y})
    logs = [path(z, init=(1, tiny)) + norm(y, 40 * z).sum() for z in map(np.array, product((0, 1), repeat=3))]
    assert model.logp({}) == pytest.approx(special.logsumexp(logs), rel=1e-12)


def test_a_partly_observed_chain_sums_over_its_gaps_alone():
    model = wb.Model("z[4] ~ MarkovChain(P); y ~ Normal(z, 1)", {"P": P, "y": Y, "z": [1, None, None, 0]})
    paths = [np.array([1, a, b, 0]) for a in (0, 1) for b in (0, 1)]
    assert model.logp({}) == pytest.approx(special.logsumexp([path(z) + norm(Y, z).sum() for z in paths]))


def test_a_partly_observed_node_may_be_declared_after_its_use():
    model = wb.Model(
        "wet ~ Bernoulli([0.1, 0.9][rain]); rain ~ Bernoulli(0.3)", {"rain": [1, None], "wet": [1, 1]}
    )
    assert model.logp({}) == pytest.approx(np.log(0.27 * 0.34))


@pytest.mark.parametrize("row", ["[t, 1 - t]", "[sigmoid(t), 1 - sigmoid(2 * t)]", "softmax([t, 0, 1])[:2]"])
def test_weights_that_are_not_probabilities_are_rejected(row):
    model = wb.Model(f"t ~ Flat(); z[4] ~ MarkovChain([softmax([t, 0]), {row}]); y ~ Normal(z, 1)", {"y": Y})
    assert model.logp({"t": 1.5}) == -np.inf


def test_levels_are_what_other_statements_see():
    model = wb.Model("z ~ Categorical([0.25, 0.75], levels=[5, 7]); y ~ Normal(z, 1)", {"y": 6.5})
    assert model.logp({"z": 7}) == pytest.approx(np.log(0.75) + norm(0.5))
    assert model.logp({}) == pytest.approx(np.log(stats.norm.pdf([1.5, 0.5]) @ [0.25, 0.75]))


def test_a_scalar_node_over_rows_gets_a_notice():
    (notice,) = wb.Model(
        "rain ~ Bernoulli(0.2); wet ~ Bernoulli([0.1, 0.9][rain])", {"wet": [1, 0, 1]}
    ).notices
    assert "`rain[3] ~ ...`" in notice


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m[2] ~ Normal(0, 1); z[4] ~ Categorical(ones(3) / 3); y ~ Normal(m[z], 1)", "`z` can be 2"),
        (
            "m[2] ~ Normal(0, 1); z[4] ~ Bernoulli(0.5); y ~ Normal(m[z + 1], 1)",
            "Where `z` is 1.*out of range",
        ),
        ("m[2, 2] ~ Normal(0, 1); z[4] ~ Bernoulli(0.5); y ~ Normal(m[0, z + 1], 1)", "out of range"),
        ("m[2] ~ Normal(0, 1); z[4] ~ Bernoulli(0.5); y ~ Normal(m[z / 2], 1)", "out of range"),
        ("m[2] ~ Normal(0, 1); y ~ Normal(m[1 * (m[0] > 0)], 1)", "continuous parameter"),
        ("m[4] ~ Normal(0, 1); z[4] ~ Bernoulli(0.5); y ~ Normal(m[z == 1], 1)", "A mask must be data"),
        ("m[2] ~ Normal(0, 1); z[3] ~ Bernoulli(0.5); y ~ Normal(m[z], 1)", r"\(3,\)"),
        ("z[4] ~ Categorical([0.5, 0.5], levels=['a', 'b']); y ~ Normal(0, 1)", "must be numbers"),
    ],
)
def test_a_latent_that_is_misused_is_an_input_error(text, cause):
    with pytest.raises(wb.InputError, match=f"model:1: .*{cause}"):
        wb.Model(text, {"y": Y})


def test_a_lone_latent_may_pass_through_a_function_of_one_argument():
    model = wb.Model("c ~ DiscreteUniform(0, 1); y ~ Normal(0, exp(c))", {"y": [1, 2]})
    joint = [stats.norm.logpdf([1, 2], 0, np.exp(c)).sum() for c in (0, 1)]
    assert model.logp({}) == pytest.approx(np.logaddexp(*joint) - np.log(2))


@pytest.mark.parametrize(
    ("statement", "density"),
    [
        ("Normal(m[z], s[z])", lambda y, x, m, s: stats.norm.logpdf(y, m, s)),
        ("Normal(m[z] * x, s[0, 0])", lambda y, x, m, s: stats.norm.logpdf(y, m * x, 0.5)),
        ("Poisson(s[z] * exp(x))", lambda y, x, m, s: stats.poisson.logpmf(y, s * np.exp(x))),
        ("Normal(0, 2 + z[:, None])", lambda y, x, m, s: stats.norm.logpdf(y, 0, 2 + (s[0] > 1))),
    ],
)
def test_a_long_table_of_outcomes_has_the_density_of_its_rows(statement, density):
    random, rows = np.random.default_rng(0), FEWEST_SPLIT_ROWS
    data = {"y": random.poisson(2, (rows, 3)), "x": random.normal(size=(rows, 1))}
    m, s = random.normal(size=(2, 3)), np.array([[0.5, 1, 2], [1.5, 3, 0.7]])
    priors = f"m[2, 3] ~ Flat(); s[2, 3] ~ Flat(lower=0); z[{rows}] ~ Bernoulli(0.3)"
    model = wb.Model(f"{priors}; y ~ {statement}", data)
    states = [density(*data.values(), m[k], s[k]).sum(axis=1) + np.log(p) for k, p in enumerate((0.7, 0.3))]
    assert model.logp({"m": m, "s": s}) == pytest.approx(np.logaddexp(*states).sum(), rel=1e-12)
    assert "scatter" not in str(model.posterior.program.gradient_steps)
