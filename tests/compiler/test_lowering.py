"""Random expressions, long enough for tiles and fusion, against the same expressions folded on numbers."""

import numpy as np
import pytest

from cython_kernels.tape.tape import Tape
from workbench.compiler.lowering import lower_density
from workbench.compiler.summands import collect
from workbench.language import arrays
from workbench.language.nodes import Node, apply, constant, exp, where

SHAPES = [(40,), (300,), (513,), (100, 3), (5, 70), (20, 20)]
SIZE = 12


def leaf(rng, position, shape):
    def some(own):
        return arrays.take(position, rng.integers(0, SIZE, own))

    sorted_places = np.sort(rng.integers(0, 3, np.prod(shape))).reshape(shape)
    choices = [
        lambda: some(()),
        lambda: some(shape),
        lambda: some(shape[-1:]),
        lambda: some((shape[0], 1)[: len(shape)]),
        lambda: arrays.take(position, sorted_places),
        lambda: constant(rng.normal(size=shape)),
        lambda: constant(rng.integers(0, 3, shape)) * some(()),
        lambda: arrays.matmul(constant(rng.normal(size=(shape[0], 2))), some((2, *shape[1:]))),
    ]
    return choices[rng.integers(len(choices))]()


def step(rng, a, b, c, shape):
    def positive(x):
        return 0.5 + apply("softplus", x)

    def mask():
        return constant(rng.integers(0, 2, shape))

    def whole(x):
        return arrays.broadcast_to(x, shape)

    scale = positive(c)
    choices = [
        *[lambda: a + b, lambda: a - b, lambda: a * b] * 3,
        lambda: a / positive(b),
        lambda: a / exp(apply("tanh", b)),
        lambda: apply("square", apply("tanh", a) - apply("sin", b)),
        lambda: apply(rng.choice(["sin", "sigmoid", "softplus", "log_Phi"]), a),
        lambda: apply("log_gamma", positive(a)),
        lambda: apply("normal", a, b, 1 / scale) - apply("log", scale),
        lambda: mask() * apply("cos", a),
        lambda: where(mask(), apply("log_Phi", a), b),
        lambda: arrays.take(whole(a), rng.permutation(int(np.prod(shape))).reshape(shape)),
        lambda: arrays.unsqueeze(arrays.reduce("logsumexp", whole(a))),
        lambda: arrays.scan(0.5, whole(a)),
    ]
    return choices[rng.integers(len(choices))]()


def parts_of(seed, position):
    rng = np.random.default_rng(seed)
    shape = SHAPES[seed % len(SHAPES)]
    made = [leaf(rng, position, shape)]

    def operand():
        """Mostly the newest node or a new leaf, and at times one that is used again."""
        kind = rng.random()
        return made[-1] if kind < 0.4 else leaf(rng, position, shape) if kind < 0.85 else rng.choice(made)

    for _ in range(rng.integers(2, 9)):
        made.append(step(rng, operand(), operand(), operand(), shape))
    return [made[-1], apply("sin", made[-2])]


@pytest.mark.parametrize("seeds", np.arange(300).reshape(6, -1))
def test_a_lowered_sum_has_the_value_and_the_slope_of_the_folded_one(seeds):
    for seed in seeds:
        point, direction = np.random.default_rng(seed).normal(0, 0.5, (2, SIZE))
        low, middle, high = (
            sum(part.numbers.sum() for part in parts_of(seed, constant(point + distance * direction)))
            for distance in (-1e-6, 0, 1e-6)
        )
        position = Node("variable", (), (SIZE,))
        tape = Tape(lower_density(collect(parts_of(seed, position), position), position))
        tape.evaluate(np.full((1, SIZE), np.nan))
        (value,), (gradient,) = tape.evaluate(point[None])
        assert value == pytest.approx(middle, rel=1e-10, abs=1e-9), seed
        assert tape.evaluate(point[None], False)[0][0] == pytest.approx(middle, rel=1e-10, abs=1e-9), seed
        slope = (high - low) / 2e-6
        assert gradient @ direction == pytest.approx(slope, rel=1e-5, abs=1e-5 + 1e-8 * abs(middle)), seed
