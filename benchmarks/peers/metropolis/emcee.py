"""emcee with a vectorised density, keeping as many draws in all as the others do.

More walkers spread Python's cost over more draws, but each needs its own burn-in. For ESS each walker is a
chain: that averages the walkers' autocorrelations, as emcee's own estimate does.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import emcee
import numpy as np
from numpy.typing import NDArray

from benchmarks.trials import CHAINS, DIRECT, Output, Problem, Request, Variant

WALKERS = (1000, 400, 100, 32)
BURN_IN = 50  # steps, from draws of the prior

# A move, given the walkers' positions. `direct` is emcee's default.
MOVES: dict[str, Callable[[NDArray[np.float64]], Any]] = {
    "random_walk": lambda walkers: emcee.moves.GaussianMove(2.4**2 * float(walkers.var())),
    "differential_evolution": lambda _: emcee.moves.DEMove(),
    DIRECT: lambda _: emcee.moves.StretchMove(),
}


def variants(problem: Problem) -> Iterator[Variant]:
    for form, move in MOVES.items():
        for walkers in WALKERS:
            sample = partial(_sample, problem.data, move, walkers)
            yield Variant("emcee", form, f"{walkers} walkers", sample, _read)


def _sample(data: dict[str, Any], move: Callable[[Any], Any], walkers: int, request: Request) -> Any:
    heads, tails = data["heads"], data["n"] - data["heads"]

    def log_density(points: NDArray[np.float64]) -> NDArray[np.float64]:
        p = points[:, 0]
        inside = (p > 0) & (p < 1)
        p = np.where(inside, p, 0.5)
        return np.where(inside, (heads + 1) * np.log(p) + (tails + 1) * np.log1p(-p), -np.inf)

    random = np.random.RandomState(request.seed)
    state = emcee.State(random.beta(2, 2, (walkers, 1)), random_state=random.get_state())
    burner = emcee.EnsembleSampler(walkers, 1, log_density, moves=move(state.coords), vectorize=True)
    state = burner.run_mcmc(state, BURN_IN, store=False)
    sampler = emcee.EnsembleSampler(walkers, 1, log_density, moves=move(state.coords), vectorize=True)
    sampler.run_mcmc(state, max(1, CHAINS * request.draws // walkers))
    return sampler.get_chain()


def _read(chain: NDArray[np.float64]) -> Output:
    steps, walkers, _ = chain.shape
    return Output({"p": chain[:, :, 0].T}, evaluations=(BURN_IN + steps) * walkers)
