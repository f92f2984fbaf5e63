from itertools import product

import numpy as np
import pytest

import workbench as wb

CHAIN = "z[len(y)] ~ MarkovChain(P, init=first); y ~ Normal(m[z], 1)"


def paths(text, data, particles, draws=20_000):
    sampler = {"particle_gibbs": {"particles": particles}}
    tree = wb.sample(text, data, sampler=sampler, draws=draws, seed=1, diagnose=False)
    return tree.posterior["z"].values


def assert_shares(events, expected):
    """Within five standard errors, from the means of 100 batches."""
    error = events.reshape(100, -1).mean(axis=1).std() / 10
    assert abs(events.mean() - expected) < 5 * error + 1e-4 < 0.05


@pytest.mark.parametrize(("states", "particles"), [(2, 5), (3, 2), (3, 6), (4, 3), (5, 4), (5, 10_000)])
def test_paths_have_their_enumerated_probabilities(states, particles):
    random = np.random.default_rng(states)
    moves, first = random.dirichlet(np.ones(states), states), random.dirichlet(np.ones(states))
    m, y = np.arange(states) / 2, random.normal(1, 1, 3)
    z = paths(CHAIN, {"P": moves, "first": first, "m": m, "y": y}, particles)
    every = np.array(list(product(range(states), repeat=3)))
    weights = first[every[:, 0]] * moves[every[:, :-1], every[:, 1:]].prod(axis=1)
    weights *= np.exp(-0.5 * (y - m[every]) ** 2).prod(axis=1)
    for step, pair in product(range(2), product(range(states), repeat=2)):
        expected = weights[(every[:, step : step + 2] == pair).all(axis=1)].sum() / weights.sum()
        if expected > 0.005:
            assert_shares((z[..., step : step + 2] == pair).all(axis=-1), expected)


def test_with_one_particle_the_path_never_moves():
    data = {"P": [[0.8, 0.2], [0.2, 0.8]], "first": [0.5, 0.5], "m": [0, 1], "y": [1, 1, 0, 1, 0, 0]}
    z = paths(CHAIN, data, 1, 50)
    assert (z == z[:, :1]).all()


def test_a_path_passes_between_rare_states_when_the_common_one_is_ruled_out():
    data = {"P": np.full((3, 3), 1 / 3), "first": [0.03, 0.01, 0.96], "m": [0, 0, 1000], "y": [0.0]}
    for chain in paths(CHAIN, data, 20, 50_000):
        assert_shares(chain == 0, 0.75)


def test_particles_far_below_the_best_state_keep_their_proportions():
    """The state that the data favours by a factor of exp(5000) cannot be reached."""
    moves = [[0.7, 0.3, 0], [0.2, 0.8, 0], [0, 0, 1]]
    z = paths(CHAIN, {"P": moves, "first": [0.5, 0.5, 0], "m": [0, 0, 100], "y": [100.0, 100.0]}, 5)
    assert_shares((z == [0, 1]).all(axis=-1), 0.15)
    assert_shares((z == [1, 1]).all(axis=-1), 0.4)
