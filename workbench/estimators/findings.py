"""An estimate in the user's terms: named values, standard errors, and what to beware of."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from workbench.compiler.functions import split
from workbench.compiler.transforms import transform_for
from workbench.estimators.ascent import MOST_PROBED
from workbench.estimators.curvature import Curvature, examine, on_summit
from workbench.estimators.kinks import find_kinks
from workbench.estimators.options import Estimator
from workbench.estimators.problem import Problem
from workbench.estimators.summits import Summit
from workbench.language.cells import listing
from workbench.language.folding import Array
from workbench.language.graph import Role
from workbench.language.labels import Value
from workbench.language.laws import total
from workbench.language.missing import with_gaps
from workbench.language.nodes import Node, constant
from workbench.language.traversal import descendants, variables_in
from workbench.results.fits import Diagnosis, Fit, Restart
from workbench.sampling.keeping import MOST_NAMED_ELEMENTS

_OBSTACLES = {
    "size": f"With over {MOST_PROBED:,} parameters, there are no standard errors.",
    "rough": "The {objective} is not smooth at its maximum, so its curvature gives no standard errors.",
    "rising": "The search stopped where the {objective} can still rise, so this is not a maximum. The "
    "{objective} may be unbounded; if not, more `restarts` may help.",
}


def _shown(problem: Problem) -> dict[str, Value]:
    """The parameters, and the small named values that depend on nothing else."""
    named = {name: v for name, v in problem.graph.named.items() if 0 < v.node.size <= MOST_NAMED_ELEMENTS}
    nodes = [value.node for value in named.values()]
    others = variables_in(nodes) - {variable.node for variable in problem.variables}
    unknown = descendants(nodes, *others) | with_gaps(nodes)
    return {variable.name: variable.value for variable in problem.variables} | {
        name: value for name, value in named.items() if value.node not in unknown
    }


def _element_names(name: str, value: Value) -> list[str]:
    axes = [own.values if own else range(length) for length, own in zip(value.shape, value.axes, strict=True)]
    return [f"{name}[{', '.join(map(str, label))}]" if label else name for label in product(*axes)]


def _log_prior(problem: Problem) -> Node:
    """Of the continuous parameters whose priors stand apart from the latents."""
    priors = [term for term in problem.plan.others if term.role is Role.PRIOR and problem.has_priors]
    return total([constant(0.0), *(part for term in priors for part in term.parts)])


def describe(
    problem: Problem,
    estimator: Estimator,
    values: Array,
    restarts: tuple[Restart, ...],
    is_converged: bool,
    description: str,
    seed: int,
    seconds: float,
    truth: Mapping[str, Array],
    summit: Summit | None,
) -> Fit:
    shown = _shown(problem)
    outputs = [value.node for value in shown.values()]
    *computed, log_prior = problem.function([*outputs, _log_prior(problem)])(values[None])
    found = on_summit(summit, outputs) if summit else None
    height = next(restart.trace[-1] for restart in restarts if restart.outcome == "best")
    return Fit(
        label=estimator.label,
        method=estimator.name,
        values={name: array[0] for name, array in zip(shown, computed, strict=True)},
        elements={name: _element_names(name, value) for name, value in shown.items()},
        truth={name: np.asarray(truth[name], float) for name in shown if name in truth},
        log_likelihood=height - log_prior.item(),
        log_posterior=height if problem.has_priors else np.nan,
        parameter_count=sum(
            int(np.prod(transform_for(v.law, v.node.shape).shape)) for v in problem.variables
        ),
        rows=problem.rows,
        restarts=restarts,
        converged=is_converged,
        description=description,
        seed=seed,
        seconds=seconds,
        diagnose=partial(_diagnose, problem, estimator, values, restarts, is_converged, found),
    )


def _some(names: Sequence[str], chosen: Array) -> str:
    picked = [name for name, is_chosen in zip(names, chosen, strict=False) if is_chosen]
    return listing(picked) if len(picked) <= 5 else f"{listing(picked[:4])}, and {len(picked) - 4:,} more"


def _diagnose(
    problem: Problem,
    estimator: Estimator,
    values: Array,
    restarts: Sequence[Restart],
    is_converged: bool,
    found: Curvature | None,
) -> Diagnosis:
    """`found` is the curvature, if the search has measured it already."""
    shown = _shown(problem)
    names = [each for v in problem.variables for each in _element_names(v.name, v.value)]
    objective = problem.objective_name
    problems, notes = [], _on_restarts(restarts, problem.rows)
    if unused := [variable.name for variable in problem.left_out]:
        notes.append(f"No data depends on {listing(unused)}, which the likelihood therefore leaves out.")
    errors = np.full(sum(value.node.size for value in shown.values()), np.nan)
    if not is_converged:
        count = next(len(restart.trace) for restart in restarts if restart.outcome == "best")
        sentence = (
            f"The {objective} was still rising after {count:,} iterations, so there are no standard errors."
        )
        if estimator.options.tolerance:
            advice = (
                ", or try `mle`" if estimator.name == "em" else f". The {objective} may also be unbounded"
            )
            problems.append(f"{sentence} It has not converged: allow more `max_iterations`{advice}.")
        else:
            notes.append(sentence)
    else:
        found = found or examine(problem, values, [value.node for value in shown.values()])
        errors = found.errors
        on_kink = values == find_kinks(problem)
        for place, is_there in (
            ("the boundary", found.on_boundary[: len(names)] & ~on_kink),
            ("a kink", on_kink),
        ):
            if is_there.any():
                notes.append(f"On {place}, where no Wald standard error is valid: {_some(names, is_there)}.")
        if found.is_undetermined[: len(names)].any():
            problems.append(
                f"Not identified: {_some(names, found.is_undetermined)}. The {objective} is flat in some "
                "direction, or has no maximum at finite values (as when a predictor separates the "
                "outcomes), so other values fit as well as these."
            )
        if found.obstacle:
            sentence = _OBSTACLES[found.obstacle].format(objective=objective)
            (problems if found.obstacle == "rising" else notes).append(sentence)
    arrays = [rows[0] for rows in split(errors[None], [value.shape for value in shown.values()])]
    return Diagnosis(dict(zip(shown, arrays, strict=True)), tuple(problems), tuple(notes))


def _on_restarts(restarts: Sequence[Restart], rows: int) -> list[str]:
    notes = []
    if collapsed := sum(restart.outcome == "collapsed" for restart in restarts):
        notes.append(
            f"{collapsed} of {len(restarts)} restarts collapsed towards an unbounded likelihood, and were "
            "discarded. This is the best of the finite maxima."
        )
    heights = [restart.trace[-1] for restart in restarts if restart.outcome in ("best", "finished")]
    if len(heights) > 2 and sum(height > max(heights) - max(0.01, 1e-5 * rows) for height in heights) == 1:
        notes.append(
            f"Only one of {len(restarts)} restarts reached this height, so more may find a higher one."
        )
    return notes
