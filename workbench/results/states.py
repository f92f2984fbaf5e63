"""Whether a sampler that draws discrete states moves between them as often as the posterior says."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from workbench.results.advice import advise
from workbench.results.diagnostics import RARE_SHARE
from workbench.results.elements import Element
from workbench.results.wording import others, percent, which_chains

EXPECTED_VISITS = 25  # with fewer, a healthy chain might make none


def stuck_states(elements: Sequence[Element], method: str) -> Iterator[str]:
    latents = [element for element in elements if element.is_latent and element.is_chained]
    found = [(element, *_missed(element)) for element in latents]
    needed = max(RARE_SHARE, EXPECTED_VISITS / latents[0].draws.shape[1]) if latents else 1
    stuck = [(element, shares >= needed, shares, states) for element, shares, states in found]
    cure = advise("stuck states", method)
    if stuck := [each for each in stuck if each[1].any()]:
        element, chains, shares, states = max(stuck, key=lambda each: each[2].sum())
        worst = int(shares.argmax())
        draws = element.draws[worst]
        what = f"never reaches {states[worst]:g}" if np.ptp(draws) else f"never leaves {draws[0]:g}"
        yield (
            f"`{element.name}`{others(stuck)} is stuck in {which_chains(chains)}: in chain {worst} it "
            f"{what}, though it should in {percent(shares[worst])} of the draws. {cure}"
        )
    elif (
        latents and len(latents[0].draws) == 1 and all(e.is_constant and not e.probabilities for e in latents)
    ):
        yield (
            f"`{latents[0].name}`{others(latents)} never changed, and one chain cannot show whether it is "
            "certain or stuck. Raise `chains`."
        )


def _missed(element: Element) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each chain, the likeliest state that it never took, after that state's probability.

    For a chain that never moved, it is the probability of all the others. Where the probabilities are not
    known, the draws of all the chains stand in for them.
    """
    if element.probabilities:
        states, shares = np.array(list(element.probabilities.items())).T
    else:
        states, counts = np.unique(element.draws, return_counts=True)
        shares = counts / element.draws.size
    missed = np.array([np.where(np.isin(states, chain), 0, shares) for chain in element.draws])
    is_still = np.ptp(element.draws, axis=1) == 0
    return np.where(is_still, missed.sum(axis=1), missed.max(axis=1)), states[missed.argmax(axis=1)]
