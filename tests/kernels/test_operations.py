"""Every kernel of the tape: values against NumPy and SciPy, and gradients against finite differences."""

import numpy as np
import pytest
from scipy import special

from cython_kernels.tape.tape import Tape
from workbench.compiler.functions import Function
from workbench.compiler.lowering import lower_density
from workbench.compiler.summands import collect
from workbench.language import arrays
from workbench.language.folding import ELEMENTWISE
from workbench.language.nodes import Node, apply, constant, make

REAL, POSITIVE, UNIT, WHOLE = (-3, 3), (0.2, 4), (0.05, 0.95), "whole"

# The reference, and the range of each argument.
OPERATIONS = {
    "add": (np.add, REAL, REAL),
    "subtract": (np.subtract, REAL, REAL),
    "multiply": (np.multiply, REAL, REAL),
    "times": (np.multiply, REAL, REAL),
    "divide": (np.divide, REAL, POSITIVE),
    "multiply_add": (lambda a, b, c: a * b + c, REAL, REAL, REAL),
    "scaled_difference": (lambda a, b, c: (a - b) * c, REAL, REAL, REAL),
    "power": (np.power, POSITIVE, REAL),
    "minimum": (np.minimum, REAL, REAL),
    "maximum": (np.maximum, REAL, REAL),
    "less": (np.less, REAL, REAL),
    "less_equal": (np.less_equal, WHOLE, WHOLE),
    "equal": (np.equal, WHOLE, WHOLE),
    "barrier": (lambda x, low, high: np.where((low <= x) & (x <= high), 0, -np.inf), UNIT, (-2, -1), (1, 2)),
    "where": (np.where, WHOLE, REAL, REAL),
    **{
        name: (getattr(np, name), REAL)
        for name in ["square", "abs", "exp", "expm1", "tanh", "sin", "cos", "floor"]
    },
    **{name: (getattr(np, name), POSITIVE) for name in ["sqrt", "log", "log1p"]},
    "sigmoid": (special.expit, REAL),
    "softplus": (lambda x: np.logaddexp(0, x), REAL),
    "arccot": (lambda x: np.arctan2(1, x), REAL),
    "Phi": (special.ndtr, REAL),
    "log_Phi": (special.log_ndtr, (-40, 5)),
    "log_gamma": (special.gammaln, (0.01, 30)),
    "log_rising": (lambda a, b: np.log(special.poch(a, b)), (0.1, 30), POSITIVE),
    "log_gamma_below": (lambda a, x: np.log(special.gammainc(a, x)), POSITIVE, POSITIVE),
    "log_gamma_above": (lambda a, x: np.log(special.gammaincc(a, x)), POSITIVE, POSITIVE),
    "log_beta_below": (lambda a, b, x: np.log(special.betainc(a, b, x)), POSITIVE, POSITIVE, UNIT),
    "normal": (lambda x, mu, c: -0.5 * ((x - mu) * c) ** 2, REAL, REAL, POSITIVE),
    "normal_variance": (lambda x, mu, v: (x - mu) ** 2 / v + np.log(v), REAL, REAL, POSITIVE),
    "student": (lambda x, mu, c: np.log1p(((x - mu) * c) ** 2), REAL, REAL, POSITIVE),
    "bernoulli_logit": (lambda y, x: special.log_expit((2 * y - 1) * x), WHOLE, REAL),
    "binomial_logit": (
        lambda a, b, x: a * special.log_expit(x) + b * special.log_expit(-x),
        POSITIVE,
        POSITIVE,
        REAL,
    ),
    "mixture": (lambda a, b, c, d: np.logaddexp(a + b, c + d), REAL, REAL, REAL, REAL),
    "poisson_log": (lambda y, x: y * x - np.exp(x), POSITIVE, REAL),
}


def variables(shapes):
    """One position, and a piece of it for each shape."""
    sizes = [int(np.prod(shape)) for shape in shapes]
    position = Node("variable", (), (sum(sizes),))
    starts = np.cumsum([0, *sizes])
    return position, [
        arrays.take(position, arrays.positions(s) + at) for s, at in zip(shapes, starts, strict=False)
    ]


