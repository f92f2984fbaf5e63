import numpy as np
import pytest

import workbench as wb
from cython_kernels.tape.tape import Tape

ALL = lambda x: x.ravel()  # noqa: E731
BUT_LAST = lambda x: x[..., :-1].ravel()  # noqa: E731

# Each with the elements of `x` that its density is over.
CASES = {
    "x[3] ~ Normal(0, 1)": ALL,
    "x[3] ~ Gamma(2, 1)": ALL,
    "x[3] ~ Normal(0, 1, upper=[1, 2, 3])": ALL,
    "x[3] ~ Uniform(-1, [1, 2, 3])": ALL,
    "x[4] ~ Normal(0, 1, lower=[0, -inf, 1, -inf], upper=[2, 1, inf, inf])": ALL,
    "x[2, 3] ~ Normal(0, 1, ordered=True)": ALL,
    "x[3] ~ Gamma(2, 1, ordered=True)": ALL,
    "x[3] ~ Normal(0, 1, upper=2, ordered=True)": ALL,
    "x[2, 3] ~ Uniform(1, 4, ordered=True)": ALL,
    "x[2] ~ Dirichlet([1, 2, 3, 4])": BUT_LAST,
    "x ~ Dirichlet([2, 2, 2], ordered=True)": BUT_LAST,
    "x[2] ~ InverseWishart(5, eye(3))": lambda x: x[..., *np.tril_indices(3)].ravel(),
    "x[2] ~ LKJCholesky(4, 2)": lambda x: x[..., *np.tril_indices(4, -1)].ravel(),
}


@pytest.mark.parametrize("text", CASES)
def test_transform_inverts_and_has_its_numerical_jacobian(text):
    model = wb.Model(text)
    posterior, free = model.posterior, CASES[text]
    constrain = posterior.function([model.graph.parameters[0].node])
    point = np.random.default_rng(1).normal(size=(1, posterior.size))
    np.testing.assert_allclose(posterior.unconstrain.flat(constrain.flat(point)), point, atol=1e-9)

    steps = 1e-6 * np.eye(posterior.size)
    pairs = zip(constrain(point + steps)[0], constrain(point - steps)[0], strict=True)
    log_jacobian = np.linalg.slogdet([(free(above) - free(below)) / 2e-6 for above, below in pairs])[1]
    assert posterior.log_jacobian.flat(point).item() == pytest.approx(log_jacobian, abs=1e-6)
    expected = model.logp({"x": constrain(point)[0][0]}) + log_jacobian
    assert Tape(posterior.program).evaluate(point)[0][0] == pytest.approx(expected, abs=1e-6)


def test_a_bound_may_depend_on_another_parameter():
    draws = wb.sample("a ~ Uniform(0, 1); b ~ Flat(lower=0, upper=1 - a)", seed=1, draws=4000).posterior
    # Flat is not renormalised, so the pair is uniform on the triangle.
    assert float((draws["a"] + draws["b"]).max()) < 1
    assert float(draws["a"].mean()) == pytest.approx(1 / 3, abs=0.012)
