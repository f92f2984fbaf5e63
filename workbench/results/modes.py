"""Tells chains that have settled in different modes from chains that are merely slow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.results.diagnostics import TAILS, Draws, arviz
from workbench.results.elements import Element
from workbench.results.wording import which_chains

SETTLED_ESS = 15  # in one chain. A chain that drifts has a handful, however long it is
CLEAR_LEAD = 5  # in log density
MOST_LISTED = 4


@dataclass(frozen=True)
class Modes:
    """Each row of `members` marks a mode's chains. `element` is the first that tells any of them apart."""

    members: NDArray[np.bool_]
    element: Element


def find_modes(elements: Sequence[Element]) -> Modes | None:
    """Chains are in different modes if their central 90% intervals are apart, and each mixes on its own.

    A few that cross from one mode to another would bridge the gap, and belong to none.
    """
    if not elements:
        return None
    widths = np.ptp(np.quantile(elements[0].draws, TAILS, axis=1), axis=0)
    is_narrow = widths <= 2 * np.median(widths)
    return _modes(elements, np.ones_like(is_narrow)) or (
        None if is_narrow.all() else _modes(elements, is_narrow)
    )


def _modes(elements: Sequence[Element], chosen: NDArray[np.bool_]) -> Modes | None:
    groupings = {element: groups for element in elements if (groups := _groups(element.draws[chosen])).any()}
    if not groupings:
        return None
    with np.errstate(all="ignore"):
        ess = np.array([[_own_ess(chain) for chain in element.draws[chosen]] for element in groupings])
    if min(np.median(ess, axis=axis).min() for axis in (0, 1)) < SETTLED_ESS:
        return None
    signatures = np.column_stack(list(groupings.values()))
    firsts = np.sort(np.unique(signatures, axis=0, return_index=True)[1])
    members = np.zeros((len(firsts), len(chosen)), bool)
    members[:, chosen] = (signatures[firsts, None] == signatures).all(axis=2)
    return Modes(members, next(iter(groupings)))


def _own_ess(chain: Draws) -> float:
    return float(arviz().ess(chain[None], method="bulk")) if np.ptp(chain) > 0 else 0.0


def _groups(draws: Draws) -> NDArray[np.intp]:
    """For each chain, the number of its run of overlapping intervals."""
    low, high = np.quantile(draws, TAILS, axis=1)
    order = np.argsort(low)
    is_apart = low[order][1:] > np.maximum.accumulate(high[order])[:-1]
    return np.asarray(np.append(0, np.cumsum(is_apart))[np.argsort(order)], np.intp)


def describe_modes(modes: Modes, log_density: Draws | None) -> str:
    """Where each mode is and, by the chains' mean `log_density`, whether one of them fits best."""
    element, members = modes.element, modes.members
    levels = [0.0 if log_density is None else float(log_density[chains].mean()) for chains in members]
    ranked = members[np.argsort(np.negative(levels), kind="stable")]
    places = [f"near {np.median(element.draws[c]):.4g} in {which_chains(c)}" for c in ranked[:MOST_LISTED]]
    often = "never" if members.any(axis=0).all() else "seldom"
    text = (
        f"The chains are in {len(members)} different modes, and {often} move between them: "
        f"`{element.name}` is {'; '.join(places + ['...'] * (len(members) > MOST_LISTED))}."
    )
    if log_density is None:
        return text
    second, best = sorted(levels)[-2:]
    if best - second < CLEAR_LEAD:
        which = "Both" if len(members) == 2 else "The best two"
        return f"{text} {which} fit about equally well, and the number of chains in each is not its weight."
    return (
        f"{text} The log density is higher by {best - second:,.0f} in {which_chains(ranked[0])}, so the "
        "rest are probably caught in minor modes."
    )
