"""The workbench's side of each feature: a call from Python, and the same job as a command."""

import json
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import workbench as wb
from benchmarks.everything import cases
from benchmarks.everything.answers import Answer, figures, mean_of, moments_of, posterior_of
from benchmarks.everything.cases import DATA_FILE, SEED, Case
from benchmarks.everything.jobs import Command, Job, Side
from workbench.data.columns import Wanted
from workbench.data.load import load_data
from workbench.results.storage import save_run
from workbench.results.summary import Run

_SEEDS = count(SEED)


def _config(case: Case, **keys: Any) -> dict[str, Any]:
    given = {"model": case.model, "data": DATA_FILE if case.data else None, "seed": SEED}
    return {key: value for key, value in given.items() if value} | keys


def _summary(folder: Path) -> Any:
    return json.loads((folder / "summary.json").read_bytes())


def _first_run(folder: Path) -> Any:
    return _summary(folder)["runs"][0]


def _sampling(case: Case, answer: Callable[[Any], Answer], sampler: str = "auto", **keys: Any) -> Command:
    config = _config(case, samplers=[sampler], draws=case.size.draws, **keys)
    return Command(config, lambda folder: answer(xr.load_datatree(folder / f"{sampler}.nc")))


def _sample(case: Case, sampler: str, seed: int = SEED, **keys: Any) -> Any:
    draws = case.size.draws
    return wb.sample(case.model, case.data, sampler=sampler, draws=draws, seed=seed, diagnose=False, **keys)


def sampler(name: str, by_ess: bool = True, **keys: Any) -> Side:
    answer = partial(posterior_of, by_ess=by_ess)
    return lambda case: Job(
        partial(_sample, case, name, **keys), answer, command=_sampling(case, answer, name, **keys)
    )


def estimator(method: str, **options: Any) -> Side:
    """The answer is the coefficients or, where states could be numbered otherwise, the log likelihood."""

    def side(case: Case) -> Job:
        def answer(values: Any, log_likelihood: float) -> Answer:
            if "b" in values:
                return figures(values["b"], 1e-5)
            return figures(log_likelihood / case.size.rows, 1e-5)

        def stored(folder: Path) -> Answer:
            (found,) = _summary(folder)["estimates"]
            return answer(found["values"], found["log_likelihood"])

        return Job(
            partial(wb.fit, case.model, case.data, method=method, seed=SEED, **options),
            lambda found: answer(found.values, found.log_likelihood),
            command=Command(_config(case, estimates=[{method: options}]), stored),
        )

    return side


@lru_cache(8)
def _fitted(source: cases.Source, size: cases.Size) -> tuple[wb.Model, Any]:
    case = cases.make_case(source, size, Path())
    model = wb.Model(case.model, case.data)
    return model, wb.sample(model, draws=size.draws, seed=SEED, diagnose=False)


def _step(case: Case, answer: Callable[[Any], Answer], **keys: Any) -> Job:
    """From Python, on draws that are already there."""
    call = partial(wb.check, *_fitted(cases.shops, case.size), **keys)
    return Job(call, answer, command=_sampling(case, answer, **keys))


def predictive(name: str) -> Side:
    return partial(
        _step, answer=lambda tree: moments_of({"y": np.log(tree[name]["y"][..., :9])}), checks=[name]
    )


def loo(case: Case) -> Job:
    def answer(tree: Any) -> Answer:
        found = wb.findings(tree)["loo"]
        return figures(found["elpd"], found["se"] / 50)

    return _step(case, answer, checks=["loo"])


def sensitivity(case: Case) -> Job:
    def answer(tree: Any) -> Answer:
        found = wb.findings(tree)["sensitivity"]["variables"]["shape"]
        return figures(
            [found["prior"], found["likelihood"]], [0.1 * found["prior"], 0.1 * found["likelihood"]]
        )

    return _step(case, answer, checks=["sensitivity"])


def evidence(case: Case) -> Job:
    """With the sampling, which the peer cannot do apart."""

    def answer(tree: Any) -> Answer:
        found = wb.findings(tree)["evidence"]
        return figures(found["log"], found["se"])

    call = partial(_sample, case, "auto", checks=["evidence"])
    return Job(call, answer, command=_sampling(case, answer, checks=["evidence"]))


def predict(case: Case) -> Job:
    return _step(
        case, lambda tree: moments_of(tree["predictions"].to_dataset()[["y"]]), predict=cases.new_prices(case)
    )


def do(case: Case) -> Job:
    return _step(
        case, lambda tree: moments_of({"y": tree["interventions"]["y_effect"]}), do={"price": [0, 1]}
    )


def variates(case: Case) -> Job:
    keys: dict[str, Any] = {"distribution": "Weibull(1.7, 2)", "size": case.size.draws}
    config = _config(case, kind="variates", methods=["auto"], **keys)
    command = Command(config, lambda folder: mean_of(np.load(folder / "arrays.npz")["auto"]))
    return Job(partial(wb.variates, seed=SEED, **keys), mean_of, command=command)


