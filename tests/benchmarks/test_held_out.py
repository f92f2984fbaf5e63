import numpy as np
import pytest

import workbench as wb
from benchmarks import held_out
from benchmarks.checks import disagreement, moments
from benchmarks.made_up import logistic_rows


@pytest.mark.parametrize("name", sorted(set(held_out.models()) - {held_out.LONG}))
def test_ess_is_taken_over_all_of_a_models_parameters(name):
    problem = held_out.load(name)
    assert set(wb.Model(problem.model, problem.data).parameters) == set(problem.parameters)


def test_the_laplace_approximation_is_the_posterior_of_many_rows():
    data = logistic_rows(np.random.default_rng(1), 20_000, 2)
    model = held_out.models()[held_out.LONG]
    tree = wb.sample(model, data, sampler="nuts", chains=2, draws=200, seed=1, diagnose=False)
    found = moments({name: tree["posterior"][name].values for name in ("alpha", "beta")})
    assert disagreement(found, held_out.laplace(data)) is None
