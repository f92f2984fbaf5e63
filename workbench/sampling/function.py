"""`workbench.sample`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from workbench import limits
from workbench.errors import DataWarning, InputError, Oddity, warn_of
from workbench.foreign import log_density
from workbench.model import Model, ModelForOneCall
from workbench.results.stops import with_draws, without_draws
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.pace import Pace, Progress, TimeLimit, no_progress
from workbench.sampling.job import prepare
from workbench.schema import usable_cores
from workbench.tasks.blas import one_thread
from workbench.workflow.function import warn
from workbench.workflow.steps import KEYS, Workflow, read_steps

if TYPE_CHECKING:
    import xarray

_MODEL_KEYWORDS = ("observed", "simulate", "rewrites", *log_density.KEYS)


def model_of(model: Any, data: Any, settings: dict[str, Any]) -> Model:
    """Takes the model's own keywords out of `settings`, and warns of oddities in its data."""
    keywords = {key: settings.pop(key) for key in _MODEL_KEYWORDS if key in settings}
    if isinstance(model, Model) and (data is not None or keywords):
        raise InputError(
            f"A `Model` is already built: give `{next(iter(keywords), 'data')}` to `Model` instead."
        )
    built = model if isinstance(model, Model) else ModelForOneCall(model, data, **keywords)
    warn_of((notice for notice in built.notices if isinstance(notice, Oddity)), DataWarning)
    return built


@limits.within_means()
@one_thread()
def sample(
    model: Any,
    data: Any = None,
    *,
    sampler: str | Mapping[str, Any] = "auto",
    cores: int | None = None,
    diagnose: bool = True,
    progress: Progress | None = None,
    **settings: Any,
) -> "xarray.DataTree":
    """Draws from the posterior of a `Model`, or of whatever `Model` takes, with `data`.

    `sampler` and the other keywords (`chains`, `draws`, `warmup`, `thin`, `seed`, `keep`, `relabel`,
    `time_limit`, `checks`, `predict`, `do`, and those of `Model`) are spelled as in a config. `diagnose`
    warns if the run is suspect. `progress` is called with the iterations done and planned. After Ctrl-C, or
    at the time limit, the draws so far are returned with a warning.
    """
    chosen, model = Sampler.parse(sampler), model_of(model, data, settings)
    steps = read_steps({key: settings.pop(key) for key in KEYS if key in settings})
    shared, workflow = Settings.parse(settings), Workflow(model, steps)
    job = prepare(model, chosen, shared, workflow)
    tree = job.run(Pace(usable_cores(cores), progress or no_progress, TimeLimit(shared.time_limit)))
    warn(tree, workflow, only_failures=not diagnose)
    if stop := tree.attrs.get("stopped"):
        drawn = tree["posterior"].sizes["draw"]
        warn_of([with_draws(stop, drawn) if drawn else without_draws(stop)])
    elif diagnose:
        from workbench.results.verdict import judge

        warn_of(judge(tree, usable_cores(cores)).problems)
    return tree