def monte_carlo(case: Case) -> Job:
    def stored(folder: Path) -> Answer:
        found = _first_run(folder)["estimates"]["excess"]
        return figures(found["mean"], found["se"])

    return Job(
        partial(wb.monte_carlo, case.model, draws=case.size.draws, seed=SEED),
        lambda found: figures(found.mean, found.se),
        command=Command(_config(case, kind="monte_carlo", draws=case.size.draws), stored),
    )


def _resample(case: Case, analysis: dict[str, Any], names: list[str], error: str, share: float = 1) -> Job:
    """The answer is the figures called `names`, whose error is a `share` of the one called `error`."""

    def answer(read: Callable[[str], Any]) -> Answer:
        return figures([read(name) for name in names], share * read(error))

    config = _config(case, kind="resample", analyses=[analysis], resamples=case.size.draws)
    return Job(
        partial(wb.resample, case.data, analysis, resamples=case.size.draws, seed=SEED),
        lambda found: answer(partial(getattr, found[0])),
        command=Command(config, lambda folder: answer(_first_run(folder).get)),
    )


def bootstrap(case: Case) -> Job:
    analysis = {"bootstrap": {"statistic": "std(x) / mean(x)"}}
    return _resample(case, analysis, ["bca"], "standard_error", 5 / np.sqrt(case.size.draws))


def permutation(case: Case) -> Job:
    analysis = {"permutation": {"statistic": "corr", "of": ["x", "y"]}}
    return _resample(case, analysis, ["p_value"], "p_value_error", np.sqrt(2))


def density(**keys: Any) -> Side:
    """A bandwidth is found only to within 4%, which moves the values by up to a percent."""

    def side(case: Case) -> Job:
        points, answer = cases.density_points(), partial(figures, errors=0 if keys else 1e-3)
        config = _config(case, kind="density", variables="x", at=points, **keys)
        command = Command(config, lambda folder: answer(_first_run(folder)["values"]))
        return Job(lambda: wb.density(case.data["x"], **keys)(points), answer, command=command)

    return side


def _experiment(case: Case, answer: Callable[[Path], Answer], **keys: Any) -> Job:
    """What only `wb.run` does from Python."""
    config = _config(case, **keys)
    call = partial(wb.run, config | {"data": case.data}, mkdtemp(dir=case.folder), report=False, quiet=True)
    return Job(call, lambda results: answer(results.directory), command=Command(config, answer))


def calibration(case: Case) -> Job:
    def answer(folder: Path) -> Answer:
        covered = _first_run(folder)["quantities"]["b[0]"]["coverage"]["0.9"]
        return figures(covered, 0.3 / np.sqrt(case.size.runs))

    keys = {"replications": case.size.runs, "draws": case.size.draws}
    return _experiment(case, answer, kind="calibration", **keys)


def sweep(case: Case) -> Job:
    def answer(folder: Path) -> Answer:
        rows = pd.read_csv(folder / "sweep.csv").query("variable == 'b[0]'").sort_values("data.width")
        return figures(rows["mean"], rows["mcse_mean"])

    model = "width = 1" + case.model.replace("Normal(0, 1)", "Normal(0, width)")
    swept = {"data.width": cases.prior_widths(case)}
    return _experiment(case, answer, model=model, draws=case.size.draws, sweep=swept)


def data(case: Case) -> Job:
    call = partial(load_data, case.folder / DATA_FILE, Wanted(frozenset(case.data)))
    command = Command(_config(case), None, ("check",))
    return Job(call, lambda read: figures(read.columns["y"].values.sum()), command=command)


def model(case: Case) -> Job:
    """As far as the tape that a sampler would run, and one log density."""

    def call() -> float:
        loaded = wb.Model(case.model, case.data)
        assert loaded.posterior.program is not None
        return loaded.logp(dict.fromkeys(loaded.parameters, 0.1))

    return Job(call, figures, command=Command(_config(case), None, ("check",)))


def _unseen_draws(case: Case, sampler: str) -> Any:
    """Diagnostics are remembered, so a repeat needs draws of its own."""
    return _sample(case, sampler, next(_SEEDS))


def diagnostics(case: Case) -> Job:
    def answer(summary: Any) -> Answer:
        rows = summary.to_dataframe()[:10]
        return figures(rows["mean"], rows["mcse_mean"])

    def stored(folder: Path) -> Answer:
        rows = list(_first_run(folder)["variables"].values())[:10]
        return figures([row["mean"] for row in rows], [row["mcse_mean"] for row in rows])

    command = Command(_config(case, samplers=["exact"], draws=case.size.draws), stored)
    return Job(partial(wb.summary, _unseen_draws(case, "exact")), answer, command=command)


def saving(case: Case) -> Job:
    folder, answer = Path(mkdtemp(dir=case.folder)), partial(posterior_of, by_ess=False)
    return Job(
        partial(save_run, folder, Run("exact", "exact", "ok", tree=_sample(case, "exact"))),
        lambda _: answer(xr.load_datatree(folder / "exact.nc")),
        command=_sampling(case, answer, "exact"),
    )


def report(case: Case) -> Job:
    tree, answer = _unseen_draws(case, "auto"), partial(posterior_of, by_ess=False)
    sampling = _sampling(case, answer)
    command = Command(sampling.config, sampling.answer, ("run",))
    return Job(
        partial(wb.write_report, tree, case.folder / "report.html"), lambda _: answer(tree), command=command
    )
