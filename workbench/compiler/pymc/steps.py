"""PyMC's step methods, compiled for a model. They are its own, and only their driver is the workbench's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.blocking import DictToArrayBijection
from pymc.pytensorf import compile as compile_function
from pymc.sampling.mcmc import assign_step_methods
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiagAdapt, QuadPotentialFullAdapt

from workbench.compiler.functions import split
from workbench.language.cells import listing
from workbench.language.folding import Array

type Point = dict[str, Array]
"""PyMC's unconstrained values."""


def flat(point: Point) -> Array:
    return np.asarray(DictToArrayBijection.map(point).data)


def unflattener(model: pm.Model) -> Callable[[Array], list[Point]]:
    return partial(_unflatten, model.initial_point(random_seed=0))


def _unflatten(first: Point, rows: Array) -> list[Point]:
    parts = dict(zip(first, split(rows, [value.shape for value in first.values()]), strict=True))
    return [
        {name: np.array(part[row], first[name].dtype) for name, part in parts.items()}
        for row in range(len(rows))
    ]


def unconstrainer(model: pm.Model) -> Callable[[Sequence[Array]], list[Point]]:
    """It takes a stack of values for each parameter. So few are not worth compiling for."""
    variables = model.free_RVs
    outputs = [
        x if (transform := model.rvs_to_transforms[x]) is None else transform.forward(x, *x.owner.inputs)
        for x in variables
    ]
    function = pytensor.function(variables, outputs, mode="FAST_COMPILE")
    names = [value.name for value in model.value_vars]

    def unconstrain(starts: Sequence[Array]) -> list[Point]:
        typed = [stack.astype(x.dtype) for stack, x in zip(starts, variables, strict=True)]
        return [dict(zip(names, function(*values), strict=True)) for values in zip(*typed, strict=True)]

    return unconstrain


def constrainer(model: pm.Model) -> Callable[..., Array]:
    """From the values of a point to all the parameters' elements, in one row."""
    row = pt.concatenate([x.ravel().astype("float64") for x in model.replace_rvs_by_values(model.free_RVs)])
    return compile_function(model.value_vars, row, trust_input=True)  # type: ignore[no-any-return]


class Stepper:
    """`method` is PyMC's step method, and `evaluations` counts the densities that it has computed."""

    method: Any
    evaluations = 0
    remarks: Sequence[str] = ()
    _untuned: Any = None

    def can_start(self, point: Point) -> bool:
        """Its first call is when Numba compiles the density."""
        raise NotImplementedError

    def begin(self, starts: Sequence[Point]) -> None:
        """Is told where the chains start, and forgets the tuning of any earlier run."""
        self._untuned = self._untuned or self.method.sampling_state
        self.method.sampling_state = self._untuned

    def step(self, point: Point) -> tuple[Point, dict[str, float]]:
        """The next point, and statistics under ArviZ's names."""
        raise NotImplementedError


class _Hamiltonian(Stepper):
    kind: Any

    def __init__(self, model: pm.Model, point: Point, metric: str = "diagonal", **options: Any) -> None:
        self._density = model.logp_dlogp_function(ravel_inputs=True, initial_point=point, trust_input=True)
        self._metric = metric
        self._options = {"model": model, "initial_point": point, **options}

    def can_start(self, point: Point) -> bool:
        return all(np.isfinite(part).all() for part in self._density([flat(point)], extra_vars={}))

    def begin(self, starts: Sequence[Point]) -> None:
        """The metric starts as `pm.init_nuts` starts it."""
        mean = np.mean([flat(start) for start in starts], axis=0)
        if self._metric == "dense":
            potential = QuadPotentialFullAdapt(mean.size, mean, np.eye(mean.size), 10)
        else:
            potential = QuadPotentialDiagAdapt(mean.size, mean, np.ones(mean.size), 10)
        self.method = self.kind(potential=potential, logp_dlogp_func=self._density, **self._options)