def assert_gradient(parts, position, point, expected_value, skip=()):
    tape = Tape(lower_density(collect(parts, position), position))
    tape.evaluate(np.full((1, len(point)), np.nan))  # A rejected point must leave nothing behind.
    (value,), (gradient,) = tape.evaluate(point[None])
    assert value == pytest.approx(expected_value, rel=1e-11, abs=1e-11)
    assert tape.evaluate(point[None], with_gradient=False)[0][0] == pytest.approx(value, rel=1e-14, abs=1e-13)
    steps = 1e-6 * np.eye(len(point))
    differences = (tape.evaluate(point + steps, False)[0] - tape.evaluate(point - steps, False)[0]) / 2e-6
    np.testing.assert_allclose(np.delete(gradient, skip), np.delete(differences, skip), rtol=1e-5, atol=2e-5)


def test_every_elementwise_operation_has_a_reference():
    assert OPERATIONS.keys() == ELEMENTWISE.keys()


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("size", [1, 3, 8, 9, 257])
def test_operation_has_the_right_value_and_gradient(name, size):
    reference, *ranges = OPERATIONS[name]
    rng = np.random.default_rng(size)
    for scalar in [None, *range(len(ranges) if len(ranges) > 1 else 0)]:
        shapes = [() if number == scalar else (size,) for number in range(len(ranges))]
        values = [
            np.asarray(rng.integers(0, 2, shape) if span == WHOLE else rng.uniform(*span, shape), float)
            for span, shape in zip(ranges, shapes, strict=True)
        ]
        position, args = variables(shapes)
        point = np.concatenate([value.ravel() for value in values])
        is_whole = np.concatenate(
            [np.full(v.size, span == WHOLE) for v, span in zip(values, ranges, strict=True)]
        )
        node, expected = apply(name, *args), reference(*values).astype(float)
        np.testing.assert_allclose(Function([position], [node]).flat(point[None])[0], expected, 1e-12, 1e-13)
        # Once as a total in one pass, and once forward and in reverse under another operation.
        assert_gradient([node], position, point, expected.sum(), np.flatnonzero(is_whole))
        assert_gradient(
            [apply("sin", node)], position, point, np.sin(expected).sum(), np.flatnonzero(is_whole)
        )


EDGES = [0.0, -0.0, 5e-324, 1e-310, 1e-300, 1e-17, 0.34, 1, 709.7, 710, 745, 746, 1e300, np.inf, np.nan]


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh", "sqrt", "sigmoid", "softplus"])
def test_function_is_within_a_few_ulp_over_all_doubles(name):
    rng = np.random.default_rng(1)
    x = np.concatenate(
        [EDGES, 10 ** rng.uniform(-320, 308, 5000), rng.uniform(0, 750, 5000), rng.random(5000)]
    )
    x = np.concatenate([x, -x])
    position = Node("variable", (), x.shape)
    with np.errstate(all="ignore"):
        expected = OPERATIONS[name][0](x)
    found = Function([position], [apply(name, position)]).flat(x[None])[0]
    np.testing.assert_allclose(
        found, expected, rtol=1.5e-15, atol=4e-308 if name in ("sigmoid", "softplus") else 1e-323
    )


def values_and_slopes(name, *values):
    position, args = variables([value.shape for value in values])
    node, point = apply(name, *args), np.concatenate(values)[None]
    slopes = Tape(lower_density(collect([node], position), position)).evaluate(point)[1]
    return Function([position], [node]).flat(point)[0], slopes.reshape(len(values), -1)


def test_the_normal_distribution_function_holds_in_both_tails():
    rng = np.random.default_rng(5)
    x = np.concatenate([[0, 1e-300, np.inf], rng.uniform(0, 37, 5000), 10 ** rng.uniform(-3, 150, 5000)])
    x = np.concatenate([x, -x])
    # Rounding x^2 / 2 costs as many ulp as that is large.
    tolerance = 2e-15 * (1 + np.minimum(abs(x), 40) ** 2 / 4)
    for name, expected in (("Phi", special.ndtr(x)), ("log_Phi", special.log_ndtr(x))):
        found, (slopes,) = values_and_slopes(name, x)
        assert np.isclose(found, expected, tolerance, 1e-307).all()
    is_finite = np.isfinite(x)
    hazards = np.sqrt(2 / np.pi) / special.erfcx(-x[is_finite] / np.sqrt(2))
    assert np.isclose(slopes[is_finite], hazards, tolerance[is_finite], 1e-307).all()


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_circular_function_holds_at_any_angle(name):
    rng = np.random.default_rng(6)
    x = np.concatenate([EDGES[:-2], np.arange(2000) * np.pi / 2, 10 ** rng.uniform(-5, 12, 5000)])
    x = np.concatenate([x, -x])
    found, (slopes,) = values_and_slopes(name, x)
    np.testing.assert_allclose(found, getattr(np, name)(x), rtol=1e-15)
    np.testing.assert_allclose(slopes, np.cos(x) if name == "sin" else -np.sin(x), rtol=1e-15)


