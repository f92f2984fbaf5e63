"""Whether a run can be trusted, in plain words: what is wrong, with which variable, and what to try."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from workbench.results.advice import advise
from workbench.results.diagnostics import ESS_NEEDED, FEWEST_DRAWS, Draws, energy_fractions, r_hat_limit
from workbench.results.divergences import divergence_source, divergent_scores
from workbench.results.elements import (
    Element,
    acceptance,
    divergent_draws,
    elements_of,
    recorded,
    sampler_statistic,
    unkept_elements,
)
from workbench.results.labellings import relabelling_notes
from workbench.results.modes import describe_modes, find_modes
from workbench.results.states import stuck_states
from workbench.results.stops import with_draws
from workbench.results.wording import count, others, percent, which_chains

if TYPE_CHECKING:
    from xarray import DataTree

ENERGY_FRACTION_NEEDED = 0.3
DEEP_SHARE_LIMIT = 0.05  # of draws whose trajectory was cut short at the greatest tree depth
R_HAT_APART = 1.1  # from here on, more draws alone are unlikely to be the cure
DIVERGENT_SHARE_THAT_STALLS = 0.01
ACCEPTANCE_RANGE = (0.1, 0.7)  # outside it, a Metropolis proposal has the wrong size
# R-hat is itself noisy, so among hundreds of healthy elements the largest may pass the limit.
# One element in each hundred may do so, up to this value.
R_HAT_BY_CHANCE = 1.02
MOST_TRACED = 20  # elements, in the search for modes


@dataclass(frozen=True)
class Verdict:
    """`problems` make a run suspect, and `notes` do not. Any divergences gather along the `source`."""

    status: Literal["ok", "suspect", "partial"]
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    source: str | None = None


@dataclass(frozen=True)
class _Evidence:
    tree: "DataTree"
    elements: Sequence[Element]

    @property
    def method(self) -> str:
        return str(self.tree.attrs.get("method", ""))

    @property
    def chains(self) -> int:
        return self.tree.children["posterior"].sizes.get("chain", 0)

    @property
    def draws(self) -> int:
        return self.tree.children["posterior"].sizes.get("draw", 0)

    @cached_property
    def judged(self) -> list[Element]:
        return [element for element in self.elements if element.is_judged]

    @cached_property
    def parameters(self) -> list[Element]:
        return [element for element in self.judged if element.is_continuous_parameter]

    @cached_property
    def unmixed(self) -> list[Element]:
        """The elements whose R-hat is too high: parameters first, and the worst first."""
        high = [element for element in self.judged if element.is_unmixed]
        return sorted(high, key=lambda element: (*_precedence(element), -element.convergence.r_hat))

    @cached_property
    def scarce(self) -> list[Element]:
        """The elements whose ESS is too low, in the same order."""
        low = [element for element in self.judged if element.ess < ESS_NEEDED]
        return sorted(low, key=lambda element: (*_precedence(element), element.ess))

    @property
    def unmixed_by_chance(self) -> bool:
        few = 0 < len(self.unmixed) <= len(self.judged) // 100
        return few and not self.scarce and self.greatest_r_hat < R_HAT_BY_CHANCE

    @property
    def greatest_r_hat(self) -> float:
        return max((element.convergence.r_hat for element in self.unmixed), default=1.0)

    @cached_property
    def diverging(self) -> NDArray[np.bool_] | None:
        return divergent_draws(self.tree)

    @cached_property
    def source(self) -> Element | None:
        return None if self.diverging is None else divergence_source(self.parameters, self.diverging)

    @cached_property
    def modes(self) -> str | None:
        """What to say if the chains are in different modes."""
        apart = [e for e in self.unmixed if e.convergence.r_hat >= R_HAT_APART and not e.follows_states]
        # A named value may be constant within a mode, which would pass for a chain that does not mix.
        apart = [e for e in apart if e.is_parameter] or [e for e in apart if np.ptp(e.draws, axis=1).all()]
        lp = sampler_statistic(self.tree, "lp")
        lp = lp if lp is not None and np.isfinite(lp).all() else None
        found = find_modes(apart[:MOST_TRACED] + ([] if lp is None else [Element.alone("lp", lp)]))
        return describe_modes(found, lp) if found else None


def _precedence(element: Element) -> tuple[bool, bool]:
    return not element.is_parameter, element.is_latent


def judge(tree: "DataTree", cores: int = 1) -> Verdict:
    return judge_elements(tree, elements_of(tree, cores=cores) + unkept_elements(tree, cores))


def judge_elements(tree: "DataTree", elements: Sequence[Element]) -> Verdict:
    """`elements` are all of the tree's, the unkept too."""
    run = _Evidence(tree, elements)
    problems, notes = list(_not_finite(run)), []
    if run.method != "exact":
        problems += _of_chains(run, has_problems=bool(problems))
        notes = [*relabelling_notes(tree), *recorded(tree, "remedies"), *_chance(run)]
    source = run.source.name if run.source else None
    if stop := tree.attrs.get("stopped"):
        return Verdict("partial", (with_draws(stop, run.draws), *problems), tuple(notes), source)
    return Verdict("suspect" if problems else "ok", tuple(problems), tuple(notes), source)


