import tracemalloc

import numpy as np
import pytest

import workbench as wb
from cython_kernels.samplers.chain import Chain
from cython_kernels.samplers.fisher import FisherFit
from cython_kernels.samplers.hamiltonian_adaptation import HamiltonianAdaptation
from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.nuts import Nuts
from cython_kernels.samplers.split import Split
from cython_kernels.tape.tape import Tape

POSTERIOR = wb.Model("a ~ Gamma(3, 1); b[9] ~ StudentT(5, a, 1); c ~ Normal(sum(b), 0.5)").posterior


def adapted_chain():
    metric = Metric(POSTERIOR.size, True)
    nuts = Nuts(Tape(POSTERIOR.program), metric, 1, 10)
    adaptation = HamiltonianAdaptation(nuts, FisherFit(metric, 0), 0.8, 0.8, 200)
    recorder = Tape(POSTERIOR.function([POSTERIOR.graph.parameters[0].node]).program)
    chain = Chain(nuts, adaptation, recorder, np.random.SFC64(1), 200, 1)
    chain.position = np.zeros(POSTERIOR.size)
    return chain


def run(chain, count, budget):
    draws, statistics = np.empty((count, 1)), np.empty((9, count))
    while not chain.advance(draws, statistics, 0, budget):
        pass
    return draws, statistics


@pytest.fixture(params=["identity", "dense"])
def start(request):
    chain = adapted_chain()
    run(chain, 1, 10**6)
    assert chain.transition.metric.is_dense
    metric = chain.transition.metric if request.param == "dense" else Metric(POSTERIOR.size)
    return metric, chain.position, np.random.default_rng(1).normal(size=POSTERIOR.size)


@pytest.fixture(params=["plain", "split"])
def integrator(request):
    if request.param == "plain":
        return lambda metric, step_size: Nuts(Tape(POSTERIOR.program), metric, step_size, 10)
    return lambda metric, step_size: Split(Tape(POSTERIOR.program), metric, step_size, 10, np.inf)


def test_a_split_step_is_an_exact_rotation_under_a_normal_wherever_its_centre():
    centre, rng = np.array([5.0, -300, 0]), np.random.default_rng(2)
    tape = Tape(wb.Model("x[3] ~ Normal([5, -300, 0], 1)").posterior.program)
    offset, momentum = rng.normal(size=(2, 3))
    position, final_momentum, _ = Split(tape, Metric(3), 1.5, 10, np.inf).integrate(
        centre + offset, momentum, 3
    )
    angle = 3 * 2 * np.arctan(1.5 / 2)
    np.testing.assert_allclose(position - centre, offset * np.cos(angle) + momentum * np.sin(angle))
    np.testing.assert_allclose(final_momentum, momentum * np.cos(angle) - offset * np.sin(angle))


def test_leapfrog_is_reversible(start, integrator):
    metric, position, momentum = start
    nuts = integrator(metric, 0.1)
    there, final_momentum, _ = nuts.integrate(position, momentum, 20)
    back, back_momentum, _ = nuts.integrate(there, -final_momentum, 20)
    assert abs(there - position).max() > 0.5
    np.testing.assert_allclose(back, position, atol=1e-11)
    np.testing.assert_allclose(-back_momentum, momentum, atol=1e-11)


def test_energy_error_falls_as_the_step_squared(start, integrator):
    metric, position, momentum = start
    tape = Tape(POSTERIOR.program)
    energy = momentum @ momentum / 2 - tape.evaluate(position[None])[0][0]
    errors = [integrator(metric, 1 / n).integrate(position, momentum, n)[2] - energy for n in (200, 400, 800)]
    np.testing.assert_allclose(np.divide(errors[:-1], errors[1:]), 4, rtol=0.01)


def test_the_size_of_chunks_cannot_change_the_draws():
    whole, pieces = run(adapted_chain(), 100, 10**9), run(adapted_chain(), 100, 1)
    np.testing.assert_array_equal(whole[0], pieces[0])
    np.testing.assert_array_equal(whole[1], pieces[1])


def test_a_chain_allocates_nothing_once_it_is_set_up():
    chain, draws, statistics = adapted_chain(), np.empty((1000, 1)), np.empty((9, 1000))
    tracemalloc.start()
    assert chain.advance(draws, statistics, 0, 10**9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200