def test_a_power_is_the_c_librarys_at_every_edge():
    edges = np.array([0, 5e-324, 1e-200, 0.5, 1, 2, 3, 1e200, np.inf])
    a, b = (grid.ravel() for grid in np.meshgrid(np.r_[edges, -edges[1:]], np.r_[edges, -edges[1:]]))
    found, slopes = values_and_slopes("power", a, b)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, a**b, rtol=2e-13)
        np.testing.assert_allclose(slopes[0, a == 0], np.where(b == 0, 0, b * a ** (b - 1))[a == 0])


@pytest.mark.parametrize("size", [1, 2, 4, 5, 11, 16, 37])
def test_cholesky_has_the_right_value_and_gradient_at_any_size(size):
    rng = np.random.default_rng(size)
    bases, weights = rng.normal(size=(3, size, size)), rng.normal(size=(size, size))
    bases = bases @ bases.mT + np.eye(size)
    position = Node("variable", (), (3,))
    factor = arrays.cholesky(
        arrays.reshape(arrays.matmul(constant(bases.reshape(3, -1).T), position), (size,) * 2)
    )
    point = np.array([0.5, 1.0, 2.0])
    expected = np.sin(weights * np.linalg.cholesky(np.tensordot(point, bases, 1))).sum()
    assert_gradient([apply("sin", factor * weights)], position, point, expected)


def test_a_scan_survives_gains_whose_product_overflows_and_stops_a_nan_at_a_gain_of_zero():
    position, (gain, shock) = variables([(10,), (10,)])
    scan = Function([position], [arrays.scan(gain, shock)])
    huge = np.r_[np.full(10, 1e100), np.zeros(9), 1.0]
    np.testing.assert_array_equal(scan.flat(huge[None])[0], huge[10:])
    restarted = np.r_[1, 1, 0, np.ones(7), np.nan, np.ones(9)]
    np.testing.assert_array_equal(scan.flat(restarted[None])[0], [np.nan, np.nan, *range(1, 9)])


def test_log_gamma_holds_over_the_range_of_doubles():
    x = 10 ** np.random.default_rng(2).uniform(-300, 300, 5000)
    np.testing.assert_allclose(apply("log_gamma", x).value, special.gammaln(x), rtol=1e-14, atol=1e-14)


def test_log_rising_does_not_cancel_at_a_huge_start():
    assert apply("log_rising", 1e17, 3.0).value == pytest.approx(3 * np.log(1e17), rel=1e-15)


@pytest.mark.parametrize("value", [1e-300, 0.7072, 1.414, 1e300])
def test_a_long_sum_of_logs_neither_overflows_nor_underflows(value):
    position = Node("variable", (), (100_000,))
    tape = Tape(lower_density(collect([apply("log", position)], position), position))
    assert tape.evaluate(np.full((1, position.size), value))[0][0] == pytest.approx(
        position.size * np.log(value)
    )


def test_the_branch_that_where_drops_adds_no_nan_to_the_gradient():
    position, (x,) = variables([(2,)])
    assert_gradient([apply("where", x > 0, apply("sqrt", x), x)], position, np.array([4.0, -1.0]), 1.0)


def scanned(gain, shock):
    result = shock.copy()
    for t in range(1, shock.shape[-1]):
        result[..., t] += np.broadcast_to(gain, shock.shape)[..., t] * result[..., t - 1]
    return result


def scanned_back(gain, shock):
    gains = np.roll(np.broadcast_to(gain, shock.shape)[..., ::-1], 1, axis=-1)
    return scanned(gains, shock[..., ::-1])[..., ::-1]


def shrinkage(gain, sigma, root):
    return make("shrinkage", (gain * gain, sigma * sigma, root * root), root.shape)


