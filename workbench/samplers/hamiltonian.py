"""Set-up for `nuts` and `hmc`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cython_kernels.density import Density
from cython_kernels.samplers.fisher import FisherFit
from cython_kernels.samplers.hamiltonian import Hamiltonian
from cython_kernels.samplers.hamiltonian_adaptation import DurationAdaptation, HamiltonianAdaptation
from cython_kernels.samplers.hmc import Hmc
from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.nuts import Nuts
from cython_kernels.samplers.transition import Adaptation, Transition
from workbench.errors import InputError
from workbench.language.folding import Array
from workbench.samplers.centring import recentre
from workbench.samplers.driver import Recipe, Stage
from workbench.samplers.options import HamiltonianOptions, HmcOptions, NutsOptions
from workbench.samplers.runner import Request

WARMUP = 400
MOST_DENSE_BY_CHOICE = 100
MOST_DENSE = 2000
STEP_JITTER = 0.3
TARGETS = (0.8, 0.97)


def _metric_name(options: HamiltonianOptions) -> str:
    """A step size that the user gives is in the units of the unconstrained parameters."""
    return options.metric or ("auto" if options.step_size is None else "identity")


def _metric(request: Request, options: HamiltonianOptions) -> tuple[Metric, FisherFit | None]:
    name, posterior = _metric_name(options), request.model.posterior
    size = request.size
    metric = Metric(size, name == "dense" or (name == "auto" and 1 < size <= MOST_DENSE_BY_CHOICE))
    # In the nanoseconds of `Posterior.cost`: two products with the factor, against the rest of a step.
    dense_cost = 0 if name == "dense" else 1 + (10 + size * size / 12) / (posterior.cost + 40 + size)
    return metric, None if name == "identity" else FisherFit(metric, dense_cost)


def _metric_remarks(transitions: Sequence[Transition]) -> list[str]:
    dense = sum(isinstance(each, Hamiltonian) and each.metric.is_dense for each in transitions)
    if 0 < dense < len(transitions):
        return [f"dense metric in {dense} of {len(transitions)} chains, diagonal in the rest"]
    return ["dense metric" if dense else "diagonal metric"]


def _recipe(request: Request, options: HamiltonianOptions, method: str, title: str) -> partial[Recipe]:
    name = _metric_name(options)
    if name == "dense" and request.size > MOST_DENSE:
        raise InputError(
            f"A dense metric takes at most {MOST_DENSE:,} dimensions, and this model has "
            f"{request.size:,}. Use `metric: diagonal`.",
            key=(*request.sampler.key, "metric"),
        )
    warmup = request.warmup(WARMUP)
    is_adaptive = name != "identity" and warmup > 0

    def stage(first: Stage, generator: np.random.Generator) -> Stage:
        if not (is_adaptive and options.step_size is None and first.posterior.rewrites):
            return first
        return recentre(
            first, generator, partial(_make_nuts, request, NutsOptions.parse({"metric": "diagonal"}))
        )

    details = [f"step size {options.step_size:g}"] if options.step_size else []
    return partial(
        Recipe,
        method,
        ", ".join([title, *details]),
        warmup,
        stage=stage,
        remarks=_metric_remarks if is_adaptive else lambda _: ["identity metric"],
    )


def _targets(options: HamiltonianOptions) -> tuple[float, float]:
    """The acceptance to aim at, and how far warm-up may raise it."""
    if options.step_size is not None:
        return 0, 0
    return TARGETS if options.target_accept is None else (options.target_accept, options.target_accept)


def _make_nuts(
    request: Request, options: NutsOptions, density: Density, warmup: int
) -> tuple[Transition, Adaptation]:
    metric, fisher = _metric(request, options)
    transition = Nuts(density, metric, options.step_size or 1, options.max_tree_depth)
    return transition, HamiltonianAdaptation(transition, fisher, *_targets(options), warmup)


def nuts(request: Request, options: NutsOptions) -> Recipe:
    return _recipe(request, options, "nuts", "NUTS")(
        lambda density, *_: _make_nuts(request, options, density, request.warmup(WARMUP)),
        attributes={"max_tree_depth": options.max_tree_depth},
    )


def hmc(request: Request, options: HmcOptions) -> Recipe:
    def make(density: Density, generator: np.random.Generator, start: Array) -> tuple[Transition, Adaptation]:
        metric, fisher = _metric(request, options)
        jitter = STEP_JITTER if options.step_size is None else 0
        transition = Hmc(density, metric, options.step_size or 1, options.steps or 0, jitter)
        tuning = HamiltonianAdaptation if options.steps else DurationAdaptation
        return transition, tuning(transition, fisher, *_targets(options), request.warmup(WARMUP))

    title = f"HMC, {options.steps} steps" if options.steps else "HMC, tuned length"
    return _recipe(request, options, "hmc", title)(make)