class Nuts(_Hamiltonian):
    kind = pm.NUTS

    def __init__(self, model: pm.Model, point: Point, max_tree_depth: int, **options: Any) -> None:
        early = min(max_tree_depth, 8)
        super().__init__(model, point, max_treedepth=max_tree_depth, early_max_treedepth=early, **options)

    def step(self, point: Point) -> tuple[Point, dict[str, float]]:
        point, (stats,) = self.method.step(point)
        self.evaluations += 1 + stats["tree_size"]
        return point, {
            "lp": stats["model_logp"],
            "acceptance_rate": stats["mean_tree_accept"],
            "step_size": self.method.step_size,
            "n_steps": stats["tree_size"],
            "tree_depth": stats["depth"],
            "reached_max_treedepth": stats["reached_max_treedepth"],
            "diverging": stats["diverging"],
            "energy": stats["energy"],
            "energy_error": stats["energy_error"],
        }


class Hmc(_Hamiltonian):
    kind = pm.HamiltonianMC

    def step(self, point: Point) -> tuple[Point, dict[str, float]]:
        """PyMC's `model_logp` and `energy` are the proposal's, even if it was rejected."""
        point, (stats,) = self.method.step(point)
        self.evaluations += 1 + stats["n_steps"]
        return point, {
            "acceptance_rate": stats["accept"],
            "step_size": self.method.step_size,
            "n_steps": stats["n_steps"],
            "diverging": stats["diverging"],
            "energy": stats["energy"] - (0 if stats["accepted"] else stats["energy_error"]),
            "energy_error": stats["energy_error"],
        }


class Metropolis(Stepper):
    """It moves one element at a time, and computes the density at both ends of each move.

    Discrete variables get the methods that `pm.sample` would give them.
    """

    def __init__(self, model: pm.Model, point: Point, scale: float = 1.0) -> None:
        shared = {"model": model, "initial_point": point, "blocked": True}
        continuous = model.continuous_value_vars
        methods = [pm.Metropolis(continuous, scaling=scale, **shared)] if continuous else []
        assigned = assign_step_methods(model, methods)[1]
        methods += [kind(variables, **shared) for kind, variables in assigned.items()]
        self.remarks = [
            f"{kind.__name__} for {listing([x.name for x in variables])}"
            for kind, variables in assigned.items()
        ]
        self.method = methods[0] if len(methods) == 1 else pm.CompoundStep(methods)
        self._walks = [method for method in methods if isinstance(method, pm.Metropolis)]
        self._sweeps = [method for method in methods if method not in self._walks]
        for sweep in self._sweeps:
            sweep.fs = [partial(self._counted, *sweep.fs)]

    def _counted(self, density: Callable[[Point], Array], point: Point) -> Array:
        self.evaluations += 1
        return density(point)

    def can_start(self, point: Point) -> bool:
        values = [sweep.fs[0](point) for sweep in self._sweeps]
        for walk in self._walks:
            for name, held in walk.shared.items():
                held.set_value(point[name])
            own = flat({name: point[name] for name in walk.var_names})
            values.append(walk.delta_logp(own, own))
        return bool(np.isfinite(values).all())

    def step(self, point: Point) -> tuple[Point, dict[str, float]]:
        """The Gibbs-Metropolis methods do not say what they accept."""
        point, stats = self.method.step(point)
        self.evaluations += sum(2 * len(walk.enum_dims) for walk in self._walks)
        rates = [each["accepted"] for each in stats if "accepted" in each]
        return point, {"acceptance_rate": sum(rates) / len(rates)} if rates else {}


class Slice(Stepper):
    def __init__(self, model: pm.Model, point: Point) -> None:
        self.method = pm.Slice(model=model, initial_point=point, blocked=True)
        self._density, self.method.logp = self.method.logp, self._log_density

    def _log_density(self, position: Array) -> float:
        """PyMC would accept a point at which the density is NaN, and never leave one where it is infinite."""
        self.evaluations += 1
        value = float(self._density(position))
        return value if value < np.inf else -np.inf

    def can_start(self, point: Point) -> bool:
        return bool(np.isfinite(self._density(flat(point))))

    def step(self, point: Point) -> tuple[Point, dict[str, float]]:
        return self.method.step(point)[0], {"acceptance_rate": 1.0}


STEPPERS: dict[str, Callable[..., Stepper]] = {
    "pymc.nuts": Nuts,
    "pymc.hmc": Hmc,
    "pymc.metropolis": Metropolis,
    "pymc.slice": Slice,
}