def _of_chains(run: _Evidence, has_problems: bool) -> list[str]:
    of_transitions = [*_divergent(run), *_too_deep(run)]
    if run.draws < FEWEST_DRAWS:
        too_short = (
            f"{count(run.draws, 'draw')} in a chain cannot show whether it has converged. "
            "Raise `draws`, or leave it out to sample until it has."
        )
        return [too_short, *of_transitions]
    # A stuck chain spoils R-hat, ESS and E-BFMI as well, so they would add nothing.
    problems = ([*_stuck(run)] or [*_unexplored(run), *_low_energy(run)]) + of_transitions
    return [*problems, *(_improper(run) if (problems or has_problems) and not run.modes else ())]


def _not_finite(run: _Evidence) -> Iterator[str]:
    if broken := [element for element in run.elements if not element.is_finite]:
        first = min(broken, key=lambda element: not element.is_parameter)
        yield (
            f"`{first.name}`{others(broken)} is NaN or infinite in "
            f"{np.count_nonzero(~np.isfinite(first.draws)):,} of {count(first.draws.size, 'draw')}. "
            "Look for an overflow, a division by zero, or a `log` or `sqrt` of a negative number."
        )


def _stuck(run: _Evidence) -> Iterator[str]:
    returned = [each for each in run.parameters if (each.draws[:, 0] == each.draws[:, -1]).any()]
    still = [(element, np.ptp(element.draws, axis=1) == 0) for element in returned]
    stuck = [(element, chains) for element, chains in still if chains.any()]
    cure = advise("stuck", run.method)
    if stuck:
        element, chains = max(stuck, key=lambda pair: pair[1].sum())
        where = which_chains(chains)
        yield f"`{element.name}`{others(stuck)} is stuck: it kept one value in {where}. {cure}"
    elif (
        not (run.parameters or recorded(run.tree, "latents"))
        and (rates := sampler_statistic(run.tree, "acceptance_rate")) is not None
    ):
        # With no parameter stored, a stuck run's named values would pass for constants.
        chains = rates.reshape(run.chains, -1).mean(axis=1) < 1e-3
        if chains.any():
            yield f"The sampler is stuck: it accepted next to nothing in {which_chains(chains)}. {cure}"


def _unexplored(run: _Evidence) -> Iterator[str]:
    """States that are stuck explain their own R-hat and ESS, and modes explain states that never change."""
    stuck = [] if run.modes else list(stuck_states(run.elements, run.method))
    yield from stuck
    if not stuck or not all(element.follows_states for element in (*run.unmixed, *run.scarce)):
        yield from _unconverged(run)


def _unconverged(run: _Evidence) -> Iterator[str]:
    findings = [run.modes] if run.modes else []
    if run.unmixed and not run.unmixed_by_chance:
        worst = run.unmixed[0]
        who = "The chains" if run.chains > 1 else "The two halves of the chain"
        r_hat = f"{worst.convergence.r_hat:.3f}" if worst.convergence.r_hat < 10 else "over 10"
        findings.append(
            f"{who} disagree about `{worst.name}`{others(run.unmixed)}: "
            f"R-hat is {r_hat}, and should be below {r_hat_limit(worst.follows_states)}."
        )
    if run.scarce and not run.modes:
        worst = run.scarce[0]
        findings.append(
            f"Too few effective draws of `{worst.name}`{others(run.scarce)}: "
            f"{'bulk' if worst.ess == worst.convergence.ess_bulk else 'tail'} ESS is {int(worst.ess)}, "
            f"and should be at least {ESS_NEEDED}."
        )
    if not findings:
        return
    if run.draws >= run.tree.attrs.get("draw_cap", np.inf):
        findings.append(f"Sampling stopped at its cap of {count(run.draws, 'draw')} in a chain.")
    yield " ".join([*findings, _cure_for_slow_mixing(run)])


