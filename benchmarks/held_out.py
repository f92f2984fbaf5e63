"""The models of held_out.yaml, with made-up data that is the same in every run. Labels count from 1."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from ruamel.yaml import YAML
from scipy.special import expit, ndtr

from benchmarks.made_up import SEED, logistic_rows, predictors
from benchmarks.posteriordb import Moments
from benchmarks.problems import parameter_names
from benchmarks.trials import Problem

type Data = dict[str, Any]

LONG = "million_rows"
LONG_STEPS = 150  # the shortest warm-up in which Stan adapts its metric


def models() -> dict[str, str]:
    return dict(YAML(typ="safe").load(Path(__file__).with_name("held_out.yaml")))


def load(name: str) -> Problem:
    model, data = models()[name], DATA[name](np.random.default_rng(SEED))
    problem = Problem.of(name, model, data, parameter_names(model, set(data)))
    if name == LONG:
        problem = replace(problem, draws=LONG_STEPS, warmup=LONG_STEPS, chains=1, most_seeds=1)
        return replace(problem, reference=laplace(data))
    return problem


def laplace(data: Data) -> Moments:
    """A logistic regression's moments by Newton's method, for so many rows that the prior has no say.

    The means are out by the order of 1 / rows, where the standard deviations are of 1 / sqrt(rows).
    """
    design = np.column_stack([np.ones(data["N"]), data["X"]])
    mode = np.zeros(design.shape[1])
    for _ in range(8):
        p = expit(design @ mode)
        covariance = np.linalg.inv((design.T * (p * (1 - p))) @ design)
        mode += covariance @ (design.T @ (data["y"] - p))
    return coefficient_moments(mode, covariance)


def coefficient_moments(mean: NDArray[Any], covariance: NDArray[Any]) -> Moments:
    """Those of `alpha` and then `beta`, with no error."""
    names = ["alpha", *(f"beta[{k}]" for k in range(len(mean) - 1))]
    squares = mean**2 + covariance.diagonal()
    return {name: (float(mean[k]), 0.0, float(squares[k]), 0.0) for k, name in enumerate(names)}


def _probit(random: Generator, rows: int = 1500, columns: int = 8) -> Data:
    x = predictors(random, rows, columns)
    y = random.binomial(1, ndtr(-0.4 + x @ random.normal(0, 0.4, columns)))
    return {"N": rows, "K": columns, "X": x, "y": y}


def _student_t(random: Generator, rows: int = 1000, columns: int = 5) -> Data:
    """The predictors are in their own units, neither centred nor scaled."""
    x = (predictors(random, rows, columns) + random.uniform(0, 3, columns)) * np.geomspace(0.5, 20, columns)
    y = 10 + x @ (random.normal(size=columns) / x.std(axis=0)) + 2 * random.standard_t(4, rows)
    return {"N": rows, "K": columns, "X": x, "y": y}


def _dose_response(random: Generator) -> Data:
    dose = np.exp(random.uniform(0, np.log(200), 200))
    y = random.normal(5 + 60 * dose**1.4 / (30**1.4 + dose**1.4), 6)
    return {"N": len(y), "dose": dose, "y": y}


def _crossed(random: Generator, subjects: int = 60, items: int = 40, rows: int = 1200) -> Data:
    """Half of the pairs of a subject and an item are seen."""
    subject, item = np.divmod(np.sort(random.choice(subjects * items, rows, replace=False)), items)
    condition = random.integers(2, size=rows).astype(float)
    effects = random.normal(0, 0.3, subjects)[subject] + random.normal(0, 0.15, items)[item]
    y = random.normal(6 + effects + 0.1 * condition, 0.5)
    sizes = {"N": rows, "S": subjects, "I": items}
    return {**sizes, "subject": subject + 1, "item": item + 1, "condition": condition, "y": y}


def _gaussian_process(random: Generator, rows: int = 60) -> Data:
    x = np.sort(random.uniform(0, 10, rows))
    covariance = 1.5**2 * np.exp(-0.5 * (x[:, None] - x) ** 2) + 0.3**2 * np.eye(rows)
    return {"N": rows, "x": x, "y": np.linalg.cholesky(covariance) @ random.normal(size=rows)}


def _volatility(random: Generator, days: int = 500, phi: float = 0.95, sigma: float = 0.25) -> Data:
    h = sigma * random.normal(size=days)
    h[0] /= np.sqrt(1 - phi**2)
    for day in range(1, days):
        h[day] += phi * h[day - 1]
    return {"T": days, "y": random.normal(0, np.exp((h - 1) / 2))}


def _thousand_groups(random: Generator, groups: int = 1000, rows: int = 4000, columns: int = 3) -> Data:
    """Every group has a row, and the rest fall unevenly."""
    extra = random.choice(groups, rows - groups, p=random.dirichlet(np.full(groups, 2.0)))
    group = np.sort(np.concatenate([np.arange(groups), extra]))
    x = predictors(random, rows, columns)
    y = random.poisson(np.exp(random.normal(0.7, 0.5, groups)[group] + x @ random.normal(0, 0.2, columns)))
    return {"N": rows, "J": groups, "K": columns, "group": group + 1, "X": x, "y": y}


DATA: dict[str, Callable[[Generator], Data]] = {
    "probit": _probit,
    "student_t": _student_t,
    "dose_response": _dose_response,
    "crossed": _crossed,
    "gaussian_process": _gaussian_process,
    "volatility": _volatility,
    "thousand_groups": _thousand_groups,
    LONG: partial(logistic_rows, rows=10**6, columns=4),
}