def shrunk(gain, sigma, root):
    """By the Cholesky factor of each walk's posterior precision, taken from its last element."""
    sigma, size = np.broadcast_to(sigma, root.shape), root.shape[-1]
    steps = (np.eye(size) - gain * np.eye(size, k=-1)) / sigma[..., None]
    precision = steps.mT @ steps + np.eye(size) * root[..., None] ** 2
    pivots = np.diagonal(np.linalg.cholesky(precision[..., ::-1, ::-1]), axis1=-2, axis2=-1)[..., ::-1]
    return (sigma * pivots) ** -2


def definite(a):
    return arrays.matmul(a, arrays.transpose(a)) + np.eye(a.shape[-1])


MATRIX = np.random.default_rng(3).normal(size=(300, 5))
PLACES = np.random.default_rng(4).integers(0, 7, 600)

ARRAY_OPERATIONS = {
    "take": (lambda x: arrays.take(x, PLACES), lambda x: x[PLACES], (7,)),
    "take in runs": (lambda x: arrays.take(x, np.sort(PLACES)), lambda x: x[np.sort(PLACES)], (7,)),
    "concat": (lambda x, y: arrays.concatenate([x * x, 2.0, y]), lambda x, y: np.r_[x * x, 2, y], (3,), (9,)),
    "sum": (lambda x: arrays.reduce("sum", x), lambda x: x.sum(-1), (3, 11)),
    "max": (lambda x: arrays.reduce("max", x), lambda x: x.max(-1), (3, 11)),
    "logsumexp": (lambda x: arrays.reduce("logsumexp", x), lambda x: special.logsumexp(x, -1), (3, 11)),
    "scan": (arrays.scan, scanned, (2, 9), (2, 9)),
    "scan with one gain": (arrays.scan, scanned, (), (2, 9)),
    **{
        f"scan back {gain}": (lambda a, b: make("scan_back", (a, b), b.shape), scanned_back, gain, (2, 9))
        for gain in [(), (2, 9)]
    },
    **{f"shrinkage {sigma}": (shrinkage, shrunk, (), sigma, (2, 9)) for sigma in [(), (2, 9)]},
    "data times vector": (lambda b: arrays.matmul(constant(MATRIX), b), lambda b: MATRIX @ b, (5,)),
    "matrix times vector": (arrays.matmul, np.matmul, (4, 11), (11,)),
    "matmul": (arrays.matmul, np.matmul, (2, 3, 5), (5, 37)),
    "matmul of whole blocks": (arrays.matmul, np.matmul, (9, 6), (6, 19)),
    "rows and columns": (lambda a, b: a * b, np.multiply, (3, 1), (300,)),
    "short rows": (lambda a, b: a * b, np.multiply, (100, 1), (3,)),
    "three axes": (lambda a, b: a * b, np.multiply, (3, 1, 30), (4, 1)),
    "cholesky": (
        lambda a: arrays.cholesky(definite(a)),
        lambda a: np.linalg.cholesky(a @ a.mT + np.eye(9)),
        (2, 9, 9),
    ),
    **{
        f"solve {factor} {vectors}": (
            lambda a, b: arrays.solve(a + 3 * np.eye(3), b),
            lambda a, b: np.linalg.solve(np.tril(a) + 3 * np.eye(3), b[..., None])[..., 0],
            factor,
            vectors,
        )
        for factor, vectors in [((3, 3), (3,)), ((3, 3), (5, 3)), ((3, 3), (40, 3)), ((4, 3, 3), (4, 3))]
    },
}


@pytest.mark.parametrize("name", ARRAY_OPERATIONS)
def test_array_operation_has_the_right_value_and_gradient(name):
    operation, reference, *shapes = ARRAY_OPERATIONS[name]
    values = [np.random.default_rng(number).uniform(-1, 1, shape) for number, shape in enumerate(shapes)]
    position, args = variables(shapes)
    point = np.concatenate([np.ravel(value) for value in values])
    expected = reference(*values)
    np.testing.assert_allclose(operation(*map(constant, values)).value, expected, atol=1e-13)
    np.testing.assert_allclose(
        Function([position], [operation(*args)])(point[None])[0][0], expected, atol=1e-13
    )
    assert_gradient([apply("sin", operation(*args))], position, point, np.sin(expected).sum())