def _cure_for_slow_mixing(run: _Evidence) -> str:
    if run.modes:
        return advise("modes", run.method)
    if run.chains * run.draws < 2 * ESS_NEEDED:
        return "The run is short: raise `draws`, or leave it out to sample until it has converged."
    if run.diverging is not None and run.diverging.mean() > DIVERGENT_SHARE_THAT_STALLS:
        return "The divergences are the likely cause, so deal with them first."
    rate = acceptance(run.tree)
    low, high = ACCEPTANCE_RANGE
    if (rate < low or rate > high) and (cure := advise("bold" if rate < low else "timid", run.method)):
        return f"It accepted {percent(rate)} of its moves. {cure}"
    cure = (rate == 1 and advise("coupled", run.method)) or advise("slow", run.method)
    if run.greatest_r_hat >= R_HAT_APART and run.method == "gibbs":
        return f"{cure} {advise('apart', run.method)}"
    if run.greatest_r_hat >= R_HAT_APART:
        return f"{advise('apart', run.method)} Otherwise, {cure[0].lower()}{cure[1:]}"
    return cure


def _chance(run: _Evidence) -> Iterator[str]:
    if run.draws >= FEWEST_DRAWS and run.unmixed_by_chance:
        worst = max(run.unmixed, key=lambda element: element.convergence.r_hat)
        yield (
            f"R-hat reaches {worst.convergence.r_hat:.3f} for `{worst.name}`{others(run.unmixed)}, "
            f"which chance explains among {len(run.judged):,} elements with enough effective draws."
        )


def _low_energy(run: _Evidence) -> Iterator[str]:
    if (energy := sampler_statistic(run.tree, "energy")) is None:
        return
    fractions = energy_fractions(energy)
    if (low := fractions < ENERGY_FRACTION_NEEDED).any():
        tied = _following(run.parameters, energy)
        yield (
            f"The energy changes too slowly in {which_chains(low)}, so the tails may be unexplored: "
            f"E-BFMI is {fractions[low].min():.2f}, and should be at least {ENERGY_FRACTION_NEEDED}. "
            + (f"It follows `{tied.name}` most closely. " if tied else "")
            + advise("energy", run.method)
        )


def _following(parameters: Sequence[Element], energy: Draws) -> Element | None:
    """The one whose ranks go most closely with the energy's, if any does so clearly."""
    ranks = energy.argsort(axis=None).argsort()
    ties = {e: abs(np.corrcoef(e.draws.argsort(axis=None).argsort(), ranks)[0, 1]) for e in parameters}
    return max((each for each in parameters if ties[each] > 0.5), key=ties.__getitem__, default=None)


def _divergent(run: _Evidence) -> Iterator[str]:
    if (diverging := run.diverging) is None:
        return
    where = ""
    if element := run.source:
        side = "low" if divergent_scores(element.draws, diverging).mean() < 0 else "high"
        where = f", mostly where `{element.name}` is {side} (near {np.median(element.draws[diverging]):.3g})"
    yield (
        f"{diverging.sum():,} of {count(diverging.size, 'transition')} diverged{where}, "
        f"so the estimates may be biased. {advise('divergent', run.method)}"
    )


def _too_deep(run: _Evidence) -> Iterator[str]:
    reached = sampler_statistic(run.tree, "reached_max_treedepth")
    if reached is not None and reached.mean() > DEEP_SHARE_LIMIT:
        depth = f" of {run.tree.attrs['max_tree_depth']}" if "max_tree_depth" in run.tree.attrs else ""
        yield (
            f"{percent(reached.mean())} of the trajectories were cut short at the greatest tree depth"
            f"{depth}, which slows exploration. {advise('deep', run.method)}"
        )


def _improper(run: _Evidence) -> Iterator[str]:
    if flat := list(recorded(run.tree, "flat_priors")):
        troubled = [element.variable for element in (*run.unmixed, *run.scarce) if element.variable in flat]
        yield (
            f"`{(troubled or flat)[0]}`{others(flat, 'other parameter')} has a flat prior, so the "
            "posterior may be improper. If the draws wander without settling, give it a proper prior."
        )
