"""NumPyro's NUTS in float64, with its default warm-up, on the PyMC forms translated to JAX.

`MCMC.run` traces or compiles something on every call, and cannot be interrupted. So its kernel is driven from
a loop that is compiled beforehand, over one flat vector of parameters, which is also faster.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc import hmc
from pymc.sampling.jax import get_jaxified_graph

from benchmarks.peers import pymc_models
from benchmarks.shortlist import EVERY_VARIANT, Shortlist
from benchmarks.timing import timed
from benchmarks.trials import Output, Problem, Request, Variant

METRICS = ("diag", "dense")
BLOCK = 50  # transitions in a call, after which the run can be stopped

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_compilation_cache_dir", str(Path.home() / ".cache" / "workbench-benchmarks" / "jax"))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def variants(problem: Problem, shortlist: Shortlist = EVERY_VARIANT) -> Iterator[Variant]:
    for form, metrics in shortlist.select("NumPyro", pymc_models.forms(problem), METRICS):
        translated, translating = timed(partial(_Translation, problem, form))
        for metric in metrics:
            sample, compiling = timed(partial(_compile, problem, translated, metric))
            yield Variant("NumPyro", form, metric, sample, _read, translating + compiling)


class _Translation:
    """A form's potential and stored variables, as JAX functions of the unconstrained vector."""

    def __init__(self, problem: Problem, form: str) -> None:
        model = pymc_models.build(problem, form)
        point = model.initial_point()
        self.centre, self._unravel = ravel_pytree([point[value.name] for value in model.value_vars])
        self._names = problem.stored
        self._stored = get_jaxified_graph(model.value_vars, pymc_models.stored_values(problem, model))
        self._potential = get_jaxified_graph(model.value_vars, [-model.logp()])

    def potential(self, position: Any) -> Any:
        return self._potential(*self._unravel(position))[0]

    def stored(self, position: Any) -> dict[str, Any]:
        return dict(zip(self._names, self._stored(*self._unravel(position)), strict=True))


def _compile(problem: Problem, form: _Translation, metric: str) -> Callable[[Request], Any]:
    warmup = problem.warmup or 1000
    initial, transition = hmc(form.potential, algo="NUTS")

    def start(seed: Any, chain: Any) -> Any:
        jitter_key, key = jax.random.split(jax.random.fold_in(jax.random.key(seed), chain))
        position = form.centre + jax.random.uniform(jitter_key, form.centre.shape, minval=-1, maxval=1)
        return initial(position, warmup, dense_mass=metric == "dense", trajectory_length=None, rng_key=key)

    def advance(state: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            state = transition(state)
            return state, (state.z, state.num_steps, state.diverging)

        state, (positions, steps, diverging) = jax.lax.scan(step, state, length=BLOCK)
        return state, (jax.vmap(form.stored)(positions), steps, diverging)

    # What is compiled ahead of time refuses other arguments, so nothing can be compiled in a timed run.
    compiled_start = jax.jit(start).lower(0, 0).compile()
    compiled_advance = jax.jit(advance).lower(compiled_start(0, 0)).compile()
    return partial(_sample, compiled_start, compiled_advance, warmup)


def _sample(start: Any, advance: Any, warmup: int, request: Request) -> Any:
    if request.rehearsal:
        return None
    blocks = []
    for chain in range(request.chains):
        state = start(request.seed, chain)
        for _ in range((warmup + request.draws) // BLOCK):
            state, block = advance(state)
            blocks.append(jax.block_until_ready(block))
    return blocks, request


def _read(result: Any) -> Output:
    blocks, request = result

    def join(*parts: Any) -> Any:
        return np.concatenate(parts).reshape(request.chains, -1, *parts[0].shape[1:])

    stored, steps, diverging = jax.tree.map(join, *blocks)
    draws = {name: values[:, -request.draws :] for name, values in stored.items()}
    return Output(draws, int(steps.sum()), int(diverging[:, -request.draws :].sum()))
