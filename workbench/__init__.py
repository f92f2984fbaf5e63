"""The MCMC workbench: write a model, sample it fast, and learn whether to trust the result.

Each name is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.errors import DataWarning, InputError, SamplingError, SuspectRunWarning

if TYPE_CHECKING:
    from workbench.estimators.function import fit
    from workbench.experiments.compare import compare
    from workbench.experiments.prediction import predict
    from workbench.experiments.run import run
    from workbench.foreign.log_density import LogDensity
    from workbench.lab.density.function import density
    from workbench.lab.monte_carlo.function import monte_carlo
    from workbench.lab.resample.function import resample
    from workbench.lab.variates.function import variates
    from workbench.model import Model
    from workbench.report.function import hidden_states, summary, write_report
    from workbench.sampling.function import sample
    from workbench.workflow.function import check, findings

__all__ = [
    "DataWarning",
    "InputError",
    "LogDensity",
    "Model",
    "SamplingError",
    "SuspectRunWarning",
    "check",
    "compare",
    "density",
    "findings",
    "fit",
    "hidden_states",
    "monte_carlo",
    "predict",
    "resample",
    "run",
    "sample",
    "summary",
    "variates",
    "write_report",
]

_HOMES = {
    "check": "workflow.function",
    "compare": "experiments.compare",
    "findings": "workflow.function",
    "density": "lab.density.function",
    "fit": "estimators.function",
    "hidden_states": "report.function",
    "LogDensity": "foreign.log_density",
    "Model": "model",
    "monte_carlo": "lab.monte_carlo.function",
    "predict": "experiments.prediction",
    "resample": "lab.resample.function",
    "run": "experiments.run",
    "sample": "sampling.function",
    "summary": "report.function",
    "variates": "lab.variates.function",
    "write_report": "report.function",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute '{name}'")
    return globals().setdefault(name, getattr(import_module(f"workbench.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return __all__
