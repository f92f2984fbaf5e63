import numpy as np
import pytest
from scipy import integrate

import workbench as wb
from cython_kernels.samplers.warp import Warp
from cython_kernels.tape.tape import Tape


@pytest.mark.parametrize(("skew", "tails"), [(-0.8, 0), (0.05, 0), (0.4, 0), (0, 0.2), (0, 2)])
def test_a_warp_keeps_the_total_probability(skew, tails):
    warp = Warp(Tape(wb.Model("x ~ Gamma(2, 3)").posterior.program))
    warp.set([0.3], [skew], [tails])
    points = np.linspace(-150, 150, 300_001)
    assert integrate.simpson(np.exp(warp.evaluate(points[:, None], False)[0]), x=points) == pytest.approx(
        1, 1e-6
    )


def test_a_warp_has_the_gradient_of_its_density():
    rng = np.random.default_rng(1)
    warp = Warp(Tape(wb.Model("a ~ Gamma(3, 1); b[39] ~ StudentT(5, a, 1)").posterior.program))
    kinds = rng.integers(3, size=40)
    warp.set(rng.normal(size=40), rng.normal(0, 0.3, 40) * (kinds == 1), rng.random(40) * (kinds == 2))
    point, steps = rng.normal(size=40), 1e-6 * np.eye(40)
    differences = (warp.evaluate(point + steps)[0] - warp.evaluate(point - steps, False)[0]) / 2e-6
    np.testing.assert_allclose(warp.evaluate(point[None])[1][0], differences, atol=1e-6)
