"""`wb.density`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench import limits
from workbench.data.arrays import to_array
from workbench.errors import InputError, warn_of
from workbench.lab.density.estimate import Smooth
from workbench.lab.density.experiment import prepare
from workbench.lab.density.options import Config
from workbench.lab.study import Inputs


@limits.within_means()
def density(data: Any, *, kernel: str | Mapping[str, Any] = "gaussian", **settings: Any) -> Smooth:
    """A kernel density estimate or, with `response`, a Nadaraya-Watson regression.

    `data` is an array of n values or of n pairs, or any data that a config takes. `response` may be an
    array. The other keywords (`variables`, `bandwidth`, `candidates`, `criterion`) are the config's keys.
    """
    for name, advice in (("kernels", "Give one as `kernel`"), ("at", "Call the result at any points")):
        if name in settings:
            raise InputError(f"`{name}` is a key of configs only. {advice}.")
    sources = list(data) if isinstance(data, list | tuple) and data and all(map(_is_named, data)) else [data]
    if not all(map(_is_named, sources)):
        values = to_array("x", data)
        is_pairs = values.ndim == 2 and values.shape[1] in (1, 2)
        sources = [dict(zip("xy", values.T, strict=False)) if is_pairs else {"x": values}]
        settings.setdefault("variables", list(sources[0]))
    if not isinstance(settings.get("response"), str | None):
        sources.append({"response": settings["response"]})
        settings["response"] = "response"
    study = prepare(Config.parse(settings | {"kernels": [kernel]}), Inputs(0, sources or None))
    smooth = study.jobs[0].run(study.sample)
    warn_of(smooth.problems)
    return replace(smooth, notes=(*study.notices, *smooth.notes))


def _is_named(source: Any) -> bool:
    return isinstance(source, str | Path | Mapping) or hasattr(source, "columns")
