"""`gibbs` on a conjugate mixture and a conjugate hidden Markov model, against PyMC on the same variables."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.contest import long_run, run_seeds
from benchmarks.made_up import chain_series, mixture_rows
from benchmarks.match_tables import detail_table, notes, target_table
from benchmarks.matches import Match, challenge
from benchmarks.plan import Plan, Section
from benchmarks.problems import parameter_names
from benchmarks.saved import peer_figures
from benchmarks.standings import Field, Result
from benchmarks.trials import Problem

TITLE = "Gibbs on discrete latents"
TARGET = 100
ROWS = 300
CENTRES = np.array([-4.0, 0.0, 4.0])
PEER_DRAWS = 200

METHOD = f"""\
{ROWS} made-up rows from {len(CENTRES)} Normal components, which their priors tell apart. Both samplers draw \
the states and store only the continuous parameters, over which ESS is taken. Ours makes 4 chains of 1,000 \
draws. PyMC has the step methods that it assigns, and starts with each row in its nearest state. To save \
time it makes only {PEER_DRAWS} draws a chain, on at most three seeds, after as many tuning steps: the same \
share as by default. Warm-up is counted and compilation is not."""

EMISSIONS = """\
mu[K] ~ Normal(centres, 1)
variance[K] ~ InverseGamma(3, 2)
y ~ Normal(mu[z], sqrt(variance[z]))
"""
MIXTURE = f"w ~ Dirichlet(ones(K))\nz[N] ~ Categorical(w)\n{EMISSIONS}"
CHAIN = f"P[K] ~ Dirichlet(ones(K))\nz[N] ~ MarkovChain(P)\n{EMISSIONS}"


def run(plan: Plan) -> Section:
    problems = [
        _problem("conjugate_mixture", MIXTURE, mixture_rows(ROWS, CENTRES[:, None])[:, 0]),
        _problem("conjugate_hmm", CHAIN, chain_series(ROWS, CENTRES)),
    ]
    matches = {problem.name: _play(plan, problem) for problem in problems}
    parts = [METHOD, target_table(matches, TARGET), detail_table(matches, None), notes(matches)]
    return Section(parts, matches, any(match.wrong for match in matches.values()))


def _problem(name: str, model: str, y: NDArray[np.float64]) -> Problem:
    data = {"N": len(y), "K": len(CENTRES), "centres": CENTRES, "y": y}
    return Problem.of(name, model, data, parameter_names(model, {*data, "z"}))


def _play(plan: Plan, problem: Problem) -> Match:
    saved = peer_figures(plan, f"gibbs-{problem.name}", partial(_field, plan, problem))
    return challenge(plan, problem, "gibbs", Field.from_json(saved))


def _field(plan: Plan, problem: Problem) -> Field:
    from benchmarks.peers import discrete_pymc
    from benchmarks.peers.nuts import stanli

    reference = long_run(problem, next(stanli.variants(problem)), 2)
    peer, shorter = discrete_pymc.variant(problem), replace(problem, draws=PEER_DRAWS)
    result = run_seeds(shorter, peer, reference, plan.few_seeds, Result.of(peer))
    return Field((result,), reference, "a long run of stanli with the states summed out")
