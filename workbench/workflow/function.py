"""`wb.check` and `wb.findings`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import limits
from workbench.data.hashing import hash_arrays
from workbench.errors import InputError, warn_of
from workbench.language.graph import Variable
from workbench.language.labels import element_name
from workbench.model import Model
from workbench.results.findings import findings_of
from workbench.results.tree import build_tree, shallow_copy
from workbench.schema import usable_cores
from workbench.workflow.steps import Workflow, read_steps

if TYPE_CHECKING:
    from xarray import DataTree

    from workbench.results.fits import Fit

POINT_DRAWS = 4000


@limits.within_means()
def check(
    model: Model,
    draws: "DataTree",
    checks: Any = None,
    *,
    predict: Any = None,
    do: Any = None,
    cores: int | None = None,
) -> "DataTree":
    """A copy of a model's draws, with what `checks`, `predict` and `do` add. They are spelled as in YAML."""
    if not isinstance(model, Model) or "posterior" not in getattr(draws, "children", ()):
        raise InputError("`check` takes a `Model`, and then the DataTree of its draws.")
    if not has_same_data(model, draws):
        raise InputError("These draws were made with other data than this model has.")
    workflow = Workflow(model, read_steps({"checks": checks, "predict": predict, "do": do}))
    tree = shallow_copy(draws)
    workflow.run(tree, {}, usable_cores(cores))
    warn(tree, workflow)
    return tree


def as_draws(model: Model, fit: "Fit") -> "DataTree":
    """A posterior that is all at a point estimate, so that predictions have the outcomes' noise alone."""
    values = {v.name: fit.values[v.name] for v in model.graph.continuous if v.name in fit.values}
    for v in model.graph.continuous:
        if not has_elements(fit, v):
            raise InputError(f"This estimate has no `{v.name}` as the model has it, with the same labels.")
    draws = {name: np.broadcast_to(x, (1, POINT_DRAWS, *x.shape)) for name, x in values.items()}
    sampled = {"posterior": {v.name: v.value for v in model.graph.continuous}}
    return build_tree(draws, {}, sampled, {}, {"seed": fit.seed or 0})


def has_elements(fit: "Fit", variable: Variable) -> bool:
    """Whether it estimates them all, under the same labels and in the same order."""
    name, node, axes = variable.name, variable.node, variable.value.axes
    return fit.elements.get(name) == [element_name(name, node.shape, axes, n) for n in range(node.size)]


def has_same_data(model: Model, draws: "DataTree") -> bool:
    """Hashing long data outlasts a quick run, so draws may have only labels and outcomes to show."""
    if "data_hash" in draws.attrs:
        return bool(draws.attrs["data_hash"] == model.data_hash)
    posterior = draws.children["posterior"].dataset
    for variable in (each for each in model.graph.parameters if each.name in posterior.data_vars):
        for labels, dimension in zip(variable.value.axes, posterior[variable.name].dims[2:], strict=False):
            drawn = posterior[dimension].values
            if labels and labels.values.dtype == object and list(labels.values) != list(drawn):
                return False
    stored = draws.children["observed_data"].data_vars if "observed_data" in draws.children else {}
    own = {v.name: v.node.value for v in model.graph.observed if v.name in stored and not v.value.is_text}
    return hash_arrays(own) == hash_arrays({name: stored[name].values for name in own})


def findings(draws: "DataTree") -> dict[str, dict[str, Any]]:
    """What each step found, as in `summary.json`: `findings(draws)["loo"]["elpd"]`."""
    return {name: found.entry for name, found in findings_of(draws).items()}


def warn(tree: "DataTree", workflow: Workflow, only_failures: bool = False) -> None:
    """Tells the caller of a Python function what the steps warn of."""
    for name, found in findings_of(tree).items():
        if name in workflow.steps and found.warnings and (found.failed or not only_failures):
            subject = f"`{name}` failed" if found.failed else f"`{name}`"
            warn_of([f"{subject}: {' '.join(found.warnings)}"])
